"""ONNX's reductions, running sums and orderings."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .... import symbol as sym
from .. import arrays
from ..arrays import reduce
from ..elementwise import apply, cast, where, widened
from ..node import Node, Rule
from ..sizes import is_fixed, is_less
from ..tensor import BOOL, FLOAT64, INT64, Tensor, is_float, like

Axes = Sequence[int]


def _real(x: Tensor) -> Tensor:
    return widened(x) if is_float(x.dtype) else cast(x, FLOAT64)


def _extreme(name: str, x: Tensor, axes: Axes) -> Tensor:
    """That of no elements is the other end of the dtype's range."""
    if x.dtype == BOOL:
        return cast(_extreme(name, cast(x, np.dtype(np.uint8)), axes), BOOL)
    sizes = [x.shape[axis] for axis in axes]
    if is_fixed(*sizes) and 0 not in sizes:
        return reduce(name, x, axes)
    limits = (
        (-math.inf, math.inf)
        if is_float(x.dtype)
        else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    )
    margins = [is_less(size, 1) if axis in axes else 0 for axis, size in enumerate(x.shape)]
    return reduce(name, arrays.pad(x, [], margins, limits[name == "min"]), axes)


def _log_sum_exp(x: Tensor, axes: Axes) -> Tensor:
    top = _extreme("max", x, axes)
    shift = apply("stop_gradient", where(apply("abs", top) < math.inf, top, 0))
    return apply("log", reduce("sum", apply("exp", x - shift), axes)) + shift


def _sum_of_squares(x: Tensor, axes: Axes) -> Tensor:
    return reduce("sum", x * x, axes)


_REDUCTIONS: dict[str, Callable[[Tensor, Axes], Tensor]] = {
    "ReduceSum": lambda x, axes: reduce("sum", x, axes),
    "ReduceMean": lambda x, axes: reduce("mean", x, axes),
    "ReduceProd": lambda x, axes: reduce("prod", x, axes),
    "ReduceMax": lambda x, axes: _extreme("max", x, axes),
    "ReduceMin": lambda x, axes: _extreme("min", x, axes),
    "ReduceL1": lambda x, axes: reduce("sum", apply("abs", x), axes),
    "ReduceSumSquare": lambda x, axes: _sum_of_squares(widened(x), axes),
    "ReduceL2": lambda x, axes: apply("sqrt", _sum_of_squares(_real(x), axes)),
    "ReduceLogSum": lambda x, axes: apply("log", reduce("sum", _real(x), axes)),
    "ReduceLogSumExp": lambda x, axes: _log_sum_exp(_real(x), axes),
}


def _reduce(node: Node, x: Tensor, *_: Tensor) -> Tensor:
    given = np.ravel(node.setting("axes", 1, [])).tolist()
    unless_given = [] if node.get("noop_with_empty_axes") else range(x.rank)
    axes = [x.axis(axis) for axis in given or unless_given]
    y = cast(_REDUCTIONS[node.operator](x, axes), x.dtype)
    return y if node.get("keepdims") else arrays.squeeze(y, *axes)


def _leaders(x: Tensor, axis: int, count: int, smallest: bool) -> Tensor:
    # Unlike argmax, topk gives its positions as integers.
    places = sym.topk(x.symbol, axis, count, is_ascend=smallest, dtype="int64")
    return Tensor(places, INT64, arrays.resized(x.shape, axis, count))


def _arg_reduce(node: Node, x: Tensor) -> Tensor:
    axis, is_last = x.axis(node.get("axis")), node.get("select_last_index")
    places = _leaders(arrays.flip(x, axis) if is_last else x, axis, 1, node.operator == "ArgMin")
    if is_last:
        places = x.shape[axis] - 1 - places
    return places if node.get("keepdims") else arrays.squeeze(places, axis)


def _top_k(node: Node, x: Tensor, *_: Tensor) -> list[Tensor]:
    node.ignore("sorted")
    (count,) = np.ravel(node.sizes("k", 1)).tolist()
    axis, smallest = x.axis(node.get("axis")), not node.get("largest", 1)
    if count == 1:
        places = _leaders(x, axis, 1, smallest)
    else:
        places = arrays.narrow(arrays.order_of(x, axis, smallest), axis, 0, count)
    return [arrays.take_along(x, places, axis), places]


def _running_sum(node: Node, x: Tensor, axis_input: Tensor) -> Tensor:
    axis, is_reversed = x.axis(axis_input.values.item()), node.get("reverse")
    y = arrays.flip(x, axis) if is_reversed else x
    if node.get("exclusive"):
        y = arrays.narrow(
            arrays.pad(y, [1, *[0] * (x.rank - 1 - axis)], []), axis, 0, x.shape[axis]
        )
    sums = like(x, sym.cumsum(y.symbol, axis=axis))
    return arrays.flip(sums, axis) if is_reversed else sums


RULES: dict[str, Rule] = {
    **dict.fromkeys(_REDUCTIONS, _reduce),
    "ArgMax": _arg_reduce,
    "ArgMin": _arg_reduce,
    "TopK": _top_k,
    "CumSum": _running_sum,
}
