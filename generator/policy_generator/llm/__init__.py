"""The Model protocol, prompts, and asking a model for a checked answer."""
