import re
from contextlib import closing
from itertools import count

import pytest

from support.browser import App, Visitor, chromium
from support.desk import Desk
from support.project import ModelServer, every_role, write_project

_numbers = count(1)


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, under which no other test could start one."""
    with chromium() as launched:
        yield launched


@pytest.fixture
def server():
    with ModelServer(every_role) as running:
        yield running


@pytest.fixture
def app(tmp_path):
    """Not yet started, so that a test can fill its folder first."""
    made = App(tmp_path)
    yield made
    made.kill()
    print(made.log)
    assert not re.search("Traceback|Uncaught", made.log)


@pytest.fixture
def visit(browser, app):
    """Opens a path as one more person."""
    visitors = []

    def opened(path="/"):
        if not visitors:
            app.start()
        visitors.append(Visitor(browser, app.url))
        visitors[-1].open(path)
        return visitors[-1]

    yield opened
    for visitor in visitors:
        visitor.page.context.close()


@pytest.fixture(scope="session")
def shared_app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    with ModelServer() as unused:
        write_project(folder, unused)
    with App(folder) as running:
        yield running


@pytest.fixture
def desk(browser, shared_app, server):
    """An application of its own in an app that is already running, which saves most of a test's time."""
    seen = len(shared_app.log)
    with closing(Desk(browser, shared_app, server, f"desk-{next(_numbers)}")) as made:
        yield made
    print(log := shared_app.log[seen:])
    assert not re.search("Traceback|Uncaught", log)
