from contextlib import closing

import pytest

from policy_studio.store.database import parse_url
from policy_studio.store.store import Store
from support.postgres import postgres


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    text = "sqlite:///studio.db" if request.param == "sqlite" else postgres().new_database()
    return parse_url(text, tmp_path)


@pytest.fixture
def store(url, tmp_path):
    with closing(Store(url, tmp_path / "backups")) as opened:
        yield opened
