import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from mxnet.gluon import nn

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture(scope="session")
def build():
    if not (ROOT / "build/tests/c_api/c_api_tests").exists():
        pytest.skip("the tests of the C ABI are not built")
    return ROOT / "build"


@pytest.fixture(scope="session")
def run():
    """Runs a command that must succeed, and returns its output."""

    def run(*command, **options):
        if command[0] == "cmake":
            command = (Path(sys.executable).with_name("cmake"), *command[1:])
        done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    return run


@pytest.fixture(scope="session")
def old_package(reference):
    """The folder of Apache's 1.9.1 wheel, with its library and headers."""
    return Path(reference("import mxnet; print(mxnet.__path__[0])").strip())


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """The symbol, the weights and an input of shape (1, 1, 6, 6), and what Python predicts."""
    folder = tmp_path_factory.mktemp("checkpoint")
    net = nn.HybridSequential()
    net.add(nn.Conv2D(4, 3), nn.BatchNorm(), nn.Activation("relu"), nn.Dropout(0.5), nn.Dense(3))
    net.initialize(mx.init.Normal(0.5))
    net.hybridize()
    x = np.random.default_rng(0).normal(size=(1, 1, 6, 6)).astype("float32")
    x.tofile(folder / "input")
    expected = net(mx.nd.array(x)).asnumpy().ravel()
    net.export(str(folder / "net"))
    return [folder / name for name in ("net-symbol.json", "net-0000.params", "input")], expected
