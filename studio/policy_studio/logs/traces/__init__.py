"""Traces: the spans of each format as steps, and the steps of a session as one conversation."""
