"""Writing a file for the user."""

import os
from pathlib import Path

from policy_generator.base.errors import InputError


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    """All of it or none: an older file at `path` survives a full disk or a kill."""
    data = text.encode(encoding, errors="replace")
    try:
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            path.write_bytes(data)
            return
        partial = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            partial.write_bytes(data)
            partial.replace(path.resolve())
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Choose another path.") from None
