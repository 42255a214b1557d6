"""Maximum bipartite matching with priorities, which SciPy's does not offer."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")


def best_assignment(fits: Mapping[T, Sequence[int]]) -> dict[T, int]:
    """Give as many keys as possible a place of their own. No key is left out for the sake of a later one."""
    holder: dict[int, T] = {}

    def seat(key: T, tried: set[int]) -> bool:
        for place in sorted(fits[key], key=holder.__contains__):
            if place not in tried:
                tried.add(place)
                if place not in holder or seat(holder[place], tried):
                    holder[place] = key
                    return True
        return False

    for key in fits:
        seat(key, set())
    return {key: place for place, key in holder.items()}
