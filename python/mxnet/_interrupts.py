"""Keeps Ctrl-C from cutting a training step in half."""

import functools
import signal
import time
from collections.abc import Callable
from types import FrameType
from typing import Any, ParamSpec, TypeVar

from . import _core

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# After so many seconds another press ends a step, which must be stuck.
_PATIENCE = 5


class _Postponed:
    """Stands in for the handler of SIGINT."""

    handler: Any = None
    pressed_at: float | None = None

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if self.pressed_at is None:
            self.pressed_at = time.monotonic()
        elif time.monotonic() > self.pressed_at + _PATIENCE:
            self.pressed_at = None
            self.handler(number, frame)


def uninterrupted(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Have a Ctrl-C that comes during the function take effect as it returns."""

    @functools.wraps(function)
    def whole(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        postponed = _Postponed()
        postponed.handler = _core.divert_ctrl_c(postponed)
        if postponed.handler is None:
            return function(*args, **kwargs)
        try:
            return function(*args, **kwargs)
        finally:
            _core.restore_ctrl_c(postponed.handler)
            if postponed.pressed_at is not None:
                postponed.handler(signal.SIGINT, None)

    return whole
