"""Comparing runs, and deciding on a release."""
