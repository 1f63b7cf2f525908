"""What --strict-skips makes of each way to skip."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CONFTEST = """
from skips import StrictSkips
def pytest_configure(config): config.pluginmanager.register(StrictSkips())
"""


@pytest.mark.parametrize(
    ("source", "summary"),
    [
        ("def test_it(): pytest.importorskip('no_such_package')", "1 failed"),
        ("pytest.importorskip('no_such_package')", "1 error"),
        ("@pytest.mark.skipif(True, reason='no tool')\ndef test_it(): pass", "1 error"),
        ("def test_it(): pytest.skip('../shared is absent')", "1 skipped"),
        ("def test_it(): pytest.xfail('known')", "1 xfailed"),
    ],
)
def test_only_a_listed_reason_may_skip(source, summary, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "skips.py", tmp_path)
    (tmp_path / "conftest.py").write_text(CONFTEST)
    (tmp_path / "test_it.py").write_text(f"import pytest\n{source}\n")
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1].startswith(summary), done.stdout
    assert (done.returncode == 0) == (summary in ("1 skipped", "1 xfailed"))
