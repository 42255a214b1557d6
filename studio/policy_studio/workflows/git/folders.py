"""Reading and writing a folder that one command exported and another imports."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from policy_generator.base.documents import read_text
from policy_generator.base.errors import InputError, validated
from policy_generator.base.structured import load
from policy_studio.workflows.reports.files import write_text

T = TypeVar("T", bound=BaseModel)
MAX_FOLDER_MB = 200


def as_json(value: object, indent: int | None = 2) -> str:
    """Fields at their default are left out, so that a release which adds one changes no file."""
    plain = value.model_dump(mode="json", exclude_defaults=True) if isinstance(value, BaseModel) else value
    return json.dumps(to_jsonable_python(plain), ensure_ascii=False, indent=indent) + "\n"


def read_json(kind: type[T], path: Path, encoding: str) -> T:
    return validated(kind, load(read_text(path, MAX_FOLDER_MB, encoding), str(path)), str(path))


def require_export(folder: Path, marker: str, command: str) -> None:
    if not (folder / marker).is_file():
        raise InputError(f"{folder} has no {marker}. Name a folder that `policy-studio {command}` wrote.")


def write_folder(folder: Path, files: Mapping[str, str], marker: str, ours: tuple[str, ...]) -> None:
    """Replace an earlier export. `ours` are the patterns of its files: any other file is left alone."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder.")
    stale = {path for pattern in ours for path in folder.glob(pattern)}
    if stale and not (folder / marker).is_file():
        raise InputError(f"{min(stale)} would be replaced, and is not from an export. Name another folder.")
    for name in sorted(files, key=lambda name: name != marker):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_text(folder / name, files[name])
    for path in stale - {folder / name for name in files}:
        path.unlink()
