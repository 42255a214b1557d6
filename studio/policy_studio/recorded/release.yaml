rules:
- {id: overall, metric: pass_rate, min: 0.7}
- {id: no-regression, metric: pass_rate, max_drop: 0.1, across_revisions: true}
- {id: stable, metric: agent_errors, max_failures: 0}
