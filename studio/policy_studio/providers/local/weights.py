"""A model's weights: downloaded, and quantised to a quarter of their size, once."""

import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from policy_generator.base.frozen import digest
from policy_generator.llm.model import ModelUnavailableError
from policy_studio.providers.local.watchdog import killed_if_idle

_FILES = ["*.json", "*.safetensors", "*.jinja"]
MEMORY_FOR_A_BYTE = 2
"""Quantising holds the weights both as a mapped file and as tensors."""


@cache
def downloaded(model: str) -> Path:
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


def quantised(weights: Path, engine: str) -> list[str]:
    """The files of the 4-bit copy for this version of the engine."""
    files = sorted(weights.glob("*.safetensors"))
    if not files:
        raise ModelUnavailableError(f"{weights} holds no .safetensors weights. Name a model that has them.")
    stamps = [(file.name, file.stat().st_mtime) for file in files]
    ready = user_cache_path("policy-studio", ensure_exists=True) / digest(str(weights), stamps, engine)
    lock = FileLock(ready.with_suffix(".lock"))
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        print("Waiting for another process, which is quantising the local model.", file=sys.stderr)
        held = lock.acquire()
    with held:
        if not ready.exists():
            partial = ready.with_suffix(".partial")
            partial.mkdir(exist_ok=True)
            _quantise(weights, partial, sum(file.stat().st_size for file in files) * MEMORY_FOR_A_BYTE)
            partial.rename(ready)
    return sorted(map(str, ready.glob("*.uqff")))


def _quantise(weights: Path, folder: Path, memory: float) -> None:
    """In a child process, which gives its memory back when it ends."""
    need = f"about {memory / 1e9:.0f} GB of free memory"
    print(f"Quantising the local model, once. This takes a minute or two, and {need}.", file=sys.stderr)
    command = [sys.executable, "-P", "-m", f"{__package__}.quantise", str(weights), f"{folder}/model.uqff"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as child:
        try:
            with killed_if_idle(child) as hung:
                _, errors = child.communicate()
        finally:
            child.kill()
    if child.returncode:
        cause = errors.strip().rpartition("\n")[2].rstrip(".")
        if child.returncode < 0 or not cause:
            cause = f"the engine {'hung' if hung.is_set() else 'was killed'}. It needs {need}"
        raise ModelUnavailableError(f"Cannot quantise {weights}: {cause}. Try a smaller or another model.")
