"""The pytest plugin of tools/upstream: what tests of 2021 expect of nose and NumPy, and a count."""

import builtins
import functools
import importlib.util
import json
import socket
import sys
import unittest
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pytest

import mxnet

# What the run on mxrt leaves for the one on the wheel.
OUTCOMES = Path("outcomes.json")


def _restore_numpy_names() -> None:
    former = {name: getattr(builtins, name) for name in ("bool", "float", "int", "object")}
    former |= {"Inf": np.inf, "PINF": np.inf, "NINF": -np.inf, "PZERO": 0.0, "NZERO": -0.0}
    former |= {"NaN": np.nan, "alltrue": np.all, "float_": np.float64, "product": np.prod}
    vars(np).update(former | vars(np))


def _imitate_nose() -> None:
    def raises(*kinds: type[Exception]) -> Any:
        def run(test: Any) -> None:
            with pytest.raises(kinds):
                test()

        return lambda test: functools.wraps(test)(lambda: run(test))

    nose, tools, case = ModuleType("nose"), ModuleType("nose.tools"), unittest.TestCase()
    for check in ("Equal", "False", "Raises", "True"):
        setattr(tools, f"assert_{check.lower()}", getattr(case, f"assert{check}"))
    vars(tools).update(eq_=case.assertEqual, ok_=case.assertTrue)
    vars(tools).update(raises=raises, make_decorator=functools.wraps)
    vars(nose)["tools"] = tools
    sys.modules.update({module.__name__: module for module in (nose, tools)})


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--on-wheel", action="store_true", help="run only what has failed on mxrt")


def pytest_configure() -> None:
    _restore_numpy_names()
    _imitate_nose()
    # Results are judged by their own helpers, and not by ours.
    spec: Any = importlib.util.spec_from_file_location("mxnet.test_utils", "../../test_utils.py")
    theirs = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(theirs)
    vars(mxnet)["test_utils"] = sys.modules["mxnet.test_utils"] = theirs


@pytest.fixture(autouse=True)
def without_downloads(monkeypatch: pytest.MonkeyPatch) -> None:
    look_up = socket.getaddrinfo

    def local(host: Any, *args: Any, **kwargs: Any) -> Any:
        if host and host not in ("localhost", "127.0.0.1"):
            pytest.skip("it downloads")
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", local)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.getoption("on_wheel"):
        failed = json.loads(OUTCOMES.read_text())["failed"]
        items[:] = [item for item in items if item.nodeid in failed]


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.name == "test_large_tensor_disabled_err_msg" and not item.config.getoption("on_wheel"):
        pytest.fail("not run: mxrt would allocate the 34 GB that the test expects to be refused")


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    def tests(*outcomes: str) -> set[str]:
        return {each.nodeid for name in outcomes for each in terminalreporter.stats.get(name, ())}

    failed = tests("failed", "error")
    passed = tests("passed") - failed
    if not config.getoption("on_wheel"):
        OUTCOMES.write_text(json.dumps({"passed": list(passed), "failed": list(failed)}))
        return
    ours = json.loads(OUTCOMES.read_text())
    terminalreporter.section("Failed on mxrt, and passed on the wheel")
    for name in sorted(passed):
        terminalreporter.write_line(name)
    for is_numpy, title in (False, "classic"), (True, "test_numpy_*"), (None, "all"):
        right, wrong = (
            sum(is_numpy in (None, name.startswith("test_numpy_")) for name in names)
            for names in (ours["passed"], passed)
        )
        if total := right + wrong:
            terminalreporter.write_line(f"{title}: {right} of {total} pass, {right / total:.1%}")
