"""Auditing logs, explaining a run's failures, and making a scenario from an incident."""
