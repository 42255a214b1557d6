"""The embedded engine: a Hugging Face model, quantised once and run on this machine by mistral.rs."""

import asyncio
import json
import math
import os
import re
import subprocess
import sys
import threading
import time
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from platformdirs import user_cache_path

from policy_generator.frozen import digest
from policy_generator.model import Completion, ModelError, ModelUnavailableError, Request, Usage

if TYPE_CHECKING:
    from mistralrs import ChatCompletionRequest, Runner

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_FILES = ["*.json", "*.safetensors", "*.jinja"]
# Without this the grammar lets a model emit whitespace until it runs out of tokens.
_COMPACT_JSON = {"x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}}
_CACHE_BLOCK = 512
_CACHED_TOKENS = 48 * _CACHE_BLOCK
"""About 4.6 GB for the default model."""


class _Engine:
    """One loaded model, taking one request at a time.

    On a CPU mistral.rs never evicts from its prefix cache, so every request keeps its blocks of memory.
    Loading afresh, which takes seconds, is the only way to have them back.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loaded: dict[str, Runner] = {}
        self._cached = 0

    def send(self, model: str, request: Request) -> tuple[Any, float]:
        """The engine's response, and the seconds that it took."""
        with self._lock:
            if self._cached >= _CACHED_TOKENS:
                self._loaded.clear()
                self._cached = 0
            if model not in self._loaded:
                self._loaded[model] = _load(model)
            started = time.monotonic()
            response: Any = self._loaded[model].send_chat_completion_request(_engine_request(request))
            self._cached += math.ceil(response.usage.total_tokens / _CACHE_BLOCK) * _CACHE_BLOCK
            return response, time.monotonic() - started


_ENGINE = _Engine()


class LocalModel:
    """Nothing is downloaded or loaded before the first request."""

    def __init__(self, model: str = DEFAULT_MODEL) -> None:
        self._model = model

    @property
    def identity(self) -> str:
        return f"local/{self._model}"

    async def complete(self, request: Request) -> Completion:
        return await asyncio.to_thread(self._complete, request)

    def _complete(self, request: Request) -> Completion:
        try:
            response, seconds = _ENGINE.send(self._model, request)
        except ValueError as error:
            raise ModelError(f"{self.identity}: {error}") from None
        choice = response.choices[0]
        usage = Usage(
            calls=1,
            input_tokens=response.usage.prompt_tokens,
            output_tokens=response.usage.completion_tokens,
            seconds=seconds,
        )
        if request.weigh:
            weights = _probabilities(request.choices, choice.logprobs.content[0].top_logprobs)
            return Completion(max(weights, key=weights.__getitem__), usage, probabilities=weights)
        return Completion(choice.message.content or "", usage, truncated=choice.finish_reason == "length")


def _probabilities(choices: tuple[str, ...], candidates: list[Any]) -> dict[str, float]:
    """Each choice's share of the first token, in any letter case. A choice must be one token long."""
    mass = {
        choice: 1e-6
        + sum(math.exp(c.logprob) for c in candidates if (c.bytes or "").strip().lower() == choice.lower())
        for choice in choices
    }
    return {choice: weight / sum(mass.values()) for choice, weight in mass.items()}


def _engine_request(request: Request) -> "ChatCompletionRequest":
    from mistralrs import ChatCompletionRequest

    extra: dict[str, Any] = {}
    if request.weigh:  # No grammar here: it would hide the weight on "Yes" beside "yes".
        extra = {"logprobs": True, "top_logprobs": 8}
    elif request.schema:
        extra = {"grammar_type": "json_schema", "grammar": json.dumps(request.schema | _COMPACT_JSON)}
    elif request.choices:
        extra = {
            "grammar_type": "lark",
            "grammar": "start: " + " | ".join(map(json.dumps, request.choices)),
        }
    # The tokenizer would read a literal <|im_end|> in someone's text as the end of the message.
    messages = [{"role": m.role, "content": re.sub(r"<\|", "< |", m.content or "")} for m in request.messages]
    return ChatCompletionRequest(
        model="default",
        messages=messages,
        max_tokens=1 if request.weigh else request.max_tokens,
        temperature=request.temperature,
        top_p=0.9,
        enable_thinking=False,
        **extra,
    )


def _load(model: str) -> "Runner":
    try:
        engine = version("mistralrs")
    except PackageNotFoundError:
        raise ModelUnavailableError(
            "The local model is not installed. Install policy-studio[local], or name a model in studio.yaml."
        ) from None
    os.environ.setdefault("RUST_LOG", "error")
    from mistralrs import Runner, Which

    folder = _weights(model)
    parts = _quantised(folder, engine)
    which: Any = Which.Plain(model_id=str(folder), from_uqff=parts)
    return Runner(which, prefix_cache_n=16, token_source="none")


@cache
def _weights(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model).resolve()
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(model, allow_patterns=_FILES, ignore_patterns=["*/*"]))
    except Exception as error:  # The hub's errors share no base class.
        raise ModelUnavailableError(
            f'Cannot download "{model}" ({type(error).__name__}). Check its name and the network.'
        ) from None


def _quantised(weights: Path, engine: str) -> list[str]:
    """Quantise in a child process, which gives its 10 GB back when it ends."""
    stamps = [(path.name, path.stat().st_mtime) for path in sorted(weights.glob("*.safetensors"))]
    if not stamps:
        raise ModelUnavailableError(f"{weights} holds no .safetensors weights. Name a model that has them.")
    home = user_cache_path("policy-studio", ensure_exists=True)
    ready = home / digest(str(weights), stamps, engine)
    with FileLock(ready.with_suffix(".lock")):
        if not ready.exists():
            print("Quantising the local model. This happens once, and takes about a minute.", file=sys.stderr)
            partial = ready.with_suffix(".partial")
            partial.mkdir(exist_ok=True)
            command = [
                sys.executable,
                "-P",
                "-m",
                f"{__package__}.quantise",
                str(weights),
                f"{partial}/model.uqff",
            ]
            child = subprocess.run(command, capture_output=True, text=True, check=False)
            if child.returncode:
                cause = child.stderr.strip().rpartition("\n")[2] or "it may have run out of memory"
                raise ModelUnavailableError(f"Cannot quantise {weights}: {cause}. Try a smaller model.")
            partial.rename(ready)
    return sorted(map(str, ready.glob("*.uqff")))
