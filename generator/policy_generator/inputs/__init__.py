"""What users bring: policies, tool specs, records and scenario files."""
