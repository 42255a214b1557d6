"""A playbook as a YAML file that people read and correct."""

import yaml

from policy_generator.base.errors import validated
from policy_generator.base.structured import check_size, load
from policy_generator.playbook.types import Playbook

MAX_PLAYBOOK_MB = 2


def parse_playbook(text: str, name: str) -> Playbook:
    check_size(text, name, MAX_PLAYBOOK_MB)
    return validated(Playbook, load(text, name), name)


def playbook_text(playbook: Playbook) -> str:
    data = {"now": playbook.now} | playbook.model_dump(mode="json", exclude_defaults=True)
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=110, default_flow_style=None)
