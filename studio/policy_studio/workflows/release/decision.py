"""The release decision on a run, beside its comparison with the same baseline."""

from dataclasses import dataclass

from policy_generator.base.errors import InputError
from policy_studio.evidence.comparison import Comparison
from policy_studio.evidence.gate import Gate
from policy_studio.store.work import NotFoundError
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release.compare import compare
from policy_studio.workflows.release.gate import gate
from policy_studio.workflows.release.requirements import release_text

NO_RULES = "No release rules are set: write them in release.yaml to get a decision."


@dataclass(frozen=True)
class Decision:
    comparison: Comparison | None
    gate: Gate | None
    no_gate: str
    """Why there is no decision, when `gate` is None."""


def decision(studio: Studio, run_id: str, baseline_id: str | None = None) -> Decision:
    """What `gate` decides. Rules that are absent, broken or for another set withhold only the decision."""
    comparison = compare(studio, baseline_id, run_id) if baseline_id else None
    try:
        if not release_text(studio).strip():
            return Decision(comparison, None, NO_RULES)
        return Decision(comparison, gate(studio, run_id, baseline_id), "")
    except NotFoundError:
        raise
    except InputError as error:
        return Decision(comparison, None, str(error))
