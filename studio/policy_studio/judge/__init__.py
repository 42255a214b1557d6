"""Verdicts on a conversation, from a scenario's items or from the policy's rules."""
