"""Scenarios are drafted in English, where models are best, then put into the policy's language."""

from typing import Any

from policy_generator.inputs.language import language_name, language_of
from policy_generator.llm.asking import UnusableAnswerError
from policy_generator.llm.model import Model
from policy_generator.llm.prompts import quoted
from policy_generator.scenario import Scenario
from policy_generator.wording.questions import fill_in


async def translated(model: Model, scenario: Scenario, language: str) -> tuple[Scenario, list[str]]:
    """What the model cannot translate stays English, with a note; the customer still speaks `language`."""
    if language == "English":
        return scenario, []
    data = scenario.model_dump(mode="json")
    persona, expected = data["input"]["persona"], data["expected"]
    places: list[tuple[Any, Any]] = [(data, "title"), (persona, "description"), (persona, "goal")]
    places += [
        (data["input"], "situation"),
        (persona, "opening"),
        *((persona["pushback"], n) for n in range(len(persona["pushback"]))),
    ]
    places += [(item, "text") for group in ("disclosures", "behaviors") for item in expected[group]]
    texts = {str(number): (holder, key) for number, (holder, key) in enumerate(places, 1) if holder[key]}

    def is_translated(answer: dict[str, str]) -> None:
        if language_name(language_of(" ".join(answer.values()))) != language or not all(
            map(str.strip, answer.values())
        ):
            raise ValueError(f"write every text in {language}")

    try:
        answer = await fill_in(
            model,
            "translate",
            {number: {"type": "string", "maxLength": 400} for number in texts},
            max_tokens=120 * len(texts),
            check=is_translated,
            language=language,
            texts=quoted({number: holder[key] for number, (holder, key) in texts.items()}),
        )
    except UnusableAnswerError:
        persona["opening"] = None
        persona["description"] += f" Writes in {language}."
        return Scenario.model_validate(data), [
            f"it stays in English, because the model could not write {language}"
        ]
    for number, (holder, key) in texts.items():
        holder[key] = answer[number]
    return Scenario.model_validate(data), []
