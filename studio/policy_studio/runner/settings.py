"""How a simulated user and a version of the agent are declared."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from policy_generator.base.errors import InputError
from policy_generator.base.frozen import Frozen
from policy_studio.web import (
    HIDDEN,
    SECRET_NAME,
    VARIABLE,
    Address,
    is_public,
    public_address,
    public_headers,
    secrets_in,
)

_KINDS = ("callable", "respond", "http", "prompt", "prompt_text")


def _reference(text: str) -> str:
    if not re.fullmatch(r"[\w./-]+:[\w.]+", text):
        raise ValueError("expected module:function, such as desk:talk")
    return text


Reference = Annotated[str, AfterValidator(_reference)]


class UserSettings(Frozen):
    max_turns: int = Field(default=15, ge=1, le=200)
    temperature: float = Field(default=0.7, ge=0, le=2)
    max_tokens: int = Field(default=200, ge=1)
    instructions: str = ""
    vetting: bool = True
    overlap: bool = False
    """Draft while the goal is being checked: half the wait, for one unused draft in each conversation."""


class HttpSettings(Frozen):
    url: Address
    """Its path and query may hold placeholders."""
    headers: dict[str, str] = Field(default_factory=dict)
    """`${NAME}` in a value is read from the environment."""
    model: str | None = None
    """Sent in the OpenAI-style request, for endpoints that want one."""
    body: dict[str, JsonValue] | None = None
    """A template with `{{message}}` and the like, in place of the OpenAI-style request."""
    answer: str = "choices[0].message.content"
    tool_calls: str = "choices[0].message.tool_calls"
    """Like `answer`, a JMESPath into the response."""
    stream: bool = False
    """Ask for a stream. One that comes unasked is read too."""
    done: str | None = None
    """A JMESPath that is true of a stream's last event. A stream that ends without one has broken off."""

    def redacted(self) -> Self:
        headers = public_headers(self.headers)
        changes = {"url": public_address(self.url), "headers": headers, "body": _hide_secrets(self.body)}
        return self.model_copy(update=changes)


def _hide_secrets(value: JsonValue) -> JsonValue:
    if isinstance(value, list):
        return list(map(_hide_secrets, value))
    if not isinstance(value, dict):
        return value
    return {
        name: HIDDEN
        if isinstance(part, str) and SECRET_NAME.search(name) and not is_public(part)
        else _hide_secrets(part)
        for name, part in value.items()
    }


class VersionSettings(Frozen):
    callable: Reference | None = None
    respond: Reference | None = None
    http: HttpSettings | None = None
    prompt: str | None = Field(default=None, min_length=1)
    """A file, relative to studio.yaml."""
    prompt_text: str | None = Field(default=None, min_length=1)
    model: str | dict[str, JsonValue] | None = None
    """For a prompt: a model of the registry, or one inline. Left out, it is the local model."""
    tool_calls: Literal["recorded", "uploaded"] = "recorded"
    timeout: float = Field(default=120, gt=0)
    """Seconds for one answer. Time spent waiting for the simulated user does not count."""
    setup: Reference | None = None
    teardown: Reference | None = None
    shared_records: bool | None = None
    """Whether conversations about the same record run in turn. By default they do if there is a set-up."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise ValueError(f"give exactly one of {', '.join(_KINDS)}")
        if self.model and self.kind != "prompt":
            raise ValueError('"model" goes only with "prompt" or "prompt_text". Remove it')
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in _KINDS if getattr(self, kind) is not None).removesuffix("_text")

    def redacted(self) -> Self:
        """A copy that is safe to store and show."""
        model = self.model
        if isinstance(model, dict) and isinstance(address := model.get("base_url"), str):
            model = model | {"base_url": public_address(address)}
        if isinstance(model, dict) and isinstance(headers := model.get("headers"), dict):
            model = model | {"headers": {**public_headers({n: str(v) for n, v in headers.items()})}}
        return self.model_copy(update={"http": self.http and self.http.redacted(), "model": model})

    def check_untrusted(self) -> None:
        """Refuse what only someone who can edit studio.yaml may ask for."""
        advice = "Declare this version in studio.yaml."
        if self.callable or self.respond or self.setup or self.teardown:
            raise InputError(f"Code cannot be named here. {advice}")
        if self.prompt:
            raise InputError(f"A file on the server cannot be named here: paste the prompt. Or: {advice}")
        if isinstance(self.model, dict):
            raise InputError("Add the model to the registry first, then choose it by name.")
        if not (http := self.http):
            return
        if any(map(VARIABLE.search, http.headers.values())):
            raise InputError(f"An environment variable cannot be sent to an address entered here. {advice}")
        safe = http.redacted()
        if any(secrets_in(http.url)) or (safe.headers, safe.body) != (http.headers, http.body):
            raise InputError(f"A header, query or field that may hold a key is not stored. {advice}")
