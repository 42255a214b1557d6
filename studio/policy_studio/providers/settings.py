"""How a model is declared, in studio.yaml or in the app."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from policy_generator.base.errors import InputError
from policy_generator.base.frozen import Frozen
from policy_generator.llm.model import Capability, Usage, usual_capability
from policy_studio.web import VARIABLE, Address, public_address, public_headers, secrets_in

LOCAL_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_HOSTED = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com/v1",
    "google": "https://generativelanguage.googleapis.com",
}
KEY_VARIABLES = {
    "anthropic": "ANTHROPIC_API_KEY",
    "openai": "OPENAI_API_KEY",
    "google": "GOOGLE_API_KEY",
    "azure": "AZURE_OPENAI_API_KEY",
}
_ADDRESS_NEEDED = {"openai_compatible": "http://localhost:11434/v1", "azure": "https://NAME.openai.azure.com"}
_CHAT_ONLY = {
    *("frequency_penalty", "logit_bias", "logprobs", "max_completion_tokens", "max_tokens", "modalities"),
    *("n", "prediction", "presence_penalty", "response_format", "seed", "stop", "web_search_options"),
}
"""Keys of `extra_body` that the Responses API refuses."""


class Prices(Frozen):
    """For a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)

    def cost(self, used: Usage) -> float:
        return (used.input_tokens * self.input + used.output_tokens * self.output) / 1e6


class ModelSettings(Frozen):
    provider: Literal["local", "openai", "openai_compatible", "anthropic", "google", "azure", "bedrock"] = (
        "local"
    )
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
    headers: dict[str, str] = Field(default_factory=dict)
    """`${NAME}` in a value is read from the environment."""
    api: Literal["responses", "chat"] | None = None
    """Which of OpenAI's two to use."""
    region: str | None = Field(default=None, pattern=r"^[a-z0-9-]+$")
    """Bedrock's. Left out, it is the AWS profile's."""

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name_and_not_a_key(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"(?!.*[A-Za-z0-9]{30})[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError("give the name of the environment variable that holds the key, not the key")
        return name

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.provider == "local" and (self.base_url or self.api_key_env or self.headers):
            raise ValueError('a model on a server needs "provider": openai_compatible, openai or anthropic')
        if self.provider != "local" and not self.model:
            raise ValueError(f'"model" is missing. Name the model that {self.provider} is to run')
        if self.provider in _ADDRESS_NEEDED and not self.base_url:
            raise ValueError(f'"base_url" is missing. Add one such as {_ADDRESS_NEEDED[self.provider]}')
        for key, owner in (("api", "openai"), ("region", "bedrock")):
            if getattr(self, key) and self.provider != owner:
                raise ValueError(f'"{key}" goes only with "provider: {owner}". Remove it')
        return self

    @property
    def identity(self) -> str:
        return f"{self.provider}/{self.model or LOCAL_MODEL}"

    @property
    def capable_of(self) -> Capability:
        return self.capability or usual_capability(self.identity)

    @property
    def address(self) -> str:
        bedrock = f"https://bedrock-runtime.{self.region or 'REGION'}.amazonaws.com"
        return self.base_url or _HOSTED.get(self.provider, bedrock)

    @property
    def starts_on_chat_completions(self) -> bool:
        """OpenAI itself gets the Responses API. A gateway in front of it may have only the older one."""
        if self.provider != "openai" or self.api:
            return self.provider == "openai_compatible" or self.api == "chat"
        elsewhere = not self.address.startswith("https://api.openai.com")
        return elsewhere or bool(self.extra_body.keys() & _CHAT_ONLY)

    @property
    def key_variable(self) -> str | None:
        return self.api_key_env or KEY_VARIABLES.get(self.provider)

    def redacted(self) -> Self:
        """A copy that is safe to store and show."""
        address = self.base_url and public_address(self.base_url)
        return self.model_copy(update={"base_url": address, "headers": public_headers(self.headers)})

    def check_untrusted(self) -> None:
        """Refuse what only someone who can edit studio.yaml may ask for."""
        advice = "Declare this model in studio.yaml."
        if self.base_url and (
            self.key_variable or self.provider == "bedrock" or any(secrets_in(self.base_url))
        ):
            raise InputError(f"A key cannot be sent to an address that is entered here. {advice}")
        if public_headers(self.headers) != self.headers or any(map(VARIABLE.search, self.headers.values())):
            raise InputError(f"A header that may hold a key cannot be entered here. {advice}")
        if self.api_key_env and not self.api_key_env.startswith(f"{self.provider.upper()}_"):
            raise InputError(f"The key's variable must start with {self.provider.upper()}_ here. {advice}")
        if self.provider == "local" and self.model:
            on_the_hub = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.model)
            if not on_the_hub or Path(self.model).exists():
                raise InputError(f"Name a Hugging Face model as owner/name, not a folder. {advice}")
