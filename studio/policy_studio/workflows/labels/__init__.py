"""Realism labels for the simulated user."""
