"""One application in a running app, with results that a test dictates."""

from datetime import UTC, datetime

from policy_studio.results.runs import Stamp
from policy_studio.workflows.project.studio import Studio
from support.browser import Visitor
from support.cli import cli_json
from support.evidence import stored_run, stored_set
from support.project import AGENT, write_project

TRUSTING = "require_validated_evaluators: false\n"


class Desk:
    def __init__(self, browser, app, server, name):
        self._browser, self._url, self._visitors = browser, app.url, []
        self.folder, self.server, self.name = app.folder, server, name
        (self.folder / "release.yaml").unlink(missing_ok=True)
        self.configure()
        self.studio = Studio.open(self.folder)

    def configure(self, agent=AGENT, system=None, **settings):
        write_project(
            self.folder, self.server, agent, system={"name": self.name} | (system or {}), **settings
        )

    def release(self, text):
        (self.folder / "release.yaml").write_text(text)

    def set(self, size=30, **fields):
        return stored_set(self.studio, size, application=self.name, **fields)

    def run(self, on, marks, version="v1", **fields):
        now = datetime.now(UTC)
        return stored_run(
            self.studio, on, marks, application=self.name, created_at=now, agent=Stamp(name=version), **fields
        )

    def cli(self, *arguments, code=0):
        return cli_json(self.folder, *arguments, code=code)

    def visit(self, path="/", **options):
        """As one more person."""
        self._visitors.append(Visitor(self._browser, self._url, **options))
        self._visitors[-1].open(path)
        return self._visitors[-1]

    def close(self):
        for visitor in self._visitors:
            print(visitor.page.url, visitor.page.inner_text("body")[:3000])  # Shown if the test failed.
            visitor.page.context.close()
        self.studio.store.close()
