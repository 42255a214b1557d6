"""Noticing a server that drops part of a long prompt and says nothing, as Ollama does past its context.

Without the server's tokenizer, its count of the prompt's tokens can only raise a doubt. The doubt is settled
by asking again with a few words added to the part that is dropped first: the count must grow by as many.
"""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import lru_cache

from policy_generator.llm.model import Message, Request
from policy_studio.providers.retries import RefusedError
from policy_studio.providers.wire import Answer

SHORTEST_CUT = 2000
"""Characters. No server's context is too small for fewer."""
_FEWEST_REAL_TOKENS = 64
_PADDING_WORDS = 16
_PADDING = "one two three four " * (_PADDING_WORDS // 4)
_PIECE = re.compile(r"[\u2e80-\ud7af]{1,2}|[^\W\d_\u2e80-\ud7af]+|\d{1,3}|(?<!\w)[^\w\s]+|[^\w\s]+(?!\w)")
"""Tokenizers split a text at least this finely."""
_ADVICE = (
    "Raise the server's context length. For Ollama, start it with OLLAMA_CONTEXT_LENGTH=32768 or more, "
    "with a model that supports as many."
)


class PromptCheck:
    def __init__(self, count_tokens: Callable[[Request], Awaitable[int]]) -> None:
        self._count = count_tokens
        self._server_counts = True
        self._longest_whole = 0
        self._usual_ratio = 1.0
        """Of tokens to pieces, lowered if a whole prompt shows that this server counts fewer."""

    async def verify(self, request: Request, answer: Answer) -> None:
        """Raises RefusedError if the model did not see all of `request`."""
        counted = answer.completion.usage.input_tokens
        if not self._server_counts or counted < (1 if answer.may_cut else _FEWEST_REAL_TOKENS):
            return
        texts = [message.content or "" for message in request.messages]
        if sum(map(len, texts)) < SHORTEST_CUT:
            return
        pieces = sum(map(_pieces_in, texts))
        at_a_limit = -counted % 1024 <= 1
        untried = answer.may_cut and pieces > self._longest_whole
        if not (at_a_limit or untried or counted < pieces * self._usual_ratio):
            return
        padded = await self._count(_padded(request))
        if padded >= counted + _PADDING_WORDS // 2:
            self._longest_whole = max(self._longest_whole, pieces)
            self._usual_ratio = min(self._usual_ratio, 0.95 * counted / pieces)
        elif not at_a_limit and await self._count(_GREETING) in (0, counted):
            self._server_counts = False
        else:
            cause = f"the server cut the prompt to fit its context, and read only {counted:,} tokens of it"
            raise RefusedError(cause, _ADVICE, lasting=False)


_GREETING = Request((Message(role="user", content="Say hello."),), max_tokens=1)


@lru_cache(maxsize=64)
def _pieces_in(text: str) -> int:
    """Cached, since the same long system message comes with every request."""
    return len(_PIECE.findall(text))


def _padded(request: Request) -> Request:
    """A server keeps the system message, and drops the oldest of the others."""
    messages = list(request.messages)
    first = next((n for n, message in enumerate(messages) if message.role != "system"), 0)
    messages[first] = messages[first].model_copy(
        update={"content": _PADDING + (messages[first].content or "")}
    )
    return replace(request, messages=tuple(messages), max_tokens=1)
