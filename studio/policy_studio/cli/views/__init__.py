"""Sets, runs and transcripts, as JSON and for people."""
