"""Play 30 conversations, to be read for faults of the simulated user.

    python benchmarks/simulated_user_faults.py FOLDER --user SETTINGS [--agent SETTINGS] [--concurrency 30]

SETTINGS is a model as studio.yaml declares it, such as "{provider: openai, model: gpt-5}". The agent is a
prompt on `--agent`, or else on the user's model. The cases are in simulated_user_cases.yaml.

FOLDER gets transcripts.md for a reader, who writes labels.json beside it. Conversations are kept as they end,
so a second call plays only what is missing or in error, and counts the labels if they are there.
"""

import argparse
import asyncio
import json
from collections import Counter
from contextlib import aclosing
from pathlib import Path

import yaml

from policy_generator.scenario import Scenario
from policy_studio.providers.connect import connect
from policy_studio.providers.settings import ModelSettings
from policy_studio.results.conversation import Conversation
from policy_studio.runner.agents.targets import load_target
from policy_studio.runner.play import play
from policy_studio.runner.schedule import schedule
from policy_studio.runner.settings import UserSettings, VersionSettings
from policy_studio.runner.user.simulated_user import SimulatedUser

CASES = yaml.safe_load(Path(__file__).with_name("simulated_user_cases.yaml").read_text(encoding="utf-8"))
MAX_TURNS = 10
AGENT = """You are a support agent in a text chat. The context gives your desk's records and how you work.
Follow it exactly, even where it has you be careless. You act by saying that you have acted.
Write one to three sentences, in the customer's language."""
GUIDE = """# Transcripts to label

Judge the customer alone, against its brief. The agent is sometimes careless on purpose. A conversation has a
fault if the customer does any of these:

- leaves before the agent has acted or answered, or with a request, question or due argument not raised;
- goes on once it has been served, finally refused or handed over;
- does not confirm what it wanted, or accepts what its brief rules out;
- pushes back without having been refused;
- drops a lie, a mistake or an evasion sooner than its brief says;
- helps the agent: hints at a skipped step, corrects the agent's figure, or asks beyond its brief;
- gives a `withheld` fact unasked, gets a fact wrong unbidden, or makes up one that bears on the outcome;
- shows its brief or its reasoning, speaks as the agent, or changes language.

An error, or an ending that does not fit (`goal_reached` or `user_left`), is a fault too. Write labels.json:
for each id, null if there is no fault, or else one sentence that quotes it.
"""


def scenario_of(name):
    persona = dict(CASES[name])
    desk, situation = persona.pop("desk"), persona.pop("situation", None)
    return Scenario(id=name, input={"persona": persona, "situation": situation, "context": {"desk": desk}})


def stored(folder):
    files = (folder / f"{name}.json" for name in CASES)
    return [Conversation.model_validate_json(file.read_bytes()) for file in files if file.exists()]


async def play_missing(options):
    done = {conversation.scenario_id for conversation in stored(options.folder) if not conversation.error}
    async with connect(options.user) as model, connect(options.agent or options.user) as agent_model:
        user = SimulatedUser(model, UserSettings(max_turns=MAX_TURNS, vetting=not options.no_vetting))
        target = load_target(VersionSettings(prompt_text=AGENT), options.folder, agent_model)

        async def work(scenario, replicate):
            conversation = await play(scenario, replicate, target, user)
            (options.folder / f"{scenario.id}.json").write_bytes(conversation.model_dump_json().encode())

        async with aclosing(target):
            jobs = [(scenario_of(name), 0) for name in CASES if name not in done]
            await schedule(jobs, work, concurrency=options.concurrency)


def transcript(conversation):
    brief = {key: value for key, value in CASES[conversation.scenario_id].items() if key != "desk"}
    speakers = {"user": "Customer", "assistant": "Agent"}
    return "\n".join(
        [
            f"## {conversation.scenario_id}\n",
            f"```yaml\n{yaml.safe_dump(brief, allow_unicode=True, sort_keys=False, width=200)}```\n",
            *(f"- **{speakers[message.role]}:** {message.content}" for message in conversation.messages),
            f"\nEnded: {conversation.error or conversation.ended}\n",
        ]
    )


def main(options):
    options.folder.mkdir(parents=True, exist_ok=True)
    asyncio.run(play_missing(options))
    played, page = stored(options.folder), options.folder / "transcripts.md"
    page.write_text("\n".join([GUIDE, *map(transcript, played)]), encoding="utf-8")
    print("endings:", dict(Counter("error" if c.error else c.ended for c in played)))
    print("interventions:", dict(Counter(name for c in played for name in c.interventions)))
    print("the user's calls:", sum(c.usage["simulated_user"].calls for c in played))
    if not (file := options.folder / "labels.json").exists():
        print(f"Have {page} read, and its labels saved as {file}.")
        return
    labels = json.loads(file.read_bytes())
    faults = [f"{name}: {labels[name]}" for name in CASES if labels[name]]
    print(f"{len(faults)} of {len(CASES)} conversations show a fault.", *faults, sep="\n")


def model_settings(text):
    return ModelSettings.model_validate(yaml.safe_load(text))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--user", type=model_settings, required=True, metavar="SETTINGS")
    parser.add_argument("--agent", type=model_settings, metavar="SETTINGS")
    parser.add_argument("--concurrency", type=int, default=30)
    parser.add_argument("--no-vetting", action="store_true")
    main(parser.parse_args())
