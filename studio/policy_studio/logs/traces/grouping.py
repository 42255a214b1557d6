"""The steps of a file, gathered by session."""

from collections.abc import Iterator

from policy_studio.logs.spool import Spool
from policy_studio.logs.traces.steps import SESSION_KEYS, Step
from policy_studio.logs.traces.tree import Tree


def sessions(spool: Spool[Step]) -> Iterator[tuple[str, list[Step]]]:
    """Each session's id and steps, the earliest first. A trace that names no session is one by itself."""
    places: dict[str, list[int]] = {}
    starts: dict[str, float] = {}
    for trace, own in spool.places.items():
        steps = spool.get(own)
        for place, step, session in zip(own, steps, _owners(trace, steps), strict=True):
            places.setdefault(session, []).append(place)
            starts[session] = min(step.start, starts.get(session, step.start))
    for session in sorted(places, key=starts.__getitem__):
        yield session, spool.get(places[session])


def _owners(trace: str, steps: list[Step]) -> list[str]:
    """The outermost id counts, since a sub-agent may have its own. One trace may hold several sessions."""
    key = next((key for key in SESSION_KEYS if any(key in step.labels for step in steps)), "")
    tree = Tree(steps)
    found = [
        next((s.labels[key] for s in reversed([step, *tree.above(step)]) if key in s.labels), None)
        for step in steps
    ]
    named = set(filter(None, found))
    otherwise = named.pop() if len(named) == 1 else trace
    return [session or otherwise for session in found]
