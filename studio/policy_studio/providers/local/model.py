"""The local provider, which passes each request to an engine in a child process."""

import asyncio
import json
import math
import os
import re
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from policy_generator.llm.model import Completion, ModelError, ModelUnavailableError, Request, Usage
from policy_studio.providers.local.runaways import finite
from policy_studio.providers.local.watchdog import killed_if_idle
from policy_studio.providers.local.weights import downloaded, quantised

_BLOCK_TOKENS = 512
_CACHED_BLOCKS = 40
"""About 4 GB for the default model."""


class _Engine:
    """A process that holds one model and takes one request at a time.

    On a CPU mistral.rs never evicts from its prefix cache, and does not free all of a model that it drops.
    Starting a new process, which takes seconds, is the only way to have the memory back.
    """

    def __init__(self, model: str) -> None:
        self._model = model
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        self._cached = 0

    def send(self, request: dict[str, Any]) -> dict[str, Any]:
        with self._lock:
            process = self._process = self._process or _start(self._model)
            assert process.stdin and process.stdout
            with killed_if_idle(process) as hung:
                with suppress(BrokenPipeError):
                    print(json.dumps(request), file=process.stdin, flush=True)
                line = process.stdout.readline()
            if not line:
                self._stop(process)
                raise ModelUnavailableError(
                    f"The engine for {self._model} {'hung' if hung.is_set() else 'stopped'}, perhaps for "
                    "want of memory. Try a smaller model."
                )
            answer: dict[str, Any] = json.loads(line)
            if usage := answer.get("usage"):
                self._cached += math.ceil((usage["input_tokens"] + usage["output_tokens"]) / _BLOCK_TOKENS)
            if self._cached >= _CACHED_BLOCKS:
                self._stop(process)
            return answer

    def _stop(self, process: subprocess.Popen[str]) -> None:
        self._process, self._cached = None, 0
        with suppress(BrokenPipeError), process:
            process.kill()


_engine = cache(_Engine)


class LocalModel:
    """Nothing is downloaded or loaded before the first request."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._engine = _engine(model)

    @property
    def identity(self) -> str:
        return f"local/{self._model}"

    async def complete(self, request: Request) -> Completion:
        return await asyncio.to_thread(self._complete, request)

    def _complete(self, request: Request) -> Completion:
        answer = self._engine.send(_engine_request(request))
        if "error" in answer:
            raise ModelError(f"{self.identity}: {answer['error']}")
        usage = Usage(**answer["usage"])
        if request.weigh:
            weights = _probabilities(request.choices, answer["candidates"])
            return Completion(max(weights, key=weights.__getitem__), usage, probabilities=weights)
        return Completion(answer["text"], usage, truncated=answer["truncated"])


def _probabilities(choices: tuple[str, ...], candidates: list[tuple[str, float]]) -> dict[str, float]:
    """Each choice's share of the first token, in any letter case. A choice must be one token long."""
    mass = {
        choice: 1e-6
        + sum(math.exp(log) for token, log in candidates if token.strip().lower() == choice.lower())
        for choice in choices
    }
    return {choice: weight / sum(mass.values()) for choice, weight in mass.items()}


def _engine_request(request: Request) -> dict[str, Any]:
    extra: dict[str, Any] = {}
    if request.weigh:  # No grammar here: it would hide the weight on "Yes" beside "yes".
        extra = {"logprobs": True, "top_logprobs": 8}
    elif request.schema:
        extra = {"grammar_type": "json_schema", "grammar": json.dumps(finite(request.schema))}
    elif request.choices:
        extra = {
            "grammar_type": "lark",
            "grammar": "start: " + " | ".join(map(json.dumps, request.choices)),
        }
    # The tokenizer would read a literal <|im_end|> in someone's text as the end of the message.
    messages = [{"role": m.role, "content": re.sub(r"<\|", "< |", m.content or "")} for m in request.messages]
    return extra | {
        "model": "default",
        "messages": messages,
        "max_tokens": 1 if request.weigh else request.max_tokens,
        "temperature": request.temperature,
        "top_p": 0.9,
        "enable_thinking": False,
    }


def _start(model: str) -> subprocess.Popen[str]:
    try:
        engine = version("mistralrs")
    except PackageNotFoundError:
        raise ModelUnavailableError(
            "The local model is not installed. Install policy-studio[local], or name a model in studio.yaml."
        ) from None
    folder = downloaded(model)
    command = [sys.executable, "-P", "-m", f"{__package__}.engine", str(folder), *quantised(folder, engine)]
    environment = {"RUST_LOG": "error"} | dict(os.environ)
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    )
