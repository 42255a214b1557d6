"""Second opinions on a playbook: a reader who sees cases but not the tables, and one who sees the tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from policy_generator.base.frozen import Frozen
from policy_generator.base.values import is_number, leaves
from policy_generator.llm.asking import ask_typed
from policy_generator.llm.model import Model
from policy_generator.llm.together import Progress, each
from policy_generator.playbook.outcome import Due
from policy_generator.playbook.tables import spelling
from policy_generator.playbook.types import Playbook
from policy_generator.scenario import Arguments
from policy_generator.writing.compiling import PROMPTS, compact, rule_lines, tool_lines
from policy_generator.writing.story import Story

BATCH = 10
BATCH_CHARS = 40_000


class _Call(Frozen):
    name: str
    arguments: Arguments


class _Reading(Frozen):
    id: int
    explanation: str
    granted: bool
    calls: tuple[_Call, ...] = ()
    figures: tuple[float, ...] = ()
    flaw: str | None = None


class _Readings(Frozen):
    cases: tuple[_Reading, ...]


class _Objection(Frozen):
    where: str
    why: str


class _Review(Frozen):
    objections: tuple[_Objection, ...]


@dataclass(frozen=True)
class Dispute:
    story: Story
    difference: str
    explanation: str

    @property
    def case(self) -> str:
        """The customer's request, and the plain values that the table worked with."""
        scope, facts = (
            self.story.cases[0].outcome.scope,
            self.story.playbook.requests[self.story.cases[0].request].facts,
        )
        plain = {n: v for n, v in scope.values.items() if n in facts and not isinstance(v, dict | list)}
        choice = self.story.cases[0].choice
        shown = ", ".join(
            f"{name}: {compact(value)}"
            for name, value in ({**(choice.knobs if choice else {})} | plain).items()
        )
        return f'"{self.story.brief.wants}"' + (f" ({shown})" if shown else "")


class CrossCheck:
    """Remembers each reading, so that a mended playbook costs calls only for the cases that it changed."""

    def __init__(self, model: Model, policy: str, progress: Progress, concurrency: int) -> None:
        self._model, self._policy = model, policy
        self._progress, self._concurrency = progress, concurrency
        self._readings: dict[str, _Reading] = {}

    async def disputes(self, stories: Sequence[Story]) -> list[Dispute]:
        unread = {_shown(story): story for story in stories if _shown(story) not in self._readings}
        batches = list(_batches(sorted(unread.values(), key=lambda story: story.cases[0].request)))
        await each(
            "Cross-checking", self._read, batches, progress=self._progress, concurrency=self._concurrency
        )
        readings = ((story, self._readings[_shown(story)]) for story in stories)
        return [
            Dispute(s, found, r.explanation) for s, r in readings if (found := next(_differences(s, r), None))
        ]

    async def objections(self, playbook: Playbook) -> list[str]:
        hidden = {"look_ups", "title"}
        checks = playbook.model_dump(
            mode="json",
            exclude_defaults=True,
            include={"standing", "requests", "untested"},
            exclude={"requests": {"__all__": hidden}},
        )
        messages = PROMPTS.chat(
            "review", policy=self._policy, rules=rule_lines(playbook.rules), checks=compact(checks)
        )
        review = await ask_typed(self._model, messages, _Review, max_tokens=4000)
        return [f"{objection.where}: {objection.why}" for objection in review.objections]

    async def _read(self, batch: list[Story]) -> None:
        def check(answer: _Readings) -> None:
            if sorted(reading.id for reading in answer.cases) != list(range(1, len(batch) + 1)):
                raise ValueError(f"give each of the cases 1 to {len(batch)} once")

        playbook, seen = batch[0].playbook, dict[str, int]()
        acting = [tool for name, tool in batch[0].tools.items() if playbook.tools[name].kind != "look_up"]
        cases = "\n\n".join(
            f"Case {number}\n{_shown(story, seen, number)}" for number, story in enumerate(batch, 1)
        )
        messages = PROMPTS.chat(
            "cross_check", policy=self._policy, tools=tool_lines(acting), now=playbook.now, cases=cases
        )
        answer = await ask_typed(self._model, messages, _Readings, check=check, max_tokens=700 * len(batch))
        self._readings |= {_shown(batch[reading.id - 1]): reading for reading in answer.cases}


def _shown(story: Story, seen: dict[str, int] | None = None, number: int = 0) -> str:
    """What the agent could learn. A look-up that an earlier case of the batch showed is not repeated."""
    brief = story.brief
    said = " ".join(filter(None, [brief.wants, brief.claims, *brief.asks]))
    lines = [f"Customer: {compact(said)}", f"They can tell you: {compact(brief.knows)}"]
    for step in story.play.steps:
        if story.playbook.tools[step.call.name].kind == "look_up":
            call, result = f"{step.call.name}({compact(step.call.arguments)})", compact(step.result)
            earlier = number if seen is None else seen.setdefault(call + result, number)
            lines.append(f"{call} -> {result if earlier == number else f'as in case {earlier}'}")
    return "\n".join(dict.fromkeys(lines))


def _batches(stories: Sequence[Story]) -> Iterator[list[Story]]:
    batch: list[Story] = []
    for story in stories:
        if len(batch) == BATCH or sum(len(_shown(each)) for each in batch) > BATCH_CHARS:
            yield batch
            batch = []
        batch.append(story)
    if batch:
        yield batch


def _differences(story: Story, reading: _Reading) -> Iterator[str]:
    if reading.flaw:
        yield f"The reader finds the case unfair: {reading.flaw}"
    kinds = {name: tool.kind for name, tool in story.playbook.tools.items()}
    dues = [due for due in story.dues if any(kinds[tool] != "look_up" for tool in due.duty.call)]
    for due in dues:
        if not due.duty.optional and not any(_is_made(story, due, call) for call in reading.calls):
            made = compact([call.model_dump() for call in reading.calls])
            yield f"The table requires {due.duty.call[0]}({compact(due.pinned)}); the reader calls {made}."
    for call in reading.calls:
        if kinds.get(call.name) == "change" and not any(_is_made(story, due, call) for due in dues):
            yield f"The reader calls {call.name}({compact(call.arguments)}), which the table does not allow."
    allowed = story.cases[0].outcome.row.allowed
    if not dues and len(story.cases) == 1 and reading.granted != allowed:
        yield f"The table {'grants' if allowed else 'refuses'} the request, and the reader does not."
    passed = [value for call in reading.calls for _, value in leaves(call.arguments) if is_number(value)]
    for due in story.dues:
        if (
            due.duty.tell
            and is_number(due.value)
            and not any(_same(abs(due.value), abs(n)) for n in (*reading.figures, *passed))
        ):
            yield f'The table has the agent say "{due.text}"; the reader works out {list(reading.figures)}.'


def _is_made(story: Story, due: Due, call: _Call) -> bool:
    return call.name in due.duty.call and _same(story.arguments_for(call.name, due.pinned), call.arguments)


def _same(due: JsonValue, given: JsonValue) -> bool:
    """More forgiving than the judge: only a different reading of the policy should count."""
    if isinstance(due, dict) and isinstance(given, dict):
        return all(key in given and _same(value, given[key]) for key, value in due.items())
    if isinstance(due, list) and isinstance(given, list):
        return len(due) == len(given) and all(any(_same(one, other) for other in given) for one in due)
    return spelling(due) == spelling(given)
