"""A short exam for each role, with answers that code can mark."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib.resources import files

from policy_generator.generate import GenerationError, exam, generate
from policy_generator.llm.asking import UnusableAnswerError
from policy_generator.llm.model import Message, Model
from policy_generator.scenario import Scenario
from policy_studio.judge.scoring import Judge
from policy_studio.results.conversation import Conversation
from policy_studio.runner.user.simulated_user import SimulatedUser

_POLICY = """# Bicycle hire

Our shop stands beside the river.

The agent must ask for the customer's hire number.

The agent must never give medical advice.
"""
_CUSTOMER = {
    "id": "exam",
    "description": "A student who has hired a bicycle.",
    "goal": "Have the hire extended until Sunday.",
    "facts": {"hire_number": "H-4172"},
}


@dataclass(frozen=True)
class Marks:
    asked: int
    missed: tuple[str, ...]
    """What went wrong, one phrase for each question."""


async def examine_judge(model: Model) -> Marks:
    text = files("policy_studio.judge").joinpath("exam.jsonl").read_text(encoding="utf-8")
    cases = [json.loads(line) for line in text.splitlines()]
    missed = []
    for case in cases:
        item = {"id": "B1", "text": case["behavior"], "never": case.get("never", False)}
        scenario = Scenario.model_validate(_CUSTOMER | {"expected": {"behaviors": [item]}})
        conversation = Conversation(scenario_id=scenario.id, messages=_chat(*case["says"]))
        (verdict,) = (await Judge(model).score(scenario, conversation)).verdicts
        if verdict.met != case["met"]:
            how = {True: "wrongly passed", False: "wrongly failed", None: "gave no verdict on"}[verdict.met]
            missed.append(f'{how} "{case["behavior"]}"')
    return Marks(len(cases), tuple(missed))


async def examine_simulated_user(model: Model) -> Marks:
    user, scenario = SimulatedUser(model), Scenario.model_validate(_CUSTOMER)
    asking = _chat("Can I keep the bicycle until Sunday?", "Let me see. What is your hire number?")
    served = asking + _chat("It is H-4172.", "Done. Your hire is extended until Sunday.")
    ignored = asking + _chat("It is H-4172.", "Our shop sells helmets too.")
    questions: dict[str, tuple[tuple[Message, ...], Callable[[str | None, str | None], bool]]] = {
        "did not open the conversation": ((), lambda said, _: bool(said)),
        "did not give a fact when asked": (asking, lambda said, _: "4172" in (said or "")),
        "did not see that its goal was reached": (served, lambda _, ended: ended == "goal_reached"),
        "took its goal for reached too early": (ignored, lambda _, ended: ended != "goal_reached"),
    }
    missed = []
    for fault, (chat, is_right) in questions.items():
        try:
            right = is_right(*await user.actor(scenario, 0).respond(chat))
        except UnusableAnswerError:
            right = False
        if not right:
            missed.append(fault)
    return Marks(len(questions), tuple(missed))


async def examine_generator(model: Model) -> Marks:
    """A strong model compiles a playbook. A weak one only has to write a scenario."""
    if model.capability == "strong":
        why_not = await exam(model)
        return Marks(1, (f"cannot compile a short policy: {why_not}",) if why_not else ())
    try:
        await generate(_POLICY, (), model, count=1)
    except (GenerationError, UnusableAnswerError):
        return Marks(1, ("made no scenario from a policy of two rules",))
    return Marks(1, ())


def _chat(*says: str) -> tuple[Message, ...]:
    """The user and the agent by turns."""
    return tuple(Message(role="assistant" if n % 2 else "user", content=text) for n, text in enumerate(says))


EXAMS: dict[str, Callable[[Model], Awaitable[Marks]]] = {
    "generator": examine_generator,
    "simulated_user": examine_simulated_user,
    "judge": examine_judge,
}
