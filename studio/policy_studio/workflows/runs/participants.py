"""A run's agent, simulated user and judge, and the one function that sees a conversation through."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from typing import Any

from policy_generator.base.errors import InputError
from policy_generator.llm.model import Model
from policy_generator.scenario import Scenario
from policy_studio.judge.audit.auditor import audit, with_audit
from policy_studio.judge.audit.briefing import Briefing
from policy_studio.judge.scoring import Judge, today
from policy_studio.providers.connect import Connection, connect
from policy_studio.providers.settings import ModelSettings
from policy_studio.results.conversation import Conversation, Source
from policy_studio.results.runs import Stamp
from policy_studio.results.sets import SimulationSet
from policy_studio.runner.agents.targets import Target, load_target
from policy_studio.runner.play import play
from policy_studio.runner.user.simulated_user import SimulatedUser
from policy_studio.store.records import RunEntry
from policy_studio.workflows.audits.explain import explain
from policy_studio.workflows.jobs.budget import Budget, require_prices
from policy_studio.workflows.project.studio import LOCAL, OnProgress, Studio
from policy_studio.workflows.runs.plan import RunRequest, replayed_words

CONCURRENCY = 8


class Cast:
    """Build it outside the event loop, since that imports the user's code. Use it inside `connected()`.

    Unless `playing`, it only judges, and neither the agent nor the simulated user is loaded.
    """

    _judge: Model
    _user: SimulatedUser

    def __init__(self, studio: Studio, request: RunRequest, *, playing: bool = True) -> None:
        self._studio = studio
        self._request = request
        self._briefing: Briefing | None = None
        self.models: dict[Source, ModelSettings] = {"judge": studio.model("judge", request.judge_model)}
        self._connections: list[Connection] = []
        self._target: Target | None = None
        self._replay = replayed_words(studio, request.replay) if request.replay else ()
        if playing:
            self._name, self._version = studio.version(request.version)
            self.models["simulated_user"] = studio.model("simulated_user", request.user_model)
            if model := studio.version_model(self._version):
                self.models["agent"] = model
            else:
                self._target = load_target(self._version, studio.folder)
        require_prices(request.max_cost, self.models.values())
        self.budget = Budget(request.max_cost)
        # The local engine takes one request at a time, and is quickest when it stays with one conversation.
        busiest = self.models.get("simulated_user", self.models["judge"])
        self.concurrency = request.concurrency or (1 if busiest.provider == LOCAL else CONCURRENCY)

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            opened: list[tuple[ModelSettings, Connection]] = []

            async def model(role: Source) -> Model:
                """Roles that share a model share its rate limits."""
                settings = self.models[role]
                if shared := next((c for known, c in opened if known == settings), None):
                    return self.budget.over(shared, settings)
                opened.append((settings, await stack.enter_async_context(connect(settings))))
                return self.budget.over(opened[-1][1], settings)

            self._judge = await model("judge")
            if "simulated_user" in self.models:
                self._user = SimulatedUser(await model("simulated_user"), self._studio.config.user)
            if "agent" in self.models:
                self._target = load_target(self._version, self._studio.folder, await model("agent"))
            if self._target:
                await stack.enter_async_context(aclosing(self._target))
            self._connections = [connection for _, connection in opened]
            yield

    def stamps(self) -> dict[str, Stamp]:
        """Keyed by the fields of a run."""
        judge = Judge(self._judge).stamp
        found = {"judge": with_audit(judge) if self._request.audit else judge}
        if self._target:
            found |= {"agent": self._target.stamp(self._name), "simulated_user": self._user.stamp}
        return found

    def differences(self, run: RunEntry) -> list[str]:
        """What is not as it was when the run began. A stamp that is only a name has not begun."""
        return [
            f"the {role.replace('_', ' ')}'s {change}"
            for role, current in self.stamps().items()
            if (stored := getattr(run, role)) and stored.settings
            for change in _changes(
                {"name": stored.name, **stored.settings}, {"name": current.name, **current.settings}
            )
        ]

    def outage(self) -> str | None:
        return next((connection.outage for connection in self._connections if connection.outage), None)

    def records(self, scenario: Scenario) -> frozenset[str]:
        return self._target.records(scenario) if self._target else frozenset()

    async def see_through(
        self,
        run_id: str,
        scenario: Scenario,
        simulation_set: SimulationSet,
        conversation: Conversation,
        record: Callable[[Conversation], object],
    ) -> None:
        """Play the conversation unless it has been played, then judge it. Each step goes to `record`."""
        if conversation.status != "judging":
            if not self._target:
                raise InputError(f"{run_id} cannot be played here: its agent is not loaded.")
            record(Conversation(scenario_id=scenario.id, replicate=conversation.replicate, status="running"))
            tools = simulation_set.tools
            conversation = await play(
                scenario, conversation.replicate, self._target, self._user, tools, record, self._replay
            )
            record(conversation)
        if conversation.status == "judging":
            record(await self.judged(run_id, simulation_set, scenario, conversation))

    async def judged(
        self, run_id: str, found: SimulationSet, scenario: Scenario | None, conversation: Conversation
    ) -> Conversation:
        """Nothing is asked that was already answered for this run. A logged chat has no scenario."""
        model = self._studio.store.answers.remembering(self._judge, run_id)
        scored = conversation
        if scenario:
            scored = await Judge(model, found.rules, found.tools).score(scenario, conversation)
        if self._request.audit:
            self._briefing = self._briefing or Briefing.of(found)
            now = today(scenario) if scenario else self._request.now
            scored = await audit(model, self._briefing, scored, scenario, now=now, before=conversation)
        if scored.unjudged:
            await model.forget()
        return scored

    async def explain(self, run_id: str, progress: OnProgress) -> None:
        store = self._studio.store
        await explain(store, store.runs.entry(run_id), self._judge, self.concurrency, progress)


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for key in sorted(old.keys() | new.keys()):
        before, after = old.get(key), new.get(key)
        if before == after:
            continue
        if key.endswith("_digest"):
            yield f"{key.removesuffix('_digest')} file was edited"
        else:
            yield f"{key} was {before!r} and is now {after!r}"
