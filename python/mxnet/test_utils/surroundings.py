"""The device, the environment and the control flow around a test."""

import contextlib
import functools
import os
import platform
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..context import Context, current_context, num_gpus
from ..ndarray import waitall

__all__ = [
    "assert_exception",
    "default_context",
    "default_dtype",
    "discard_stderr",
    "environment",
    "get_im2rec_path",
    "has_tvm_ops",
    "is_aarch64_run",
    "is_cd_run",
    "is_op_runnable",
    "list_gpus",
    "retry",
    "set_default_context",
]


def default_context() -> Context:
    """Return the context that tests run on."""
    return current_context()


def set_default_context(ctx: Context) -> None:
    """Make a context this thread's default.

    Args:
        ctx: The device.
    """
    Context._default_ctx.value = ctx


def default_dtype() -> type:
    """Return float32."""
    return np.float32


def list_gpus() -> range:
    """Return the numbers of the usable GPUs."""
    return range(num_gpus())


def assert_exception(f: Callable[..., Any], exception_type: Any, *args: Any, **kwargs: Any) -> None:
    """Check that a call raises this kind of exception.

    Args:
        f: The function to call.
        exception_type: That class.
        *args: For ``f``.
        **kwargs: For ``f``.
    """
    try:
        f(*args, **kwargs)
    except exception_type:
        return
    raise AssertionError(f"{f} did not raise {exception_type}")


def retry(n: int) -> Callable[[Any], Any]:
    """Decorate a test that involves chance, so that it fails only if ``n`` runs do.

    Args:
        n: The number of runs.
    """
    if n < 1:
        raise AssertionError(f"retry: n must be at least 1, not {n}")

    def decorate(test: Any) -> Any:
        @functools.wraps(test)
        def retrying(*args: Any, **kwargs: Any) -> Any:
            for _ in range(n - 1):
                with contextlib.suppress(AssertionError):
                    return test(*args, **kwargs)
                waitall()
            return test(*args, **kwargs)

        return retrying

    return decorate


@contextlib.contextmanager
def discard_stderr() -> Iterator[None]:
    """Drop what Python and the library write to the standard error inside a ``with`` block."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as sink, contextlib.redirect_stderr(sink):
            os.dup2(sink.fileno(), 2)
            yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


@contextlib.contextmanager
def environment(*args: Any) -> Iterator[None]:
    """Set variables inside a ``with`` block: a name and a value, or a dict. None unsets one.

    Args:
        *args: The name and the value, or the dict.
    """

    def assign(values: dict[str, str | None]) -> None:
        for name, value in values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    wanted = args[0] if len(args) == 1 else {args[0]: args[1]} if len(args) == 2 else None
    if not isinstance(wanted, dict):
        raise AssertionError("environment takes a name and a value, or a dict")
    before = {name: os.environ.get(name) for name in wanted}
    waitall()
    try:
        assign(wanted)
        yield
    finally:
        assign(before)


def get_im2rec_path(home_env: str = "MXNET_HOME") -> str:
    """Find tools/im2rec.py in the folder that a variable names, or in the checkout.

    Args:
        home_env: The name of the variable.
    """
    for root in (os.environ.get(home_env), Path(__file__).resolve().parents[3]):
        if root and (path := Path(root, "tools/im2rec.py")).is_file():
            return str(path)
    raise OSError(f"tools/im2rec.py is not in the folder that {home_env} names")


def is_cd_run() -> bool:
    """Return whether the variable CD_JOB is 1."""
    return os.environ.get("CD_JOB") == "1"


def is_aarch64_run() -> bool:
    """Return whether the processor is a 64-bit Arm."""
    return platform.machine() == "aarch64"


def has_tvm_ops() -> bool:
    """Return False: there are no TVM operators."""
    return False


def is_op_runnable() -> bool:
    """Return True: every operator runs on every device."""
    return True
