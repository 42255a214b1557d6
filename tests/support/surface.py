"""What a program may depend on, one line each. In tests/, `python -m support.surface` adds to the list."""

import inspect
import json
import shlex
import tempfile
from pathlib import Path

from typer.main import get_command

import policy_studio
from policy_studio.cli import app
from policy_studio.runner.handle import Case
from support.cli import cli
from support.project import ModelServer, every_role, start_example
from support.shared import ROOT

PINNED = ROOT / "tests" / "public_surface.txt"
DEPTH = 3
USERS_OWN = ("settings", "parameters", "facts", "context", "result", "arguments")
COMMANDS = {
    "inspect": "policy.md --tools tools.json",
    "sets create": "policy.md --tools tools.json --count 3",
    "sets list": "",
    "sets export": "set-1 --out set.jsonl",
    "run": "set-1 --app-version v2",
    "runs judge": "run-1",
    "runs list": "",
    "compare": "run-1 run-2",
    "trend": "",
    "runs tag": "run-1 release=1",
    "runs export": "run-1 --folder baseline",
    "labels export": "run-1 --out sheet.csv",
    "simulated-users": "run-1",
    "gate": "run-2 --baseline run-1",
    "report": "run-1",
    "doctor": "--exam none",
    "init": "other",
}
"""One for each shape of answer. `runs show` answers as `run` does, and `sets show` as `sets create`."""


def surface(folder):
    return {*_names(), *_api(), *_flags(get_command(app), "policy-studio"), *_answers(folder)}


def _names():
    yield from (f"policy_studio.{name}" for name in policy_studio.__all__)
    for owner in (Case, inspect.signature(Case.simulated_user, eval_str=True).return_annotation):
        for name, member in vars(owner).items():
            if not name.startswith("_"):
                parameters = list(inspect.signature(member).parameters)[1:] if callable(member) else []
                yield f"{owner.__name__}.{name}"
                yield from (f"{owner.__name__}.{name} {n} {p}" for n, p in enumerate(parameters, 1))


def _api():
    for name, method in inspect.getmembers(policy_studio.Studio, inspect.isroutine):
        if not name.startswith("_"):
            yield f"Studio.{name}"
            for n, p in enumerate(inspect.signature(method).parameters.values()):
                yield f"Studio.{name} {'*' if p.kind is p.KEYWORD_ONLY else n} {p.name}"


def _flags(command, path):
    yield path
    for parameter in command.params:
        yield from (f"{path} {name}" for name in (*parameter.opts, *parameter.secondary_opts))
    for name, child in getattr(command, "commands", {}).items():
        yield from _flags(child, f"{path} {name}")


def _answers(folder):
    with ModelServer(every_role) as server:
        start_example(folder, server)
        for command, arguments in COMMANDS.items():
            answer = json.loads(cli(folder, *shlex.split(f"{command} {arguments} --json")).stdout)
            yield from (f"{command} --json: {'.'.join(path)}" for path in _keys(answer, ()))


def _keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, path)
    elif isinstance(value, dict) and len(path) < DEPTH and not set(path) & set(USERS_OWN):
        for key, item in value.items():
            yield (*path, key)
            yield from _keys(item, (*path, key))


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | surface(Path(scratch)))))
