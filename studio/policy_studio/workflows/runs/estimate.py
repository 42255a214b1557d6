"""What a run is likely to spend, before it starts."""

import json
from collections.abc import Mapping, Sequence
from statistics import fmean

from policy_generator.base.frozen import Frozen
from policy_generator.llm.model import Usage
from policy_generator.scenario import Scenario
from policy_studio.judge.audit.auditor import CALLS_PER_CHAT
from policy_studio.providers.prices import price_of
from policy_studio.providers.settings import ModelSettings
from policy_studio.results.conversation import Source
from policy_studio.results.sets import SimulationSet
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.runs.plan import RunRequest, models_of, plan_run
from policy_studio.workflows.sets.lineage import family

TURNS = 6
CHARACTERS_A_TOKEN = 4
PROMPT_TOKENS = 1500
"""Instructions and half a transcript."""
ANSWER_TOKENS = 80


class RunEstimate(Frozen):
    conversations: int
    usage: Usage
    """Its cost is None unless every model has a price. An agent's own calls to a model are not known."""
    by_role: dict[Source, Usage]
    based_on: str | None
    """The run whose conversations it is scaled from. None for a guess from the scenarios' size."""


def estimate_run(studio: Studio, set_id: str, request: RunRequest) -> RunEstimate:
    draft, request = plan_run(studio, set_id, request)
    return estimate_conversations(studio, set_id, models_of(studio, request), len(draft.conversations))


def estimate_conversations(
    studio: Studio, set_id: str, models: Mapping[Source, ModelSettings], conversations: int
) -> RunEstimate:
    based_on, seen = _latest(studio, set_id)
    each = _guess(studio.store.sets.get(set_id)) | seen
    by_role = {}
    for role, settings in models.items():
        calls, sent, received = (round(figure * conversations) for figure in each[role])
        used = Usage(calls=calls, input_tokens=sent, output_tokens=received)
        prices = price_of(settings)
        by_role[role] = used.model_copy(update={"cost": prices.cost(used) if prices else None})
    total = sum(by_role.values(), Usage())
    if any(used.cost is None and used.calls for used in by_role.values()):
        total = total.model_copy(update={"cost": None})
    return RunEstimate(conversations=conversations, usage=total, by_role=by_role, based_on=based_on)


Each = dict[Source, tuple[float, float, float]]
"""A conversation's calls, tokens in and tokens out, by role."""


def _latest(studio: Studio, set_id: str) -> tuple[str | None, Each]:
    """What a conversation took in the newest played run of the set or of another edition."""
    editions = set(family(studio, set_id))
    for run in studio.store.runs.entries(studio.application):
        if run.set_id in editions and run.simulated_user and run.counts["passed"] + run.counts["failed"]:
            whole = studio.store.runs.get(run.id, messages=False).conversations
            used = [c.usage for c in whole if c.status in ("passed", "failed")]
            totals = {
                role: sum((usage.get(role, Usage()) for usage in used), Usage())
                for role in {role for usage in used for role in usage}
            }
            return run.id, {
                role: (t.calls / len(used), t.input_tokens / len(used), t.output_tokens / len(used))
                for role, t in totals.items()
                if t.input_tokens or not t.calls  # The calls of an agent in code are timed, not counted.
            }
    return None, {}


def _guess(found: SimulationSet) -> Each:
    def calls(number: float, more_text: float = 0) -> tuple[float, float, float]:
        return number, number * (PROMPT_TOKENS + more_text / CHARACTERS_A_TOKEN), number * ANSWER_TOKENS

    spec = len(json.dumps([tool.model_dump() for tool in found.tools]))
    questions, audits = _questions(found.scenarios), CALLS_PER_CHAT if found.playbook else 0
    return {
        "simulated_user": calls(2 * TURNS),  # A check of the goal and a draft.
        "agent": calls(2 * TURNS if found.tools else TURNS, len(found.policy) + spec),
        "judge": calls(
            questions + audits, (len(found.policy) * 2 + spec) * audits / ((questions + audits) or 1)
        ),
    }


def _questions(scenarios: Sequence[Scenario]) -> float:
    """How many items of a scenario need a model, on average."""
    return fmean(
        len(s.expected.behaviors)
        + sum(
            d.check_meaning or not d.values for d in s.expected.disclosures + s.expected.forbidden_disclosures
        )
        + sum(call.confirmed for call in s.expected.tool_calls)
        for s in scenarios
    )
