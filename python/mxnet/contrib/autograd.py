"""The first form of ``mx.autograd``, in which one switch means both recording and training."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .. import autograd
from ..autograd import mark_variables
from ..base import _as_list
from ..ndarray import NDArray, zeros_like

__all__ = [
    "NDArray",
    "TrainingStateScope",
    "backward",
    "compute_gradient",
    "grad",
    "grad_and_loss",
    "mark_variables",
    "set_is_training",
    "test_section",
    "train_section",
    "zeros_like",
]


def set_is_training(is_train: bool) -> bool:
    """Set both switches, and return whether it was recording."""
    autograd.set_training(is_train)
    return autograd.set_recording(is_train)


class TrainingStateScope(autograd._RecordingStateScope):
    """Sets both switches for the length of a ``with`` block."""

    def __init__(self, enter_state: bool) -> None:
        super().__init__(enter_state, enter_state)


def train_section() -> TrainingStateScope:
    """Return a ``with`` block that records."""
    return TrainingStateScope(True)


def test_section() -> TrainingStateScope:
    """Return a ``with`` block that predicts."""
    return TrainingStateScope(False)


def backward(outputs: Sequence[NDArray], out_grads: Any = None, retain_graph: bool = False) -> None:
    """Fill the gradient buffers of the variables that ``outputs`` depend on."""
    autograd.backward(outputs, out_grads, retain_graph)


def compute_gradient(outputs: Sequence[NDArray]) -> None:
    """Call ``backward`` with ones."""
    backward(outputs)


def grad_and_loss(func: Callable[..., Any], argnum: Any = None) -> Callable[..., Any]:
    """Return a function giving the gradients for the arguments at ``argnum``, and the result."""

    @functools.wraps(func)
    def differentiated(*args: NDArray) -> tuple[list[NDArray], Any]:
        variables = list(args) if argnum is None else [args[i] for i in _as_list(argnum)]
        gradients = [zeros_like(variable) for variable in variables]
        mark_variables(variables, gradients)
        with train_section():
            result = func(*args)
        backward(result)
        return gradients, result

    return differentiated


def grad(func: Callable[..., Any], argnum: Any = None) -> Callable[..., Any]:
    """Like ``grad_and_loss``, without the result."""
    both = grad_and_loss(func, argnum)
    return functools.wraps(func)(lambda *args: both(*args)[0])
