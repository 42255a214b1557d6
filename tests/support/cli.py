"""The real command line, in a real process. It is forked from a warm one, so a command takes milliseconds."""

import json
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [
        "pytest",
        "procrastinate",
        "sqlalchemy.dialects.postgresql",
        "sqlalchemy.dialects.sqlite",
        "scipy.special",
        "alembic.command",
        "policy_generator.generate",
        "policy_studio.cli.views.run",
        "policy_studio.providers.remote",
        "policy_studio.runner.user.graph",
        "policy_studio.workflows.runs.start",
    ]
)


@dataclass
class Finished:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)


class Started:
    """`policy-studio ARGUMENTS` in `folder`, running in the background."""

    def __init__(self, folder, *arguments, env=None):
        self._output = tempfile.TemporaryDirectory()
        for name in ("1", "2"):
            Path(self._output.name, name).touch()
        setting = (str(folder), list(map(str, arguments)), os.environ | (env or {}), self._output.name)
        self.process = _forks.Process(target=_main, args=setting, daemon=True)
        self.process.start()

    def signal(self, number):
        os.kill(self.process.pid, number)

    def stderr(self):
        """So far."""
        return Path(self._output.name, "2").read_text(encoding="utf-8")

    def wait(self, seconds=120):
        self.process.join(seconds)
        if hung := self.process.is_alive():
            self.process.kill()
        with self._output as folder:
            streams = [Path(folder, name).read_text(encoding="utf-8") for name in ("1", "2")]
        assert not hung, f"The command did not end: {streams}"
        return Finished(self.process.exitcode, *streams)


def cli(folder, *arguments, env=None):
    finished = Started(folder, *arguments, env=env).wait()
    assert "Traceback (most recent call last)" not in finished.stderr, finished.stderr
    return finished


def cli_json(folder, *arguments, code=0, env=None):
    """The --json document of a command that must exit with `code`."""
    finished = cli(folder, *arguments, "--json", env=env)
    assert finished.code == code, finished.stderr
    return finished.json


def until(condition, seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return value


def _main(folder, arguments, env, output):
    from policy_studio.cli import main

    for descriptor in (1, 2):
        os.dup2(os.open(Path(output, str(descriptor)), os.O_WRONLY), descriptor)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # As a shell starts a background job.
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["policy-studio", *arguments]
    main()
