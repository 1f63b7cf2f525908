"""The update operators of ``mx.nd.contrib`` whose arguments Python has to arrange.

Args:
    weight, weights: What is to be updated.
    grad, grads: The gradients.
    mean, var: The running means of the gradient and of its square, updated in place.
    weight32, weights32: The float32 copies, updated in place.
    rescale_grad: A factor on the gradients: a number, or an array of one element.
    lr, lrs: The learning rates.
    wd, wds: The weight decays.
    eta, etas: Factors on the whole step.
    beta1, beta2: The share of the past in ``mean`` and in ``var``.
    epsilon: Keeps the divisor above zero.
    clip_gradient: A limit on each element of a gradient, unless it is negative.
    step_count: The number of each weight's step, from 1.
    size, num_tensors: The number of weights. By default it is counted.
    out: Where the new weights go.
    name: Accepted, and ignored.
    **kwargs: The operator's other attributes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._docstrings import explain_functions
from . import _internal
from .creation import full
from .ndarray import NDArray

__all__ = [
    "adamw_update",
    "mp_adamw_update",
    "multi_adamw_update",
    "multi_lamb_update",
    "multi_mp_adamw_update",
    "multi_mp_lamb_update",
]

Arrays = Sequence[NDArray]
Numbers = Sequence[float]


def _scale(rescale_grad: float | NDArray, weight: NDArray) -> NDArray:
    if isinstance(rescale_grad, NDArray):
        return rescale_grad.as_in_context(weight.context)
    return full((1,), rescale_grad, weight.context)


def _interleaved(*columns: Arrays) -> list[NDArray]:
    if len(lengths := {len(column) for column in columns}) > 1:
        raise ValueError(f"the lists of weights, gradients and states differ in length: {lengths}")
    return [array for row in zip(*columns, strict=True) for array in row]


def adamw_update(
    weight: NDArray,
    grad: NDArray,
    mean: NDArray,
    var: NDArray,
    rescale_grad: float | NDArray,
    lr: float,
    eta: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0,
    clip_gradient: float = -1,
    out: NDArray | Sequence[NDArray] | None = None,
    name: Any = None,
    **kwargs: Any,
) -> NDArray:
    """Return ``weight - eta * (lr * mean / (sqrt(var) + epsilon) + wd * weight)``.

    ``mean`` and ``var`` first take in the gradient, in place. If ``rescale_grad`` is zero or not
    finite, the step is left out.
    """
    arrays = weight, grad, mean, var, _scale(rescale_grad, weight)
    settings = lr, beta1, beta2, epsilon, wd, eta, clip_gradient
    return _internal._adamw_update(*arrays, *settings, out=out, **kwargs)


def mp_adamw_update(
    weight: NDArray,
    grad: NDArray,
    mean: NDArray,
    var: NDArray,
    weight32: NDArray,
    rescale_grad: float | NDArray,
    lr: float,
    eta: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0,
    clip_gradient: float = -1,
    out: NDArray | Sequence[NDArray] | None = None,
    name: Any = None,
    **kwargs: Any,
) -> NDArray:
    """``adamw_update`` on ``weight32``, a float32 copy of the weight."""
    arrays = weight, grad, mean, var, weight32, _scale(rescale_grad, weight)
    settings = lr, beta1, beta2, epsilon, wd, eta, clip_gradient
    return _internal._mp_adamw_update(*arrays, *settings, out=out, **kwargs)


def multi_adamw_update(
    weights: Arrays,
    grads: Arrays,
    mean: Arrays,
    var: Arrays,
    rescale_grad: float | NDArray,
    lrs: Numbers,
    wds: Numbers,
    etas: Numbers,
    out: NDArray | Sequence[NDArray] | None = None,
    name: Any = None,
    size: int = 0,
    **kwargs: Any,
) -> Any:
    """``adamw_update`` for lists of arrays, in one operation."""
    arrays = *_interleaved(weights, grads, mean, var), _scale(rescale_grad, weights[0])
    kwargs |= {"lrs": lrs, "wds": wds, "etas": etas, "num_weights": size or len(weights)}
    return _internal._multi_adamw_update(*arrays, out=out, **kwargs)


def multi_mp_adamw_update(
    weights: Arrays,
    grads: Arrays,
    mean: Arrays,
    var: Arrays,
    weights32: Arrays,
    rescale_grad: float | NDArray,
    lrs: Numbers,
    wds: Numbers,
    etas: Numbers,
    out: NDArray | Sequence[NDArray] | None = None,
    name: Any = None,
    size: int = 0,
    **kwargs: Any,
) -> Any:
    """``mp_adamw_update`` for lists of arrays, in one operation."""
    arrays = *_interleaved(weights, grads, mean, var, weights32), _scale(rescale_grad, weights[0])
    kwargs |= {"lrs": lrs, "wds": wds, "etas": etas, "num_weights": size or len(weights)}
    return _internal._multi_mp_adamw_update(*arrays, out=out, **kwargs)


def multi_lamb_update(
    weights: Arrays,
    grads: Arrays,
    mean: Arrays,
    var: Arrays,
    step_count: Sequence[int],
    lrs: Numbers,
    wds: Numbers,
    out: NDArray | Sequence[NDArray] | None = None,
    num_tensors: int = 0,
    **kwargs: Any,
) -> Any:
    """A step of LAMB for lists of arrays. ``step_count`` numbers each weight's step from 1."""
    kwargs |= {"step_count": step_count, "num_tensors": num_tensors or len(weights)}
    arrays = _interleaved(weights, grads, mean, var)
    return _internal._multi_lamb_update(*arrays, learning_rates=lrs, wds=wds, out=out, **kwargs)


def multi_mp_lamb_update(
    weights: Arrays,
    grads: Arrays,
    mean: Arrays,
    var: Arrays,
    weights32: Arrays,
    step_count: Sequence[int],
    lrs: Numbers,
    wds: Numbers,
    out: NDArray | Sequence[NDArray] | None = None,
    num_tensors: int = 0,
    **kwargs: Any,
) -> Any:
    """``multi_lamb_update`` on ``weights32``, float32 copies of the weights."""
    kwargs |= {"step_count": step_count, "num_tensors": num_tensors or len(weights)}
    arrays = _interleaved(weights, grads, mean, var, weights32)
    return _internal._multi_mp_lamb_update(*arrays, learning_rates=lrs, wds=wds, out=out, **kwargs)


explain_functions(globals())
