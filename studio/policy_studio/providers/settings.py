"""How a model is declared, in studio.yaml or in the app."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from policy_generator.base.errors import InputError
from policy_generator.base.frozen import Frozen
from policy_generator.llm.model import Capability, Usage, usual_capability
from policy_studio.web import Address, public_address, secrets_in

LOCAL_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_HOSTED = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com/v1"}


class Prices(Frozen):
    """For a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)

    def cost(self, used: Usage) -> float:
        return (used.input_tokens * self.input + used.output_tokens * self.output) / 1e6


class ModelSettings(Frozen):
    provider: Literal["local", "openai", "openai_compatible", "anthropic"] = "local"
    model: str | None = Field(default=None, min_length=1)
    base_url: Address | None = None
    api_key_env: str | None = None
    capability: Capability | None = None
    """Left out, a `local` model is weak and any other is strong."""
    prices: Prices | None = None
    requests_per_minute: float | None = Field(default=None, gt=0)
    tokens_per_minute: float | None = Field(default=None, gt=0)
    timeout: float = Field(default=180, gt=0)
    retries: int = Field(default=6, ge=0, le=20)
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)
    """Added to every request, such as `reasoning_effort`."""

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name_and_not_a_key(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"(?!.*[A-Za-z0-9]{30})[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError("give the name of the environment variable that holds the key, not the key")
        return name

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.provider == "local" and (self.base_url or self.api_key_env):
            raise ValueError('a model on a server needs "provider": openai_compatible, openai or anthropic')
        if self.provider != "local" and not self.model:
            raise ValueError(f'"model" is missing. Name the model that {self.provider} is to run')
        if self.provider == "openai_compatible" and not self.base_url:
            raise ValueError('"base_url" is missing. Add one such as http://localhost:11434/v1')
        return self

    @property
    def identity(self) -> str:
        return f"{self.provider}/{self.model or LOCAL_MODEL}"

    @property
    def capable_of(self) -> Capability:
        return self.capability or usual_capability(self.identity)

    @property
    def address(self) -> str:
        return self.base_url or _HOSTED[self.provider]

    @property
    def key_variable(self) -> str | None:
        return self.api_key_env or (f"{self.provider.upper()}_API_KEY" if self.provider in _HOSTED else None)

    def redacted(self) -> Self:
        """A copy that is safe to store and show."""
        return self.model_copy(update={"base_url": self.base_url and public_address(self.base_url)})

    def check_untrusted(self) -> None:
        """Refuse what only someone who can edit studio.yaml may ask for."""
        advice = "Declare this model in studio.yaml."
        if self.base_url and (self.key_variable or any(secrets_in(self.base_url))):
            raise InputError(f"A key cannot be sent to an address that is entered here. {advice}")
        if self.api_key_env and not self.api_key_env.startswith(f"{self.provider.upper()}_"):
            raise InputError(f"The key's variable must start with {self.provider.upper()}_ here. {advice}")
        if self.provider == "local" and self.model:
            on_the_hub = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.model)
            if not on_the_hub or Path(self.model).exists():
                raise InputError(f"Name a Hugging Face model as owner/name, not a folder. {advice}")
