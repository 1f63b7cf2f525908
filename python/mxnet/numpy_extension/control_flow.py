"""The loops and the branch of ``mx.nd.contrib``, for arrays of ``mx.np``."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .._docstrings import explain_functions
from .._nesting import leaves, nested_like
from .._tracing import state
from ..base import _as_list
from ..ndarray import control_flow
from ..symbol import Symbol
from ..symbol import control_flow as in_graphs
from ..util import np_shape

__all__ = ["cond", "foreach", "while_loop"]


def _as_arrays(nested: Any) -> Any:
    return nested_like(nested, (x.as_np_ndarray() for x in leaves(nested, Symbol, "the results")))


def _traced(function: Callable[..., Any], outer: Any, sliced: Any = ()) -> Callable[..., Any]:
    """Have the arguments of a body pass for arrays: slices of ``sliced``, and then ``outer``."""
    trace = state.forward
    types = [(trace.shape_of(x)[1:], x.dtype) for x in leaves(sliced, Symbol, "data")]
    types += [(trace.shape_of(x), x.dtype) for x in leaves(outer, Symbol, "the states")]

    def body(*args: Any) -> Any:
        for variable, own in zip(leaves(args, Symbol, "the arguments"), types, strict=True):
            trace.declare(variable.name, own)
        with trace.subgraph():
            return function(*_as_arrays(args))

    return body


def foreach(body: Callable[..., Any], data: Any, init_states: Any) -> Any:
    """Call ``outputs, states = body(slices, states)`` along the first axis. Stack the outputs."""
    if state.forward is not None:
        return _as_arrays(in_graphs.foreach(_traced(body, init_states, data), data, init_states))
    with np_shape():
        return control_flow.foreach(body, data, init_states)


def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: int | None = None,
) -> Any:
    """Call ``outputs, loop_vars = func(*loop_vars)`` for as long as ``cond(*loop_vars)`` holds."""
    if state.forward is not None:
        test, step = (_traced(function, loop_vars) for function in (cond, func))
        return _as_arrays(in_graphs.while_loop(test, step, loop_vars, max_iterations))
    with np_shape():
        return control_flow.while_loop(cond, func, loop_vars, max_iterations)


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
    arguments = _as_list(inputs)
    if state.forward is not None:
        branches = (partial(function, *arguments) for function in (then_func, else_func))
        test = pred(*arguments)
        with state.forward.subgraph():
            return _as_arrays(in_graphs.cond(test, next(branches), next(branches), name))
    return (then_func if pred(*arguments) else else_func)(*arguments)


explain_functions(globals(), control_flow)
