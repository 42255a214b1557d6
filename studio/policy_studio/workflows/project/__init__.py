"""A studio as a whole: its configuration, registry, examples and health."""
