"""Once a run is judged: whose fault each failure is, and which failures have the same cause."""

from collections import Counter

from policy_generator.llm.model import Metered, Model, ModelError, Usage
from policy_generator.llm.together import each
from policy_studio.judge.audit import blame
from policy_studio.judge.audit.briefing import Briefing
from policy_studio.results.audit import Review
from policy_studio.results.conversation import Conversation
from policy_studio.store.records import Key, RunEntry
from policy_studio.store.store import Store
from policy_studio.workflows.project.studio import OnProgress

STAGE = "Reviewing failures"
Reviews = dict[Key, Review | None]


async def explain(store: Store, run: RunEntry, model: Model, concurrency: int, progress: OnProgress) -> None:
    """No result depends on this, so a model that fails here only leaves the failures grouped by rule."""
    if model.capability == "weak" or not (run.simulated_user or run.audit):
        return
    reviews = await store.patiently(store.conversations.reviews, run.id)
    if run.set_id and None in reviews.values():
        await _review(store, run.id, run.set_id, reviews, model, concurrency, progress)
    await _group(store, run.id, {key: review for key, review in reviews.items() if review}, model)


async def _review(
    store: Store,
    run_id: str,
    set_id: str,
    reviews: Reviews,
    model: Model,
    concurrency: int,
    progress: OnProgress,
) -> None:
    simulation_set = store.sets.get(set_id)
    briefing = Briefing(simulation_set.policy, simulation_set.rules, simulation_set.tools)
    scenarios = {scenario.id: scenario for scenario in simulation_set.scenarios}

    async def work(key: Key) -> None:
        failed, metered = await store.patiently(store.conversations.get, run_id, key), Metered(model)
        try:
            reviews[key] = await blame.review(metered, briefing, scenarios[key.scenario_id], failed)
        except ModelError:
            reviews[key] = None
        await _keep(store, run_id, {key: reviews[key]}, metered.usage)

    unread = [key for key, review in reviews.items() if review is None]
    await each(STAGE, work, unread, progress=progress, concurrency=concurrency)


async def _group(store: Store, run_id: str, reviews: dict[Key, Review], model: Model) -> None:
    """In batches, each of which is offered the largest groups so far."""
    sizes = Counter(review.group for review in reviews.values() if review.group)
    waiting: dict[str, list[Key]] = {}
    for key, review in reviews.items():
        if not review.group:
            waiting.setdefault(review.cause, []).append(key)
    causes = sorted(waiting, key=lambda cause: -len(waiting[cause]))
    for start in range(0, len(causes), blame.BATCH):
        batch, metered = causes[start : start + blame.BATCH], Metered(model)
        try:
            groups = await blame.group(metered, batch, [text for text, _ in sizes.most_common()])
        except ModelError:
            await _keep(store, run_id, {waiting[batch[0]][0]: reviews[waiting[batch[0]][0]]}, metered.usage)
            return
        members = [(key, groups[cause]) for cause in batch for key in waiting[cause]]
        sizes.update(text for _, text in members)
        grouped: Reviews = {key: reviews[key].model_copy(update={"group": text}) for key, text in members}
        await _keep(store, run_id, grouped, metered.usage)


async def _keep(store: Store, run_id: str, reviews: Reviews, spent: Usage) -> None:
    """What was spent on them all is put down to the first."""
    keys = list(reviews)

    def edit(conversation: Conversation) -> Conversation:
        key = Key(conversation.scenario_id, conversation.replicate)
        usage = dict(conversation.usage)
        if key == keys[0] and spent != Usage():
            usage["judge"] = usage.get("judge", Usage()) + spent
        return conversation.with_(review=reviews[key], usage=usage)

    for start in range(0, len(keys), blame.BATCH):
        await store.patiently(store.conversations.change, run_id, keys[start : start + blame.BATCH], edit)
