"""Test a support agent against its written policy."""
