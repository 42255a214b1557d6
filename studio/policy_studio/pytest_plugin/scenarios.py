"""A set's scenarios as pytest's tests. They are played as one run, when the first of them is set up."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import pytest

from policy_studio.api import InputError, RunResult, Studio
from policy_studio.results.transcript import Said, events
from policy_studio.workflows.reports.documents import ConversationResult, VerdictResult
from policy_studio.workflows.reports.escapes import without_escapes


class SetTests(pytest.Collector):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            self.studio = Studio.open(self.config.getoption("--policy-config"))
            read = self.studio.import_set if Path(self.name).exists() else self.studio.get_set
            self.set = read(self.name)
        except InputError as error:
            raise self.CollectError(str(error)) from None
        if not self.set.scenarios:
            raise self.CollectError(f"{self.name} has no scenarios to play. {self.set.error or ''}")
        for scenario in self.set.scenarios:
            test = ScenarioTest.from_parent(self, name=scenario.id)
            test.extra_keyword_matches.update(scenario.cited_rules)
            yield test

    @cached_property
    def played(self) -> tuple[RunResult | str, dict[str, list[ConversationResult]]]:
        """The run of the selected tests, or why there is none, and its conversations by scenario."""
        return self.play([item.name for item in self.session.items if item.parent is self])

    def play(self, scenarios: list[str]) -> tuple[RunResult | str, dict[str, list[ConversationResult]]]:
        option = self.config.getoption
        found: dict[str, list[ConversationResult]] = defaultdict(list)
        try:
            run = self.studio.run(
                self.set.id,
                option("--policy-version"),
                scenarios=scenarios,
                concurrency=option("--policy-concurrency"),
                max_cost=option("--policy-max-cost"),
            )
        except InputError as error:
            return str(error), found
        for conversation in run.conversations:
            found[conversation.scenario_id].append(conversation)
        return run, found


class ScenarioTest(pytest.Item):
    parent: SetTests

    def setup(self) -> None:
        """pytest counts what goes wrong here as an error, which is what a conversation with no result is."""
        # Each of xdist's workers knows of every test, and cannot tell which will be its own.
        shared = hasattr(self.config, "workerinput")
        if shared and self.config.getoption("--policy-max-cost"):
            pytest.fail("A cost cap is kept by one process. Run these tests with -n 0.", pytrace=False)
        run, found = self.parent.play([self.name]) if shared else self.parent.played
        if isinstance(run, str):
            pytest.fail(run, pytrace=False)
        self._run_id, conversations = run.id, found[self.name]
        self._failed = [c for c in conversations if c.status == "failed"]
        if not self._failed and (open_ := [c for c in conversations if c.status != "passed"]):
            cause = open_[0].error or run.stopped_because or f"It is {open_[0].status.replace('_', ' ')}."
            pytest.fail(without_escapes(f"{self.name} has no result in {run.id}. {cause}"), pytrace=False)

    def runtest(self) -> None:
        if self._failed:
            first = self._failed[0]
            lines = [line for v in first.verdicts if v.fails for line in self._explained(v, first)]
            lines.append(f"Read it with: policy-studio runs show {self._run_id} --scenario {self.name}")
            pytest.fail(without_escapes("\n".join(lines)), pytrace=False)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, f"{self.parent.name} {self.name}"

    def _explained(self, verdict: VerdictResult, conversation: ConversationResult) -> Iterator[str]:
        yield f"{verdict.rule or verdict.item} is not met: {verdict.reason}"
        if rule := next((rule for rule in self.parent.set.rules if rule.id == verdict.rule), None):
            yield f'  The policy, line {rule.lines[0]}: "{" ".join(rule.quote.split())}"'
        happened = events(conversation.messages)
        # Something that never happened has no turn, so show how the conversation ended.
        turn = happened[-1].turn if verdict.turn is None and happened else verdict.turn
        yield f"  Turn {turn}{', the last' if verdict.turn is None else ''}:"
        for event in (event for event in happened if event.turn == turn):
            if isinstance(event, Said):
                yield f"    {event.speaker}: {' '.join(event.text.split())}"
            else:
                yield f"    tool: {event.name}({event.raw_arguments})"
