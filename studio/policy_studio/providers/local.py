"""The embedded engine: a Hugging Face model, quantised once and run on this machine by mistral.rs."""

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
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from policy_generator.base.frozen import digest
from policy_generator.llm.model import Completion, ModelError, ModelUnavailableError, Request, Usage

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_FILES = ["*.json", "*.safetensors", "*.jinja"]
# Without this the grammar lets a model emit whitespace until it runs out of tokens.
_COMPACT_JSON = {"x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}}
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
            with suppress(BrokenPipeError):
                print(json.dumps(request), file=process.stdin, flush=True)
            if not (line := process.stdout.readline()):
                self._stop(process)
                raise ModelUnavailableError(
                    f"The engine for {self._model} stopped, perhaps for want of memory. Try a smaller model."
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

    def __init__(self, model: str = DEFAULT_MODEL) -> None:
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
        extra = {"grammar_type": "json_schema", "grammar": json.dumps(request.schema | _COMPACT_JSON)}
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
    folder = _weights(model)
    command = [sys.executable, "-P", "-m", f"{__package__}.engine", str(folder), *_quantised(folder, engine)]
    environment = {"RUST_LOG": "error"} | dict(os.environ)
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    )


@cache
def _weights(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model).resolve()
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class Patient(tqdm):
        """Shows nothing for files that are already here."""

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"delay": 2})  # type: ignore[no-untyped-call]

    try:
        return Path(
            snapshot_download(model, allow_patterns=_FILES, ignore_patterns=["*/*"], tqdm_class=Patient)
        )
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
