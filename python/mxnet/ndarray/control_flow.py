"""Loops and branches on arrays. ``mx.sym.contrib`` has the same for graphs.

Args:
    body: A function from (slices, states) to (outputs, new states).
    data: The sequences to step along.
    init_states: The first states.
    cond: A function of the loop variables that returns one element.
    func: A function from the loop variables to (outputs, new loop variables).
    loop_vars: Their first values.
    max_iterations: The most steps to take. It is required.
    pred: An array of one element.
    then_func, else_func: Functions without arguments.
"""

from collections.abc import Callable
from typing import Any

from .._docstrings import explain_functions
from .._nesting import leaves, nested_like, step_results
from ..base import CheckError, _as_list
from . import op
from .creation import zeros
from .ndarray import NDArray

__all__ = ["cond", "foreach", "while_loop"]


def _stacked(steps: list[Any]) -> list[NDArray]:
    rows = [leaves(step, NDArray, "the outputs") for step in steps]
    return [op.stack(*column) for column in zip(*rows, strict=True)]


def foreach(body: Callable[[Any, Any], Any], data: Any, init_states: Any) -> tuple[Any, Any]:
    """Call ``outputs, states = body(slices, states)`` for each place on the first axis of ``data``.

    Return the stacked outputs and the last states. Any of these may be nested lists of arrays.
    """
    sequences = leaves(data, NDArray, "data")
    leaves(init_states, NDArray, "init_states")
    if len({len(sequence) for sequence in sequences}) != 1 or not len(sequences[0]):
        raise CheckError("all data must have one length, and that at least 1")
    # One split, since the gradient of each separate slice would be as large as the whole.
    pieces = [_as_list(op.split(x, len(x), axis=0, squeeze_axis=True)) for x in sequences]
    states, steps = init_states, []
    for slices in zip(*pieces, strict=True):
        outputs, states = step_results(body(nested_like(data, slices), states))
        steps.append(outputs)
    return nested_like(steps[0], _stacked(steps)), states


def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: int | None = None,
) -> tuple[Any, Any]:
    """Call ``outputs, loop_vars = func(*loop_vars)`` for as long as ``cond(*loop_vars)`` holds.

    Return the outputs, stacked and padded with zeros to ``max_iterations``, and the last
    ``loop_vars``. If no step is taken, the outputs are an empty list.
    """
    if max_iterations is None:
        raise CheckError("while_loop needs max_iterations")
    most = int(max_iterations.asscalar() if isinstance(max_iterations, NDArray) else max_iterations)
    count = len(leaves(loop_vars, NDArray, "loop_vars"))
    if not count:
        raise CheckError("loop_vars must hold at least one array")
    steps: list[Any] = []
    while len(steps) < most and cond(*_as_list(loop_vars)):
        outputs, states = step_results(func(*_as_list(loop_vars)))
        following = leaves(states, NDArray, "the new loop_vars")
        if len(following) != count:
            raise CheckError(f"func takes {count} loop_vars, but returns {len(following)}")
        loop_vars = nested_like(loop_vars, following)
        steps.append(outputs)
    if not steps:
        return [], loop_vars
    results = _stacked(steps)
    if missing := most - len(steps):
        results = [
            op.concat(x, zeros((missing, *x.shape[1:]), x.context, x.dtype), dim=0) for x in results
        ]
    return nested_like(steps[0], results), loop_vars


def cond(pred: Any, then_func: Callable[[], Any], else_func: Callable[[], Any]) -> Any:
    """Return what ``then_func`` gives if ``pred``, one element, is not zero; else the other."""
    return then_func() if pred else else_func()


explain_functions(globals())
