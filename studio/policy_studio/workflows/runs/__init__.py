"""Playing, importing, judging and correcting runs."""
