"""`pytest --policy-set SET`: a test for each scenario. Without the option, nothing else is imported."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("policy-studio")
    group.addoption(
        "--policy-set",
        action="append",
        default=[],
        metavar="SET",
        help="Play this set as tests: an exported folder, a file of scenarios, or an id. Repeatable.",
    )
    group.addoption("--policy-version", metavar="NAME", help="The version of the agent to play it against.")
    group.addoption("--policy-config", metavar="FILE", help="The studio.yaml, if it is not in this folder.")
    group.addoption("--policy-concurrency", type=int, metavar="N", help="Conversations at once.")
    group.addoption("--policy-max-cost", type=float, metavar="AMOUNT", help="A cost cap for each set.")


@pytest.hookimpl(tryfirst=True)  # Before -k and --deselect choose among the tests.
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    for name in dict.fromkeys(session.config.getoption("--policy-set")):
        from policy_studio.pytest_plugin.scenarios import SetTests

        items.extend(session.genitems(SetTests.from_parent(session, name=name, nodeid=name)))
