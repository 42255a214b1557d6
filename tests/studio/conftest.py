import pytest

from policy_studio.workflows.project.studio import Studio


@pytest.fixture
def studio(tmp_path):
    (tmp_path / "studio.yaml").write_text("system: {name: desk}\n")
    opened = Studio.open(tmp_path / "studio.yaml")
    yield opened
    opened.store.close()
