"""Policies as they are kept, in Word, PDF or HTML and in several files, as one Markdown text."""
