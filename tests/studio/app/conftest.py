import re

import pytest

from support.browser import App, Visitor, chromium
from support.project import ModelServer, every_role


@pytest.fixture(scope="module")
def browser():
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
