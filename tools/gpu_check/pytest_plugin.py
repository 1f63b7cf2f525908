"""Makes pytest fit for a real GPU, under xdist."""

import os
import zlib

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--one-in", type=int, default=1, help="run only a sample of the tests")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    step = config.getoption("--one-in")
    items[:] = [item for item in items if zlib.crc32(item.nodeid.encode()) % step == 0]


@pytest.hookimpl(trylast=True)
def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """After an illegal access every later CUDA call of a process fails, so have it replaced."""
    if report.failed and "PYTEST_XDIST_WORKER" in os.environ:
        import mxnet as mx

        try:
            mx.nd.ones(1, mx.gpu()).asnumpy()
        except mx.MXNetError:
            os._exit(1)
