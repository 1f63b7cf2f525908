import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import settings

import mxnet as mx

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def run_source(python, source, *arguments, env=None, timeout=600):
    command = [python, "-c", textwrap.dedent(source), *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=timeout
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


@pytest.fixture(params=[mx.cpu()], ids=str)
def ctx(request):
    """Each device that the operators run on."""
    return request.param


@pytest.fixture(scope="session")
def shared():
    """The folder of real checkpoints and other material that is kept beside the repository."""
    folder = Path(__file__).resolve().parents[3] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def reference():
    """Runs Python source where `import mxnet` is Apache's 1.9.1 wheel, and returns its output."""
    python = os.environ.get("MXRT_REFERENCE_PYTHON")
    if not python:
        pytest.skip("MXRT_REFERENCE_PYTHON does not name an interpreter with MXNet 1.9.1")
    return lambda source, *arguments: run_source(python, source, *arguments, env={"PYTHONPATH": ""})


@pytest.fixture(scope="session")
def fresh_process():
    """Runs Python source in a new interpreter, and returns its output."""
    return lambda source, *arguments, **env: run_source(
        sys.executable, source, *arguments, env=env, timeout=120
    )
