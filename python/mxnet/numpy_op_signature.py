"""Finds the function of ``mx.np`` for an operator."""

from typing import Any

from . import numpy


def _get_builtin_op(op_name: str) -> Any:
    return getattr(numpy, op_name.removeprefix("_np_"), None)
