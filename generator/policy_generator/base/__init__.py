"""Frozen values, errors, and reading a file."""
