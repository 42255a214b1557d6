"""All that the generator, the simulated user and the judge know about language models."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from policy_generator.base.frozen import Frozen

Capability = Literal["strong", "weak"]
"""Chooses each role's method. A weak model gets small questions, and word patterns do part of its work."""


def usual_capability(identity: str) -> Capability:
    """For a model whose settings do not say."""
    return "weak" if identity.startswith("local/") else "strong"


class Function(Frozen):
    name: str
    arguments: str
    """JSON text as the model or agent wrote it, so possibly not JSON at all."""


class FunctionCall(Frozen):
    id: str
    type: Literal["function"] = "function"
    function: Function


class Message(Frozen):
    """A chat message in OpenAI's form."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str | None = None
    tool_calls: tuple[FunctionCall, ...] = ()
    tool_call_id: str | None = None
    thoughts: SkipJsonSchema[str | None] = Field(default=None, exclude=True, repr=False)
    """The `thoughts` of the completion that this message repeats. Never stored with a conversation."""

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(
            mode="json", exclude={k for k in ("tool_calls", "tool_call_id") if not getattr(self, k)}
        )


class Tool(Frozen):
    """One of the agent's tools, whichever form its spec had."""

    name: str
    description: str = ""
    parameters: dict[str, Any] = {"type": "object"}  # noqa: RUF012
    returns: dict[str, Any] | None = None
    """The JSON Schema of its result, where the spec has one."""
    read_only: bool | None = None
    """Whether it only looks things up. None when the spec does not say."""


class Usage(Frozen):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0
    cost: float | None = None
    """In the currency of the registry's prices. None when no price is known."""

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            seconds=self.seconds + other.seconds,
            cost=sum(costs) if costs else None,
        )


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    temperature: float = 0
    max_tokens: int = 256
    """For the visible answer. A provider adds whatever the model needs for reasoning."""
    schema: dict[str, Any] | None = None
    """A JSON Schema for the answer. Providers enforce it where they can; callers still check."""
    choices: tuple[str, ...] = ()
    """The only answers that make sense, such as yes and no. Enforced where possible, like `schema`."""
    tools: tuple[Tool, ...] = ()
    seed: int | None = None
    weigh: bool = False
    """Ask for the probability of each of `choices`. Only the local engine gives them."""


@dataclass(frozen=True)
class Completion:
    text: str
    """The answer without its reasoning."""
    usage: Usage
    truncated: bool = False
    tool_calls: tuple[FunctionCall, ...] = ()
    probabilities: dict[str, float] | None = None
    """Of each choice, summing to 1, where the request asked to `weigh` them and the provider can."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    """Both are parts of the usage's input tokens, at prices of their own."""
    thoughts: str | None = None
    """Reasoning and its signatures, in the provider's own form. It wants them back between tool rounds."""


class ModelError(Exception):
    """The model gave no usable answer, retries included."""


class ModelUnavailableError(ModelError):
    """Further calls would fail too: a bad key, spent quota, an unknown model, a dead server."""


class Provider(Protocol):
    """Whatever answers requests."""

    @property
    def identity(self) -> str:
        """Provider and model name, as shown to people and stored in versions. Never holds a secret."""

    async def complete(self, request: Request) -> Completion: ...


class Model(Provider, Protocol):
    @property
    def capability(self) -> Capability: ...


class Metered:
    """A model that adds up what is spent through it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.usage = Usage()

    @property
    def identity(self) -> str:
        return self._model.identity

    @property
    def capability(self) -> Capability:
        return self._model.capability

    async def complete(self, request: Request) -> Completion:
        completion = await self._model.complete(request)
        self.usage += completion.usage
        return completion
