"""The weak model's generator, which works from word patterns. Only `generate` imports it."""
