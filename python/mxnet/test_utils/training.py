"""Checks of optimizers and of blocks.

Args:
    opt1, opt2: The two optimizers.
    shape, dtype: Those of the weight.
    w_stype, g_stype: The storage types of the weight and of the gradient.
    rtol, atol: The relative and the absolute tolerance.
    compare_states: Compare the states too.
    ntensors: The number of weights in one call.
    net_builder: A function that makes the block.
    data_l: The list of inputs.
    numpy_func: A function of NumPy arrays that the output must match too.
    test_grad: Compare the gradients too.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .. import autograd
from .. import ndarray as nd
from .._docstrings import explain_functions
from .._typing import DType
from .comparison import assert_almost_equal, compare_ndarray_tuple
from .samples import rand_ndarray

__all__ = ["check_gluon_hybridize_consistency", "compare_optimizer"]


def compare_optimizer(
    opt1: Any,
    opt2: Any,
    shape: Any,
    dtype: DType,
    w_stype: str = "default",
    g_stype: str = "default",
    rtol: float = 1e-4,
    atol: float = 1e-5,
    compare_states: bool = True,
    ntensors: int = 1,
) -> None:
    """Check one step of ``opt2``, with these storage types, against ``opt1`` on dense arrays.

    Given a list of shapes, ``opt2`` updates the first ``ntensors`` of them in one call.
    """

    def random(size: Any, stype: str, density: float | None) -> Any:
        if stype == "default":
            return nd.random.uniform(shape=size).astype(dtype)
        return rand_ndarray(size, stype, density, dtype)

    shapes = shape[:ntensors] if isinstance(shape, list) else [shape]
    weights = [random(size, w_stype, 1) for size in shapes]
    gradients = [random(size, g_stype, None) for size in shapes]
    expected = []
    for index, (weight, gradient) in enumerate(zip(weights, gradients, strict=True)):
        dense = weight.tostype("default").copy()
        state = opt1.create_state_multi_precision(index, dense)
        opt1.update_multi_precision(index, dense, gradient.tostype("default").copy(), state)
        expected.append((dense, state))
    states = [opt2.create_state_multi_precision(*pair) for pair in enumerate(weights)]
    arguments = list(range(len(shapes))), weights, gradients, states
    opt2.update_multi_precision(*(a if isinstance(shape, list) else a[0] for a in arguments))
    for (dense, wanted), weight, state in zip(expected, weights, states, strict=True):
        assert_almost_equal(dense, weight, rtol, atol)
        if compare_states:
            compare_ndarray_tuple(wanted, state, rtol, atol)


def check_gluon_hybridize_consistency(
    net_builder: Callable[[], Any],
    data_l: Sequence[Any],
    numpy_func: Callable[..., Any] | None = None,
    test_grad: bool = True,
    rtol: float = 1e-4,
    atol: float = 1e-4,
) -> None:
    """Check that hybridizing changes neither a block's output nor its inputs' gradients."""
    net, results = net_builder(), []
    net.initialize()
    for hybridized in (False, True):
        net.hybridize(hybridized)
        inputs = [array.copy() for array in data_l]
        for array in inputs if test_grad else ():
            array.attach_grad()
        with autograd.record() if test_grad else autograd.pause():
            output = net(*inputs)
        if test_grad:
            output.backward()
        results.append((output, *(array.grad for array in inputs if test_grad)))
    compare_ndarray_tuple(results[0], results[1], rtol, atol)
    if numpy_func is not None:
        assert_almost_equal(results[0][0], numpy_func(*(x.asnumpy() for x in data_l)), rtol, atol)


explain_functions(globals())
