"""The agents under test, and how each kind is driven."""
