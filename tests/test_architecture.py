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
SOURCES += [ROOT / "studio/policy_studio" / name for name in ("web.py", "api.py")]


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


@pytest.mark.parametrize("front_end", ["api", "app", "cli", "pytest_plugin"])
def test_a_front_end_never_touches_the_store(front_end):
    def touches(path):
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        reaches = any(isinstance(node, ast.Attribute) and node.attr == "store" for node in nodes)
        return reaches or any(part_of(module) == "store" for module in imports(path))

    own = [path for path in SOURCES if home(path) == front_end]
    assert own and [path.name for path in own if touches(path)] == []


def test_only_generate_knows_of_the_weak_models_word_patterns():
    outside = [path for path in SOURCES if path.parts[len(ROOT.parts) + 2] != "wording"]
    users = {
        path.name for path in outside for m in imports(path) if m.startswith("policy_generator.wording.")
    }
    assert users == {"generate.py"}
