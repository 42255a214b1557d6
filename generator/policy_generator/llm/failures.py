"""How writing a set can fail, whichever generator writes it."""

from policy_generator.llm.model import ModelError


class GenerationError(ModelError):
    """Nothing usable came of the policy."""
