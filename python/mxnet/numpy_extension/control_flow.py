"""The loops and the branch of ``mx.nd.contrib``, for arrays of ``mx.np``."""

from collections.abc import Callable
from typing import Any

from .._docstrings import explain_functions
from .._tracing import refuse
from ..base import _as_list
from ..ndarray import control_flow
from ..ndarray import control_flow as _classic
from ..util import np_shape

__all__ = ["cond", "foreach", "while_loop"]

_REASON = "it uses npx.{}. To have that in a graph, call F.contrib.{} in a hybrid_forward."


def _eagerly(name: str, *args: Any) -> Any:
    refuse(_REASON.format(name, name))
    with np_shape():
        return getattr(control_flow, name)(*args)


def foreach(body: Callable[..., Any], data: Any, init_states: Any) -> Any:
    """Call ``outputs, states = body(slices, states)`` along the first axis. Stack the outputs."""
    return _eagerly("foreach", body, data, init_states)


def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: int | None = None,
) -> Any:
    """Call ``outputs, loop_vars = func(*loop_vars)`` for as long as ``cond(*loop_vars)`` holds."""
    return _eagerly("while_loop", cond, func, loop_vars, max_iterations)


def cond(
    pred: Callable[..., Any],
    then_func: Callable[..., Any],
    else_func: Callable[..., Any],
    inputs: Any,
    name: str = "cond",
) -> Any:
    """Return ``then_func(*inputs)`` if ``pred(*inputs)`` holds, and otherwise the other.

    Args:
        pred: A function of the inputs that returns one element.
        then_func, else_func: Functions of the inputs.
        inputs: The list of arrays that all three take.
        name: The name of the node in a graph.
    """
    refuse(_REASON.format("cond", "cond"))
    arguments = _as_list(inputs)
    return (then_func if pred(*arguments) else else_func)(*arguments)


explain_functions(globals(), _classic)
