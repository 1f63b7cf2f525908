"""The pytest plugin of tools/upstream: what tests of 2021 expect of nose and NumPy, and a count."""

import builtins
import collections
import functools
import importlib.util
import socket
import sys
import unittest
from types import ModuleType
from typing import Any

import numpy as np
import pytest

import mxnet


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


def pytest_terminal_summary(terminalreporter: Any) -> None:
    counts: collections.Counter[tuple[bool, str]] = collections.Counter(
        (report.nodeid.startswith("test_numpy_"), outcome)
        for outcome in ("passed", "failed", "error")
        for report in terminalreporter.stats.get(outcome, ())
    )
    for is_numpy, title in (False, "classic"), (True, "test_numpy_*"):
        total = sum(count for (group, _), count in counts.items() if group == is_numpy)
        terminalreporter.write_line(f"{title}: {counts[is_numpy, 'passed']} of {total} pass")
