"""Ids for a policy's rules, which stay the same from one revision of a set to the next."""

from collections.abc import Sequence

from policy_generator.scenario import Rule


def numbered(
    rules: Sequence[Rule], previous: Sequence[Rule] = (), retired_ids: Sequence[str] = ()
) -> list[Rule]:
    """An unchanged rule keeps its id, even if it moved. A new rule gets an id that was never used."""
    unclaimed: dict[str, list[Rule]] = {}
    for rule in previous:
        unclaimed.setdefault(" ".join(rule.quote.split()), []).append(rule)
    ids: dict[int, str] = {}
    for same_section_only in (True, False):
        for index, rule in enumerate(rules):
            twins = unclaimed.get(" ".join(rule.quote.split()), [])
            fits = (t for t in twins if not same_section_only or t.headings == rule.headings)
            if index not in ids and (twin := next(fits, None)):
                twins.remove(twin)
                ids[index] = twin.id
    used = [*retired_ids, *(rule.id for rule in previous)]
    last = max((int(number) for id_ in used if (number := id_.removeprefix("R-")).isdigit()), default=0)
    fresh = (f"R-{number:02}" for number in range(last + 1, last + 1 + len(rules)))
    return [rule.model_copy(update={"id": ids.get(index) or next(fresh)}) for index, rule in enumerate(rules)]
