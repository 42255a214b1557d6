rules:
  - {id: overall, metric: pass_rate, min: 0.70}
  - {id: stable, metric: agent_errors, max_failures: 0}
