"""Sets and runs as folders of text files, to keep in version control."""
