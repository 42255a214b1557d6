"""A playbook as a YAML file that people read and correct."""

from typing import Any

import yaml

from policy_generator.base.errors import validated
from policy_generator.base.structured import check_size, load
from policy_generator.playbook.types import Playbook, Row

MAX_PLAYBOOK_MB = 2


def parse_playbook(text: str, name: str) -> Playbook:
    check_size(text, name, MAX_PLAYBOOK_MB)
    data = load(text, name)
    for request, body in _part(data, "requests", dict).items():  # So that a message can name the row.
        for number, row in enumerate(_part(body, "rows", list), 1):
            validated(Row, row, f"{name}, request {request}, row {_part(row, 'id', str) or number}")
    return validated(Playbook, data, name)


def playbook_text(playbook: Playbook) -> str:
    data = {"now": playbook.now} | playbook.model_dump(mode="json", exclude_defaults=True)
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=110, default_flow_style=None)


def _part(data: Any, key: str, kind: type) -> Any:
    return data[key] if isinstance(data, dict) and isinstance(data.get(key), kind) else kind()
