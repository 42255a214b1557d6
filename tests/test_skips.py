import os
import shutil
import subprocess
import sys

import pytest

from support.shared import ROOT


@pytest.mark.parametrize(("ci", "summary"), [("true", "1 failed, 1 error"), ("", "2 skipped")])
def test_a_skip_is_a_failure_only_in_ci(tmp_path, ci, summary):
    shutil.copy(ROOT / "tests" / "conftest.py", tmp_path)
    (tmp_path / "test_one.py").write_text("import pytest\ndef test_it(): pytest.skip('no browser')")
    (tmp_path / "test_whole.py").write_text("import pytest\npytest.importorskip('not_installed')")
    command = [sys.executable, "-m", "pytest", "--continue-on-collection-errors"]
    env = os.environ | {"CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert summary in subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True).stdout
