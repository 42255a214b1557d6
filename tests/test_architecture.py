import ast

import pytest

from support.shared import ROOT

LAYERS = [
    {"policy_generator"},
    {"results", "web"},
    {"runner", "judge", "evidence", "logs", "store", "providers"},
    {"workflows"},
    {"api"},
    {"app", "pytest_plugin"},
    {"cli"},
]
RANK = {part: rank for rank, layer in enumerate(LAYERS) for part in layer}
SOURCES = sorted([*ROOT.glob("generator/**/*.py"), *ROOT.glob("studio/policy_studio/*/**/*.py")])
SOURCES += [ROOT / "studio/policy_studio/web.py"]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import, which would escape this test"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def part_of(module):
    package, *rest = module.split(".")
    return rest[0] if package == "policy_studio" and rest else package


def home(path):
    return part_of(".".join(path.relative_to(ROOT).with_suffix("").parts[1:]))


def test_imports_point_one_way():
    upward = [
        f"{path.relative_to(ROOT)} imports {module}"
        for path in SOURCES
        for module in imports(path)
        if part_of(module) != home(path) and RANK.get(part_of(module), -1) >= RANK[home(path)]
    ]
    assert len(SOURCES) > 50
    assert upward == []


@pytest.mark.parametrize(
    ("libraries", "allowed"),
    [
        ({"sqlmodel", "sqlalchemy", "alembic", "sqlite3"}, {"store"}),
        ({"httpx"}, {"web", "providers", "runner"}),
        ({"langgraph"}, {"runner"}),
        ({"streamlit"}, {"app"}),
    ],
)
def test_each_library_stays_in_its_part(libraries, allowed):
    users = {home(path) for path in SOURCES if libraries & {m.split(".")[0] for m in imports(path)}}
    assert users and users <= allowed
