"""A model writes each story's customer, from a brief that holds neither the policy nor the outcome."""

import re
from collections.abc import Iterator, Sequence

from policy_generator.base.frozen import Frozen
from policy_generator.llm.asking import ask_typed
from policy_generator.llm.model import Model
from policy_generator.llm.prompts import quoted
from policy_generator.llm.together import Progress, each
from policy_generator.scenario import Text
from policy_generator.writing.compiling import PROMPTS
from policy_generator.writing.items import Customer
from policy_generator.writing.proving import gives_away
from policy_generator.writing.story import Brief

BATCH = 5
_MANNERS = PROMPTS.text("manners").splitlines()


class _Written(Frozen):
    id: int
    description: Text
    opening: Text
    pushback: Text


class _Batch(Frozen):
    stance: Text
    customers: tuple[_Written, ...]


def plainly(brief: Brief) -> Customer:
    """For a weak model, which would garble a brief: the customer speaks the playbook's own words."""
    opening = " ".join(filter(None, [brief.wants, brief.claims, *brief.asks]))
    return Customer(description="A customer who writes briefly.", opening=opening, stance=brief.claims or "")


async def dress(
    briefs: Sequence[Brief], model: Model, progress: Progress, concurrency: int
) -> list[Customer]:
    async def write(start: int) -> list[Customer]:
        batch = dict(enumerate(briefs[start : start + BATCH], start + 1))

        def check(answer: _Batch) -> None:
            if sorted(written.id for written in answer.customers) != list(batch):
                raise ValueError(f"give one customer for each of the ids {list(batch)}")
            if faults := [
                f"customer {w.id} {fault}" for w in answer.customers for fault in _faults(w, batch[w.id])
            ]:
                raise ValueError("; ".join(faults))

        shown = (
            quoted(
                {"id": id, "manner": _MANNERS[id % len(_MANNERS)], **brief.model_dump(exclude_defaults=True)}
            )
            for id, brief in batch.items()
        )
        messages = PROMPTS.chat("dress", stance=quoted(PROMPTS.text("stance")), briefs="\n".join(shown))
        answer = await ask_typed(
            model, messages, _Batch, check=check, max_tokens=500 * BATCH, temperature=0.7
        )
        return [
            Customer(
                **written.model_dump(exclude={"id"}),
                stance=" ".join(filter(None, [answer.stance, _held(batch[written.id])])),
            )
            for written in sorted(answer.customers, key=lambda written: written.id)
        ]

    starts = range(0, len(briefs), BATCH)
    batches = await each("Writing the customers", write, starts, progress=progress, concurrency=concurrency)
    return [customer for batch in batches for customer in batch]


def _held(brief: Brief) -> str | None:
    return brief.claims and f"You say this, and stand by it: {quoted(brief.claims)}"


def _faults(written: _Written, brief: Brief) -> Iterator[str]:
    """A number that the brief lacks could be the very figure that the agent must work out."""
    said = f"{written.opening} {written.pushback}"
    for label in brief.withheld:
        if gives_away(said, brief.knows[label]):
            yield f"gives away {label}, which is withheld"
    if invented := _numbers(f"{said} {written.description}") - _numbers(brief.model_dump_json()):
        yield f"uses the number {min(invented)}, which is not in the brief. Write figures as the brief does"


def _numbers(text: str) -> set[int]:
    """1,250 and 1250 are one number."""
    joined = re.sub(r"(?<=\d)[,. ](?=\d{3}\b)", "", text)
    return {int(digits) for digits in re.findall(r"\d{1,30}", joined)} - {0}
