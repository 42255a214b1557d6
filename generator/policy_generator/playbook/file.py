"""A playbook as a YAML file that people read and correct."""

from typing import Any

import yaml

from policy_generator.base.errors import validated
from policy_generator.base.structured import check_size, load
from policy_generator.playbook.types import Playbook, Row

MAX_PLAYBOOK_MB = 2
NO_WRAPPING = 10**6
ONE_LINE = 70
"""The characters of a list or mapping that is short enough to stand on one line."""


class _Readable(yaml.SafeDumper):
    """Expressions are full of single quotes, which YAML would double if it put them in single quotes."""

    def choose_scalar_style(self) -> str:
        style = super().choose_scalar_style()
        return '"' if style == "'" and "'" in getattr(self.event, "value", "") else style

    def represent_data(self, data: Any) -> yaml.Node:
        node = super().represent_data(data)
        if isinstance(node, yaml.CollectionNode):
            node.flow_style = len(str(data)) <= ONE_LINE
        return node

    def ignore_aliases(self, data: Any) -> bool:
        return True


def parse_playbook(text: str, name: str) -> Playbook:
    check_size(text, name, MAX_PLAYBOOK_MB)
    data = load(text, name)
    for request, body in _part(data, "requests", dict).items():  # So that a message can name the row.
        for number, row in enumerate(_part(body, "rows", list), 1):
            validated(Row, row, f"{name}, request {request}, row {_part(row, 'id', str) or number}")
    return validated(Playbook, data, name)


def playbook_text(playbook: Playbook) -> str:
    data = {"now": playbook.now} | playbook.model_dump(mode="json", exclude_defaults=True)
    return yaml.dump(data, Dumper=_Readable, sort_keys=False, allow_unicode=True, width=NO_WRAPPING)


def _part(data: Any, key: str, kind: type) -> Any:
    return data[key] if isinstance(data, dict) and isinstance(data.get(key), kind) else kind()
