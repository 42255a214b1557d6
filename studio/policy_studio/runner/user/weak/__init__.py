"""A customer played by a weak model: word patterns read the chat for it, and repair what it writes."""
