import asyncio
import json
import re
import subprocess
import sys

import pytest

from policy_studio import InputError, Studio
from support.auditing import PROMISE, auditor, chat, write_log
from support.cli import cli_json
from support.project import ModelServer, every_role, import_scenarios, start_example, write_project
from support.shared import ROOT


def test_the_manuals_example_runs_and_its_values_have_the_commands_keys(tmp_path):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)[1]
    values = "cards, new, new.conversations[0], new.conversations[0].verdicts[0]"
    dump = f"import json; print(json.dumps([list(type(value).model_fields) for value in ({values})]))"
    with ModelServer(every_role) as server:
        start_example(tmp_path, server)
        printed = subprocess.check_output(
            [sys.executable, "-c", f"{example}\n{dump}"], cwd=tmp_path, text=True
        )
    compared, decided, attributes = printed.splitlines()
    assert "S-01" in compared and decided == "INSUFFICIENT_EVIDENCE"
    run = cli_json(tmp_path, "runs", "show", "run-2")
    talk = run["conversations"][0]
    documents = (cli_json(tmp_path, "sets", "show", "set-1"), run, talk, talk["verdicts"][0])
    for document, names in zip(documents, json.loads(attributes), strict=True):
        assert document.keys() <= set(names)


def test_it_works_inside_a_running_event_loop(tmp_path):
    async def cell():
        studio = Studio.open(tmp_path)
        with pytest.raises(InputError, match="set-9"):
            studio.run("set-9")
        return studio.run("set-1", tags={"from": "notebook"}), studio.get_run("from=notebook")

    with ModelServer() as server:
        write_project(tmp_path, server, system={"callable": "notebook_desk:talk", "versions": {}})
        (tmp_path / "desk.py").rename(tmp_path / "notebook_desk.py")
        import_scenarios(tmp_path, 3)
        run, again = asyncio.run(cell())
    assert run == again and run.counts.passed == 3
    assert run.conversations[0].messages[-1].content == "The fee is $25."
    assert json.loads(run.model_dump_json())["pass_rate"]["estimate"] == 1


def test_an_audit_stops_at_its_cap_and_goes_on_with_a_higher_one(tmp_path):
    async def cell(cap):
        return Studio.open(tmp_path).audit(
            tmp_path / "chats.jsonl", policy=tmp_path / "policy.md", max_cost=cap
        )

    with ModelServer(auditor, prompt_tokens=1_000_000) as server:
        write_project(
            tmp_path, server, models={"small": server.settings() | {"prices": {"input": 1, "output": 0}}}
        )
        write_log(tmp_path, [chat("It will arrive on Friday."), *(chat(name=name) for name in "ABCD")])
        stopped = asyncio.run(cell(2.5))
        assert (stopped.status, stopped.spent.cost, len(server.requests)) == ("stopped", 2, 2)
        done = asyncio.run(cell(50))
    assert (done.id, done.status, done.counts.failed) == (stopped.id, "finished", 1)
    assert done.causes[0].rules == (PROMISE,)
