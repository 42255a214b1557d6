"""Making, revising and reading simulation sets."""
