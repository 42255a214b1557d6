"""Values put aside on disk, since the parts of one conversation may be anywhere in a large file."""

import io
import pickle
from collections.abc import Iterable
from typing import IO, Generic, TypeVar

T = TypeVar("T")


class Spool(Generic[T]):
    """`file` is a temporary one that only this process can reach, so unpickling it is safe."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.places: dict[str, list[int]] = {}
        """Where the values of each key are, in the order that the keys first came."""

    def put(self, key: str, value: T) -> None:
        self.places.setdefault(key, []).append(self._file.seek(0, io.SEEK_END))
        pickle.dump(value, self._file)

    def get(self, places: Iterable[int]) -> list[T]:
        values = []
        for place in places:
            self._file.seek(place)
            values.append(pickle.load(self._file))
        return values
