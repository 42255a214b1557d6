"""Kill generating, running, judging and importing at random moments, resume each, and check the result.

    python benchmarks/kills.py [--kills 50] [--seed 0] [--postgres]

The model is scripted. Commands are forked from a warm process, so kills land in the work, not in imports.
It exits with an error as soon as stored work is lost, changed, doubled or done again.
"""

import argparse
import json
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from itertools import count, cycle
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from policy_studio.workflows.git.set_folder import tool_spec
from policy_studio.workflows.project.studio import Studio
from support import courses
from support.cli import Started, cli_json
from support.judging import yes
from support.postgres import postgres
from support.project import (
    STALLING_AGENT,
    ModelServer,
    fee_scenario,
    import_scenarios,
    played,
    write_project,
)

SCENARIOS = 40
LOGS = 600
CREATE = ("sets", "create", "policy.md", "--tools", "tools.json")
generator = courses.over_http()


def model(request):
    time.sleep(0.03)
    return generator(request) if request["model"] == "author" else yes("The fee")


class Bench:
    """Each job gives its command, and a function that resumes it, checks it and says where it was."""

    def __init__(self, folder, server, url):
        models = {"small": server.settings(), "author": server.settings("author")}
        write_project(folder, server, STALLING_AGENT, models=models, generator="author", database_url=url)
        self.folder, self.server, self.store = folder, server, Studio.open(folder).store
        behaviors = [[{"id": "B1", "text": f"The agent names fee {n}."}] for n in range(SCENARIOS)]
        self.judged = import_scenarios(
            folder, [fee_scenario(n, behaviors=b) for n, b in enumerate(behaviors)]
        )
        self.coded = import_scenarios(folder, LOGS)
        said = [{"role": "user", "content": "The fee?"}, {"role": "assistant", "content": "It is $25."}]
        lines = (json.dumps({"scenario_id": f"S-{n + 1:02}", "messages": said}) for n in range(LOGS))
        (folder / "logs.jsonl").write_text("\n".join(lines))
        (folder / "policy.md").write_text(courses.POLICY)
        (folder / "tools.json").write_text(tool_spec(courses.TOOLS))
        self.reference_set = cli_json(folder, *CREATE)
        self.reference_run = cli_json(folder, "run", self.judged)["id"]
        self.names = count()

    def generating(self):
        known = len(self.store.sets.entries())

        def check():
            if len(entries := self.store.sets.entries()) == known:
                return "before anything was stored"
            kept = self.store.answers.spent(entries[0].id).calls
            asked = self._settled_requests()
            resumed = cli_json(self.folder, "sets", "resume", entries[0].id)
            assert resumed["digest"] == self.reference_set["digest"], "the set differs"
            assert len(self.server.requests) - asked <= resumed["usage"]["calls"] - kept, (
                "a model was asked again"
            )
            return "after the end" if entries[0].status == "ready" else "in mid-work"

        return CREATE, check

    def running(self):
        return ("run", self.judged), self._run_check()

    def judging(self):
        return ("runs", "judge", self.reference_run, "--fresh"), self._run_check()

    def importing(self):
        known = len(self.store.runs.entries())
        command = (
            "runs",
            "import",
            "logs.jsonl",
            "--set",
            self.coded,
            "--app-version",
            f"v{next(self.names)}",
        )

        def check():
            stored = len(self.store.runs.entries()) > known
            assert cli_json(self.folder, *command)["counts"]["passed"] == LOGS, (
                "a conversation is lost or doubled"
            )
            assert len(self.store.runs.entries()) == known + 1, "the run is doubled"
            return "after the end" if stored else "before anything was stored"

        return command, check

    def _run_check(self):
        known = len(self.store.runs.entries())

        def check():
            if len(entries := self.store.runs.entries()) == known:
                return "before anything was stored"
            run_id = entries[0].id
            before = self.store.runs.get(run_id).conversations
            (self.folder / "played").write_text("")
            asked = self._settled_requests()
            assert cli_json(self.folder, "runs", "resume", run_id)["counts"]["passed"] == SCENARIOS
            unplayed = sorted(c.scenario_id for c in before if c.status in ("waiting", "running"))
            unjudged = sum(c.status != "passed" for c in before)
            assert played(self.folder) == unplayed, "a conversation was played again"
            assert len(self.server.requests) - asked <= unjudged, "a conversation was judged again"
            for old, new in zip(before, self.store.runs.get(run_id).conversations, strict=True):
                assert old.status != "passed" or old == new, "a result changed"
            return "in mid-work" if unjudged else "after the end"

        return check

    def _settled_requests(self):
        time.sleep(0.2)  # The killed process's last requests may still be arriving.
        return len(self.server.requests)


def main(options):
    dice, landed = random.Random(options.seed), Counter()
    url = postgres().new_database() if options.postgres else None
    with tempfile.TemporaryDirectory() as folder, ModelServer(model) as server:
        bench = Bench(Path(folder), server, url)
        lasts = {}
        for job in (bench.generating, bench.running, bench.judging, bench.importing):
            started = time.monotonic()
            cli_json(folder, *job()[0])
            lasts[job] = time.monotonic() - started
        for job in cycle(lasts):
            command, check = job()
            victim = Started(folder, *command, "--json")
            victim.process.join(dice.uniform(0, lasts[job]))
            victim.process.kill()
            if victim.wait().code == -signal.SIGKILL:
                landed[job.__name__, check()] += 1
            if landed.total() == options.kills:
                break
    for (job, moment), kills in sorted(landed.items()):
        print(f"{job}, {moment}: {kills}")
    print(f"{options.kills} kills: nothing stored was lost, changed, doubled or done again.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--postgres", action="store_true", help="use a throwaway PostgreSQL")
    main(parser.parse_args())
