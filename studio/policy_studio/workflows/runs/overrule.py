"""A person's answer beside the judge's."""

from policy_generator.base.errors import InputError
from policy_generator.llm.prompts import quoted
from policy_studio.logs.chat import as_text
from policy_studio.results.conversation import Conversation, Overrule
from policy_studio.store.columns import now
from policy_studio.workflows.project.studio import Studio

MAX_CHARACTERS = 2000


def overrule(
    studio: Studio,
    run_id: str,
    key: tuple[str, int],
    item: str,
    *,
    met: bool,
    by: str,
    reason: str,
    seen: int | None = None,
) -> Conversation:
    """The person's answer counts from now on, and the judge's stays on record. Agreeing is recorded too.

    `seen` is how many overrules of this item the person was shown. If more have come since, nothing is saved.
    """
    by, reason = as_text(by).strip(), as_text(reason).strip()
    if not by or not reason:
        raise InputError("An overrule needs a name and a reason. Give both.")
    if len(by) + len(reason) > MAX_CHARACTERS:
        raise InputError(
            f"The name and the reason may have {MAX_CHARACTERS:,} characters together. Shorten them."
        )
    decided = Overrule(met=met, by=by, reason=reason, at=now())

    def edit(conversation: Conversation) -> Conversation:
        where = f"{run_id}, {key[0]}, replicate {key[1]}"
        if conversation.status == "judging" or not conversation.verdicts:
            raise InputError(
                f"{where} has no verdicts yet. Finish it with `policy-studio runs resume {run_id}`."
            )
        items = [verdict.item for verdict in conversation.verdicts]
        if item not in items:
            raise InputError(f'{where} has no item "{item}". Use one of {", ".join(items)}.')
        verdicts = list(conversation.verdicts)
        verdict = verdicts[items.index(item)]
        if seen is not None and len(verdict.overrules) > seen:
            other = verdict.overrules[-1]
            raise InputError(
                f"{other.by} has just marked {item} as {'met' if other.met else 'not met'}: "
                f"{quoted(other.reason)}. Save again to replace that answer."
            )
        verdicts[items.index(item)] = verdict.overruled(decided)
        if verdict.fails and met:  # The cause that a review gave may have been this very verdict.
            conversation = conversation.with_(review=None)
        return conversation.scored(verdicts)

    return studio.store.conversations.change(run_id, [key], edit)[0]
