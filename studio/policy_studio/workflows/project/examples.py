"""The worked examples that ship with the product."""

import shutil
from pathlib import Path

from policy_generator.base.errors import InputError

DEFAULT_EXAMPLE = "card-cancellation"
_PACKAGE = Path(__file__).parents[2]
# A wheel carries them inside the package; a checkout keeps them at its top.
_HOME = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parents[1] / "policies"
EXAMPLES = tuple(sorted(policy.parent.name for policy in _HOME.glob("*/policy.md")))


def example_folder(name: str = DEFAULT_EXAMPLE) -> Path:
    if name not in EXAMPLES:
        raise InputError(f'There is no example "{name}". Choose one of {", ".join(EXAMPLES)}.')
    return _HOME / name


def copy_example(name: str, folder: Path, *, keep_existing: bool = False) -> list[Path]:
    """The files written. None is overwritten: a clash is refused first, or skipped by `keep_existing`."""
    files = sorted(path for path in example_folder(name).iterdir() if path.is_file())
    clashes = [path.name for path in files if (folder / path.name).exists()]
    if clashes and not keep_existing:
        raise InputError(
            f"{folder.resolve()} already has {', '.join(clashes)}. Name a new folder for the example."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return [shutil.copyfile(path, folder / path.name) for path in files if path.name not in clashes]
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error.strerror}). Choose another folder.") from None
