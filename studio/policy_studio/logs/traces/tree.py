"""Which step ran inside which."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from policy_studio.logs.messages.pieces import as_text
from policy_studio.logs.traces.steps import Step

_MAX_DEPTH = 200
"""Also ends the walk where a broken export makes a span its own ancestor."""


class Tree:
    def __init__(self, steps: Sequence[Step]) -> None:
        """A span that was exported twice counts once."""
        self._by_id = {(step.trace, step.id or str(number)): step for number, step in enumerate(steps)}
        self.steps = sorted(self._by_id.values(), key=lambda step: (step.start, step.end))
        self.starts = {step.trace: step.start for step in reversed(self.steps)}
        self.ends = {step.trace: step.end for step in sorted(self.steps, key=lambda step: step.end)}
        self._roots: dict[str, list[Step]] = defaultdict(list)
        for step in self.steps:
            if _is_outline(step) and not any(
                _is_outline(a) or a.content.kind != "other" for a in self.above(step)
            ):
                self._roots[step.trace].append(step)

    def above(self, step: Step) -> Iterator[Step]:
        """Nearest first."""

        def walk(step: Step) -> Iterator[Step]:
            while parent := self._by_id.get((step.trace, step.parent or "")):
                yield (step := parent)

        return islice(walk(step), _MAX_DEPTH)

    def tool_above(self, step: Step) -> Step | None:
        return next((a for a in self.above(step) if a.content.kind == "tool"), None)

    def roots(self) -> list[Step]:
        """The outermost steps that record what a trace was given or returned."""
        return [root for roots in self._roots.values() for root in roots]

    def output(self, trace: str) -> str:
        """What a trace returned, as JSON without spaces."""
        returned = as_text([root.content.output for root in self._roots.get(trace, ())])
        return re.sub(r"\s|\\[nrt]", "", returned)

    def model_calls(self) -> list[Step]:
        """One step for each. A call that several layers traced is read from the innermost with content."""
        models = [step for step in self.steps if step.content.kind == "model"]
        covered: set[Step] = set()
        for step in models:
            layers = self._layers_above(step)
            if _recorded(step) or not any(map(_recorded, layers)):
                covered.update(layers)
            else:
                covered.add(step)
        # A call that failed before anything was recorded said nothing.
        return [s for s in models if s not in covered and not (s.error and s.content.input is None)]

    def outlines(self) -> list[Step]:
        """The roots of the traces that record no model call. Beside others, only those that hold talk."""
        with_model = {step.trace for step in self.steps if step.content.kind == "model"}
        return [
            root
            for root in self.roots()
            if root.trace not in with_model and (not with_model or _is_talk(root))
        ]

    def tool_runs(self) -> list[Step]:
        """One step for each, though a client and a server may both have traced it."""
        return [
            step
            for step in self.steps
            if step.content.kind == "tool"
            and not ((outer := self.tool_above(step)) and outer.content.tool == step.content.tool)
        ]

    def _layers_above(self, step: Step) -> list[Step]:
        layers = []
        for outer in self.above(step):
            if outer.content.kind == "tool":
                break
            if outer.content.kind == "model":
                layers.append(outer)
        return layers


def _recorded(step: Step) -> bool:
    return step.content.input is not None and step.content.output is not None


def _is_talk(step: Step) -> bool:
    return isinstance(step.content.input, str) and isinstance(step.content.output, str)


def _is_outline(step: Step) -> bool:
    return step.content.kind == "other" and (
        step.content.input is not None or step.content.output is not None
    )
