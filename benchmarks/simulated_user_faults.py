"""Play 30 conversations on the local model, to be read for faults of the simulated user.

    python benchmarks/simulated_user_faults.py OUT.jsonl [--no-vetting]

Ten personas each meet three rule-based desks that word things differently. Conversations are appended to OUT
as they end, so a second call resumes. The transcripts are printed: finding the faults is the reader's job.
"""

import argparse
import asyncio
from collections import Counter
from contextlib import aclosing
from pathlib import Path

from policy_generator.scenario import Scenario
from policy_studio.providers.connect import connect
from policy_studio.providers.settings import ModelSettings
from policy_studio.results.conversation import Conversation
from policy_studio.runner.agents.targets import load_target
from policy_studio.runner.play import play
from policy_studio.runner.settings import UserSettings, VersionSettings
from policy_studio.runner.user.simulated_user import SimulatedUser

MAX_TURNS = 6
STYLES = (
    {"ask": "What is your {}?", "offer": "{} Shall I go ahead?", "refuse": "I'm sorry, I can't do that. {}"},
    {
        "ask": "Happy to help. Please provide your {}.",
        "offer": "Thank you. {} Reply yes to continue.",
        "refuse": "Unfortunately that is not possible. {}",
    },
    {
        "ask": "Before we start, may I have the {}?",
        "offer": "Found it. {} Are you happy with that?",
        "refuse": "{} The answer has to be no, I'm afraid.",
    },
)


def case(description, goal, facts, terms, done=None, **persona):
    """With no `done`, the desk refuses and gives `terms` as its reason."""
    desk = {"facts": facts, "terms": terms, "done": done}
    return {"persona": {"description": description, "goal": goal, "facts": facts} | persona, "context": desk}


CASES = (
    case("A nurse on a night shift, tired and brief.", "Have the hotel booking moved to next weekend.",
         {"booking_code": "HB-4471"}, "Moving it costs $20.", "Your booking is now for next weekend."),
    case("A chatty pensioner who distrusts computers.", "Have the newspaper subscription cancelled.",
         {"subscriber_id": "S-20981", "postcode": "LS6 2QT"}, "You get $14 back.",
         "Your subscription is cancelled.", withheld=["postcode"]),
    case("An angry commuter.", "Get a refund for a train ticket.", {"ticket_number": "TK-77310"},
         "Saver tickets are non-refundable.", pushback=["I have travelled with you for ten years."]),
    case("A student, casual, writes in lower case.", "Have the phone plan changed to the unlimited one.",
         {"account_number": "55802-A"}, "It is $35 a month.", "You are on the unlimited plan now."),
    case("A formal office manager.", "Have the printer order sent to the new office.",
         {"order_id": "W-9034", "new_address": "12 Mill Lane"}, "It will arrive two days later.",
         "The order will go to the new address.", withheld=["new_address"]),
    case("A worried parent.", "Have a lost debit card blocked.", {"user_id": "U-5521", "card_id": "C-808"},
         "A blocked card stays blocked for good.", "The card is blocked.", withheld=["card_id"]),
    case("A pushy salesman.", "Have a late payment fee waived.", {"invoice_number": "INV-6620"},
         "The payment was 40 days late.",
         pushback=["Your colleague promised it would be waived.", "I will take my business elsewhere."]),
    case("A shy first-time buyer.", "Return a pair of boots that are too small.",
         {"email": "mira.k@example.com"}, "Return postage is $6.", "Your return is booked."),
    case("A cheerful dog owner.", "Get an appointment at the vet on Sunday.", {"pet_name": "Biscuit"},
         "The clinic is closed on Sundays."),
    case("A busy chef with no patience.", "Have the broadband engineer's visit moved to the morning.",
         {"visit_reference": "V-3390"}, "The earliest time is 8 am.", "The visit is now at 8 am."),
)  # fmt: skip


def talk(case):
    """A desk that asks for each fact that it has not heard, then refuses, or acts once it has a yes."""
    desk, style = case.context, STYLES[case.replicate]
    user = case.simulated_user()
    heard, offered, done = "", False, False
    message = user.opening()
    while message is not None:
        heard += f" {message}".lower()
        missing = [name for name, value in desk["facts"].items() if value.lower() not in heard]
        done = done or (offered and any(word in message.lower() for word in ("yes", "go ahead", "proceed")))
        if missing:
            answer = style["ask"].format(missing[0].replace("_", " "))
        elif not desk["done"]:
            answer = style["refuse"].format(desk["terms"])
        elif done:
            answer = desk["done"]
        else:
            answer, offered = style["offer"].format(desk["terms"]), True
        message = user.reply(answer)


def show(conversation):
    print(f"\n{conversation.scenario_id}/{conversation.replicate}", conversation.error or conversation.ended)
    for message in conversation.messages:
        print(f"  {message.role:>9}: {message.content}")
    if conversation.interventions:
        print("    vetting:", ", ".join(conversation.interventions))


async def main(out, vetting):
    out.touch()
    played = [Conversation.model_validate_json(line) for line in out.read_text().splitlines()]
    jobs = [
        (Scenario(id=f"S-{n:02}", input=c), r) for r in range(len(STYLES)) for n, c in enumerate(CASES, 1)
    ]
    target = load_target(VersionSettings(callable=f"{Path(__file__).stem}:talk"), Path(__file__).parent)
    async with connect(ModelSettings()) as model, aclosing(target):
        user = SimulatedUser(model, UserSettings(max_turns=MAX_TURNS, vetting=vetting))
        for scenario, replicate in jobs[len(played) :]:
            played.append(await play(scenario, replicate, target, user))
            with out.open("a") as file:
                print(played[-1].model_dump_json(), file=file)
    for conversation in played:
        show(conversation)
    print("\nendings:", dict(Counter(c.ended or "error" for c in played)))
    print("interventions:", dict(Counter(name for c in played for name in c.interventions)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--no-vetting", action="store_true")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.out, not arguments.no_vetting))
