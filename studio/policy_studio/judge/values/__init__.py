"""Finding amounts, dates and codes in what was said."""
