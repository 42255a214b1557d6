"""The forms in which libraries write a message, each read into the same few pieces."""
