"""ONNX's operators that read or write at indices."""

from collections.abc import Sequence

from ....symbol.register import compose
from .. import arrays
from ..arrays import arange, flat, positions, reshape, take
from ..elementwise import apply, cast, equal, where
from ..node import Node, Rule
from ..sizes import Size, product
from ..tensor import BOOL, INT64, Tensor, like


def _linear(coordinates: Sequence[Tensor], shape: Sequence[Size]) -> Tensor:
    """Positions in the flattened array. Looking each coordinate up checks its range."""
    total = None
    for coordinate, size in zip(coordinates, shape, strict=True):
        place = take(arange(size), coordinate, 0)
        total = total * size + place if total else place
    assert total
    return total


def _coordinates(indices: Tensor) -> list[Tensor]:
    """They lie along its last axis."""
    columns = (arrays.narrow(indices, -1, i, 1) for i in range(indices.size(-1)))
    return [arrays.squeeze(column, -1) for column in columns]


def _gather_elements(node: Node, x: Tensor, indices: Tensor) -> Tensor:
    axis = x.axis(node.get("axis"))
    others = {i: (0, 1, size) for i, size in enumerate(indices.shape) if i != axis}
    return arrays.take_along(arrays.region(x, others), indices, axis)


def _gather_nd(node: Node, x: Tensor, indices: Tensor) -> Tensor:
    coordinates = _coordinates(indices)
    coordinates[:0] = [positions(coordinates[0], axis) for axis in range(node.get("batch_dims", 0))]
    leading, rest = x.shape[: len(coordinates)], x.shape[len(coordinates) :]
    return take(reshape(x, [product(leading), *rest]), _linear(coordinates, leading), 0)


def put(x: Tensor, places: Tensor, updates: Tensor, reduction: str = "none") -> Tensor:
    """Along the first axis. ``places`` has the rank of the updates, and broadcasts against them."""
    if reduction in ("max", "min"):
        # Of the updates for one place, the last wins.
        order = arrays.order_of(updates, 0, ascending=reduction == "max")
        places = arrays.take_along(arrays.expand(places, updates.shape), order, 0)
        winners = put(x, places, arrays.take_along(updates, order, 0))
        return apply(f"{reduction}imum", x, winners)
    operands = x.symbol, places.symbol, updates.symbol
    return like(x, compose("_onnx_scatter", "scatter", *operands, adds=reduction == "add"))


def _reduction(node: Node) -> str:
    return node.require("reduction", "none", "add", "max", "min")


def _scatter_elements(node: Node, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    axis = x.axis(node.get("axis"))
    coordinates = [indices if i == axis else positions(indices, i) for i in range(x.rank)]
    places = flat(_linear(coordinates, x.shape))
    return reshape(put(flat(x), places, flat(updates), _reduction(node)), x.shape)


def _scatter_nd(node: Node, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    coordinates = _coordinates(indices)
    leading, width = x.shape[: len(coordinates)], product(x.shape[len(coordinates) :])
    places = arrays.along(_linear(coordinates, leading), 0, 2)
    rows, new = reshape(x, [product(leading), width]), reshape(updates, [places.shape[0], width])
    return reshape(put(rows, places, new, _reduction(node)), x.shape)


def _tensor_scatter(node: Node, cache: Tensor, new: Tensor, starts: Tensor | None = None) -> Tensor:
    axis = cache.axis(node.get("axis"))
    places = positions(new, axis) + (arrays.along(starts, 0, new.rank) if starts else 0)
    if node.require("mode", "linear", "circular") == "circular":
        places = apply("mod", places, cache.shape[axis])
    places = arrays.unsqueeze(places, *range(new.rank - places.rank))
    operands = cache.symbol, places.symbol, new.symbol
    return like(cache, compose("_onnx_scatter", "scatter", *operands, axis=axis))


def _one_hot(node: Node, indices: Tensor, depth: Tensor, values: Tensor) -> Tensor:
    (count,), axis = cast(depth, INT64).sizes(), node.get("axis")
    places = arrays.unsqueeze(cast(indices, INT64), axis)
    places = where(places < 0, places + count, places)
    off, on = (arrays.narrow(values, 0, index, 1) for index in (0, 1))
    return where(equal(places, arrays.along(arange(count), axis, places.rank)), on, off)


def nonzero(x: Tensor) -> list[Tensor]:
    """The coordinates on each axis."""
    flags = flat(cast(x, BOOL))
    places = arrays.compress(arange(flags.shape[0]), flags, 0)
    strides = [product(x.shape[axis + 1 :]) for axis in range(x.rank)]
    return [apply("mod", places / step, size) for step, size in zip(strides, x.shape, strict=True)]


def _nonzero(node: Node, x: Tensor) -> Tensor:
    return arrays.concat([arrays.unsqueeze(row, 0) for row in nonzero(x if x.rank else flat(x))], 0)


def _compress(node: Node, x: Tensor, flags: Tensor) -> Tensor:
    axis = node.get("axis")
    return take(flat(x) if axis is None else x, nonzero(flags)[0], axis or 0)


def reversed_within(x: Tensor, lengths: Tensor, time_axis: int, batch_axis: int) -> Tensor:
    steps, ends = positions(x, time_axis), arrays.along(cast(lengths, INT64), batch_axis, x.rank)
    return arrays.take_along(x, where(steps < ends, ends - 1 - steps, steps), time_axis)


RULES: dict[str, Rule] = {
    "Gather": lambda node, x, indices: take(x, indices, node.get("axis")),
    "GatherElements": _gather_elements,
    "GatherND": _gather_nd,
    "Scatter": _scatter_elements,
    "ScatterElements": _scatter_elements,
    "ScatterND": _scatter_nd,
    "TensorScatter": _tensor_scatter,
    "OneHot": _one_hot,
    "NonZero": _nonzero,
    "Compress": _compress,
    "ReverseSequence": lambda node, x, lengths: reversed_within(
        x, lengths, node.get("time_axis"), node.get("batch_axis")
    ),
}
