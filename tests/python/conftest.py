import ctypes
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

# NumPy's own threads spin on the other workers' cores. Our OpenBLAS is left as users have it.
with patch.dict(os.environ, OPENBLAS_NUM_THREADS="1"):
    import numpy  # noqa: F401

import pytest
from hypothesis import settings
from side_by_side import PRELUDE, REPORT
from skips import StrictSkips

import mxnet as mx

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

STAND_INS = Path(__file__).resolve().parents[2] / "build/tests/cuda_driver"
REAL_GPU = os.environ.get("MXRT_TEST_GPU") == "real"
# The simulated GPUs run their threads in opposite orders, and on the second the libraries' first
# choices fail.
GPUS = [mx.gpu(0)] if REAL_GPU else [mx.gpu(0), mx.gpu(1)]

os.environ["MXNET_CUDA_ALLOW_TENSOR_CORE"] = "0"
if not REAL_GPU:
    os.environ["MXRT_CUDA_PATH"] = str(STAND_INS / "cuda13")


def pytest_addoption(parser):
    parser.addoption(
        "--strict-skips", action="store_true", help="fail a skipped test, unless skips.py allows it"
    )


def pytest_configure(config):
    if config.getoption("--strict-skips"):
        config.pluginmanager.register(StrictSkips())


def run_source(python, source, *arguments, env=None, timeout=600):
    command = [python, "-c", textwrap.dedent(source), *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=timeout
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


@pytest.fixture(scope="session", autouse=True)
def empty_kernel_cache(tmp_path_factory):
    os.environ["MXRT_KERNEL_CACHE"] = str(tmp_path_factory.mktemp("kernels"))


@pytest.fixture(scope="session")
def stand_ins():
    """The folders `cuda13` and `cuda12`, each with a whole set of stand-ins for NVIDIA's libraries.

    tests/cuda_driver/settings.h lists the variables that steer them.
    """
    if REAL_GPU:
        pytest.skip("the tests are running on a real GPU")
    if not (STAND_INS / "cuda13/libcuda.so.1").exists():
        pytest.skip("the stand-ins for NVIDIA's libraries are not built")
    return SimpleNamespace(**{name: STAND_INS / name for name in ["cuda13", "cuda12", "planning"]})


@pytest.fixture(scope="session")
def real_libraries(stand_ins, tmp_path_factory):
    """Gives a real cuDNN's folder, one with only the NVRTC that goes with it, and their stand-ins.

    "pinned" is the set of the `test` group. tools/test installs "newest" and "oldest".
    """

    def real_libraries(age):
        wheels = STAND_INS.parents[2] / ".venv-nvidia" / age / "nvidia"
        if age == "pinned":
            wheels = Path(pytest.importorskip("nvidia.cudnn").__path__[0]).parent
        if not wheels.exists():
            pytest.skip(f"tools/test has not installed NVIDIA's {age} libraries")
        nvrtc = tmp_path_factory.mktemp("nvrtc")
        for library in wheels.glob("*/lib/libnvrtc*"):
            (nvrtc / library.name).symlink_to(library)
        others = stand_ins.cuda12 if age == "oldest" else stand_ins.cuda13
        return SimpleNamespace(cudnn=wheels / "cudnn/lib", nvrtc=nvrtc, others=others)

    return real_libraries


@pytest.fixture(scope="session")
def counter(stand_ins):
    """Reads one of this process's counts in tests/cuda_driver/machine/counters.cc."""
    read = ctypes.CDLL(stand_ins.cuda13 / "libcuda.so.1").mxrt_test_counter
    read.restype = ctypes.c_int64

    def count(name):
        value = read(name.encode())
        assert value >= 0, f"there is no counter named {name}"
        return value

    return count


def watched(request):
    if REAL_GPU or request.param == mx.cpu():
        yield request.param
        return
    count = request.getfixturevalue("counter")
    before = count("misuses")
    yield request.param
    assert count("misuses") == before, "a stand-in was misused, and says how on stderr"


@pytest.fixture(params=[mx.cpu(), *GPUS], ids=str)
def ctx(request):
    """Each device that the operators run on."""
    yield from watched(request)


@pytest.fixture(params=GPUS, ids=str)
def gpu(request):
    yield from watched(request)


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
def reference2():
    """Like `reference`, for PyPI's mxnet==2.0.0b1."""
    python = os.environ.get("MXRT_REFERENCE2_PYTHON")
    if not python:
        pytest.skip("MXRT_REFERENCE2_PYTHON does not name an interpreter with MXNet 2.0.0b1")
    return lambda source, *arguments: run_source(python, source, *arguments, env={"PYTHONPATH": ""})


@pytest.fixture
def both(reference, fresh_process):
    """Runs source as side_by_side.py describes, and returns our results and the wheel's."""
    return lambda source, *arguments: [
        json.loads(run(PRELUDE + source + REPORT, *arguments).splitlines()[-1])
        for run in (fresh_process, reference)
    ]


@pytest.fixture(scope="session")
def fresh_process():
    """Runs Python source in a new interpreter, and returns its output."""
    return lambda source, *arguments, **env: run_source(
        sys.executable, source, *arguments, env=env, timeout=120
    )
