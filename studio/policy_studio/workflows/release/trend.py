"""The last runs of an application, or of one set and its editions."""

from collections.abc import Mapping
from functools import cache

from policy_generator.base.errors import InputError
from policy_studio.evidence.trend import Trend, trend_of
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release.requirements import lenient_release
from policy_studio.workflows.runs.tags import tagged_runs
from policy_studio.workflows.sets.lineage import family

LAST = 20
MAX_LAST = 200


def trend(
    studio: Studio, set_id: str | None = None, tags: Mapping[str, str] | None = None, last: int = LAST
) -> Trend:
    if not 1 <= last <= MAX_LAST:
        raise InputError(f"A trend covers 1 to {MAX_LAST} runs, not {last}.")
    editions = set(family(studio, set_id)) if set_id else None
    chosen = [
        (run.id, run.set_id)
        for run in tagged_runs(studio, tags or {})
        if run.set_id and (editions is None or run.set_id in editions)
    ]
    find_set = cache(studio.store.sets.get)
    runs = ((studio.store.runs.get(id, messages=False), find_set(of)) for id, of in reversed(chosen[:last]))
    return trend_of(runs, lenient_release(studio)[0].confidence_level)
