"""Other tools' messages and traces as conversations, one file for each format."""
