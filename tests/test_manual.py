"""The manual's commands and links. Its agents run in studio/runner/test_examples.py."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from support.cli import cli
from support.evidence import filled
from support.project import ModelServer, every_role, use_server
from support.shared import ROOT
from support.talk import agent, conversation, user

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"
UNENDING = {"ui", "worker", "--workers"}
"""They have tests of their own, so here only their flags are checked."""


def shell_of(page):
    return "".join(re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))


def type_in(folder, line):
    words = shlex.split(line, comments=True)[1:]
    done = cli(folder, *words, *(["--help"] if UNENDING & set(words) else []))
    stated = re.search(r"# exits (\d)", line)
    assert done.code in ([int(stated[1])] if stated else [0, 1, 3] if "gate" in words else [0]), (line, done)
    if words[:2] == ["labels", "export"]:
        (folder / "sheet.csv").write_text(filled((folder / "sheet.csv").read_bytes(), ["yes"] * 4).text)
    return done.stdout


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """Its folder and all that it printed, with a scripted model in the place of the local one."""
    folder, printed = tmp_path_factory.mktemp("tutorial"), ""
    steps = r"(?ms)^(policy-studio [^\n]*)|^cd (\S+)|^cat > (\S+) <<'END'\n(.*?)^END"
    with ModelServer(every_role) as server:
        for command, entered, name, text in re.findall(steps, shell_of(TUTORIAL)):
            if command:
                printed += type_in(folder, command)
            elif entered:
                folder /= entered
                use_server(folder, server)
            else:
                (folder / name).write_text(text)
        yield folder, printed, server


def test_the_tutorial_ends_as_it_says(tutorial):
    folder, printed, _ = tutorial
    for promised in ("state the remaining instalments", "INSUFFICIENT_EVIDENCE", "FAIL", "11 scenarios"):
        assert promised in " ".join(printed.split())
    assert (folder / "run-2.html").exists()


@pytest.mark.parametrize("page", [p for p in PAGES if p != TUTORIAL and shell_of(p)], ids=lambda p: p.name)
def test_a_pages_commands_work_in_the_tutorials_project(tutorial, page, tmp_path):
    source, _, server = tutorial
    folder = Path(shutil.copytree(source, tmp_path / "desk"))
    config = yaml.safe_load((folder / "studio.yaml").read_text())
    (folder / "studio.yaml").write_text(yaml.safe_dump(config | {"models": {"big": server.settings("big")}}))
    chat = conversation(user("Hello"), agent("Hello.")).model_dump(mode="json", include={"messages"})
    (folder / "chats.jsonl").write_text(json.dumps(chat))
    for line in re.findall(r"(?m)^policy-studio .*", shell_of(page)):
        type_in(folder, line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
