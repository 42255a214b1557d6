"""Copying a whole studio: into an archive, out of one, or onto PostgreSQL."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from policy_generator.base.errors import InputError
from policy_studio.store.database import Location, parse_url, sqlite_file, sqlite_url
from policy_studio.store.store import Store
from policy_studio.workflows.project.studio import Studio


@dataclass(frozen=True)
class Copied:
    source: str
    target: str
    sets: int
    runs: int


def copy_studio(studio: Studio, target: str | None, source: str | None = None) -> Copied:
    """Each end is a file or a database URL; None is this studio. Nothing is ever overwritten."""
    if not target and not source:
        raise InputError("Name a file or a database URL to copy to, or one to copy --from.")
    if source and (file := sqlite_file(_url(source))) and not file.is_file():
        raise InputError(f"{source}: there is no such file. Check the path.")
    origin = _open(studio, _url(source)) if source else studio.store
    if not target:
        destination = studio.store
    elif file := sqlite_file(_url(target)):
        return Copied(str(origin.database), str(file), *_archive(studio, origin, file))
    else:
        destination = _open(studio, _url(target))
    return Copied(str(origin.database), str(destination.database), *_copy(origin, destination))


def _archive(studio: Studio, origin: Store, file: Path) -> tuple[int, int]:
    """Built aside, so that `file` appears whole or not at all."""
    if file.exists():
        raise InputError(f"{file} already exists. Choose another name.")
    if not file.parent.is_dir():
        raise InputError(f"{file.parent}: there is no such folder. Make it first.")
    with TemporaryDirectory(dir=file.parent, prefix=f".{file.name}") as folder:
        partial = Path(folder, file.name)
        with closing(_open(studio, sqlite_url(partial))) as destination:
            counts = _copy(origin, destination)
        partial.rename(file)
    return counts


def _copy(origin: Store, destination: Store) -> tuple[int, int]:
    origin.copy_to(destination)
    return len(destination.sets.entries()), len(destination.runs.entries())


def _open(studio: Studio, url: Location) -> Store:
    return Store(url, backups=studio.home / "backups")


def _url(place: str) -> Location:
    return parse_url(place, Path.cwd()) if "://" in place else sqlite_url(Path(place))
