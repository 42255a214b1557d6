"""A customer played by a strong model, which reads the chat and decides for itself."""
