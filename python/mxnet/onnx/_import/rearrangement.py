"""ONNX's operators that make, move or select elements."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ... import symbol as sym
from ...symbol.symbol import Symbol
from .._support import Unsupported
from .values import Node, OpenSize, Rule, Size, Value, left_over, needs_sizes, padded, zeros

# A bound this far out means "to the end".
_FAR = 2**31 - 1


def _shape(node: Node, x: Value) -> Symbol:
    axes = range(x.rank)[node.get("start") : node.get("end")]
    return sym.slice_axis(sym.shape_array(x.symbol), 0, axes.start, axes.stop)


def _reshaped(x: Value, target: list[Size]) -> Symbol:
    """A size of 0 is kept, and -1 is what is left."""
    kept = x.sizes or ()
    codes = [
        0 if isinstance(size, OpenSize) and kept[axis : axis + 1] == (size,) else size
        for axis, size in enumerate(target)
    ]
    if sum(isinstance(size, OpenSize) or size == -1 for size in codes) <= 1:
        sizes = tuple(-1 if isinstance(size, OpenSize) else size for size in codes)
        return sym.reshape(x.symbol, sizes or (1,))
    target = [x.shape[axis] if size == 0 else size for axis, size in enumerate(target)]
    if -1 in target:
        rest = left_over(x.shape, [size for size in target if size != -1])
        if rest is None:
            raise needs_sizes("its new shape has several open sizes")
        target[target.index(-1)] = rest
    return sym.reshape_like(x.symbol, zeros(target, x.dtype))


def _reshape(node: Node, x: Value, shape: Value | None = None) -> Symbol:
    target = node.get("shape") if shape is None else shape.listed()
    if node.get("allowzero") and 0 in target:
        raise Unsupported("it makes an empty array")
    return _reshaped(x, target)


def flattened(x: Value, axis: int) -> Symbol:
    """As a matrix whose columns are the axes from `axis` on."""
    axis = axis if axis >= 0 else axis + x.rank
    if axis in (0, x.rank):
        return sym.reshape(x.symbol, (-1, 1) if axis else (1, -1))
    y = x.symbol
    for _ in range(axis - 1):
        y = sym.reshape(y, (-3, -2))
    return sym.flatten(y)


def _squeeze(node: Node, x: Value, *axes_input: Value) -> Symbol:
    axes = node.setting("axes", 1)
    return sym.squeeze(x.symbol, None if axes is None else tuple(axes)) if axes != [] else x.symbol


def _unsqueeze(node: Node, x: Value, *axes_input: Value) -> Symbol:
    axes = np.ravel(node.setting("axes", 1)).tolist()
    if x.rank == 0:
        return sym.reshape(x.symbol, (1,) * max(len(axes), 1))
    y = x.symbol
    for axis in sorted(axis % (x.rank + len(axes)) for axis in axes):
        y = sym.expand_dims(y, axis)
    return y


def _concat(node: Node, *parts: Value) -> Symbol:
    filled = (part.symbol for part in parts if 0 not in (part.sizes or ()))
    return sym.concat(*filled, dim=node.get("axis", 1))


def _split(node: Node, x: Value, *sizes_input: Value) -> list[Symbol]:
    axis, sizes = node.get("axis", 0), node.setting("split", 1)
    if sizes is None and isinstance(x.shape[axis], OpenSize):
        return list(sym.split(x.symbol, node.output_count, axis))
    if sizes is None:
        whole, part = x.size(axis), -(-x.size(axis) // node.output_count)
        sizes = [min(part, whole - index * part) for index in range(node.output_count)]
    if min(sizes) <= 0:
        raise Unsupported("it makes an empty array")
    bounds = pairwise(accumulate(sizes, initial=0))
    return [sym.slice_axis(x.symbol, axis, begin, end) for begin, end in bounds]


def _cut(y: Symbol, size: Size, axis: int, start: Size, end: Size, step: int) -> Symbol:
    if isinstance(end, OpenSize) and (start, step) == (0, 1):
        return sym.slice_like(y, zeros([*[1] * axis, end], "float32"), axes=(axis,))
    if isinstance(start, OpenSize) or isinstance(end, OpenSize):
        raise needs_sizes("its bounds are computed")
    stop = end if abs(end) < _FAR else None
    if isinstance(size, int):
        places = range(size)[start:end:step]
        if not places:
            raise Unsupported("it makes an empty array")
        start, stop = places.start, places.stop if places.stop >= 0 else None
    whole = (None,) * axis
    return sym.slice(
        y, (*whole, start if abs(start) < _FAR else None), (*whole, stop), (*whole, step)
    )


def _slice(node: Node, x: Value, *bounds: Any) -> Symbol:
    starts, ends = [b.listed() for b in bounds[:2]] or (node.get("starts"), node.get("ends"))
    axes, steps = node.setting("axes", 3, range(len(starts))), node.setting("steps", 4)
    y = x.symbol
    for axis, *cut in zip(axes, starts, ends, steps or [1] * len(starts), strict=True):
        y = _cut(y, x.shape[axis], axis % x.rank, *cut)
    return y


def _gather(node: Node, x: Value, indices: Value) -> Symbol:
    axis = node.get("axis", 0) % x.rank
    y = sym.take(x.symbol, indices.symbol, axis, mode="wrap")
    return sym.squeeze(y, axis) if indices.rank == 0 else y


def _gather_elements(node: Node, x: Value, indices: Value) -> Symbol:
    places, along = sym.cast(indices.symbol, "int64"), node.get("axis", 0) % x.rank
    coordinates = []
    for axis in range(x.rank):
        if axis == along:
            size = sym.slice_axis(sym.shape_array(x.symbol), 0, axis, axis + 1)
            coordinates.append(sym.broadcast_mod(places, size))
            continue
        ramp = sym.contrib.arange_like(places, axis=axis)
        column = sym.reshape(ramp, tuple(-1 if other == axis else 1 for other in range(x.rank)))
        coordinates.append(sym.broadcast_like(column, places))
    return sym.gather_nd(x.symbol, sym.stack(*coordinates))


def _gather_nd(node: Node, x: Value, indices: Value) -> Symbol:
    node.require("batch_dims", 0)
    sizes = sym.slice_axis(sym.shape_array(x.symbol), 0, 0, indices.size(-1))
    places = sym.expand_dims(sym.broadcast_mod(indices.symbol, sizes), 0)
    picked = sym.gather_nd(x.symbol, sym.transpose(places, (indices.rank, *range(indices.rank))))
    return sym.squeeze(picked, 0)


def _expand(node: Node, x: Value, shape: Value) -> Symbol:
    return sym.broadcast_add(x.symbol, zeros(shape.listed(), x.dtype))


def _constant_of_shape(node: Node, shape: Value) -> Symbol:
    return zeros(shape.listed(), node.dtype) + float(np.ravel(node.get("value", 0))[0])


def _range(node: Node, start: Value, limit: Value, step: Value) -> Symbol:
    if (start.values.item(), step.values.item()) != (0, 1):
        raise needs_sizes("its bounds are computed")
    return sym.contrib.arange_like(zeros(limit.listed(), node.dtype), axis=0)


def _pad(node: Node, x: Value, *settings: Value) -> Symbol:
    given, pads = node.setting("pads", 1), [0] * (2 * x.rank)
    axes = node.setting("axes", 3, range(x.rank))
    for index, axis in enumerate(axes):
        pads[axis % x.rank], pads[axis % x.rank + x.rank] = given[index], given[index + len(axes)]
    mode = node.get("mode", "constant")
    if mode == "constant":
        return padded(x.symbol, pads, float(np.ravel(node.setting("value", 2, 0))[0]))
    y = x.symbol
    for axis, margins in enumerate(zip(pads[: x.rank], pads[x.rank :], strict=True)):
        if min(margins) < 0:
            raise Unsupported(f"mode={mode} with negative pads is not supported")
        if any(margins):
            places = np.pad(np.arange(x.size(axis)), margins, mode)
            y = sym.take(y, x.parameters.add(f"{x.name}_padding", places), axis)
    return y


def _triangle(node: Node, x: Value, *k_input: Value) -> Symbol:
    indices = sym.cast(x.symbol, "int64")
    rows, columns = (sym.contrib.arange_like(indices, axis=x.rank - back) for back in (2, 1))
    diagonals = (
        sym.broadcast_sub(columns, sym.expand_dims(rows, 1))
        - np.ravel(node.setting("k", 1, 0)).item()
    )
    kept = diagonals >= 0 if node.get("upper", 1) else diagonals <= 0
    mask = sym.broadcast_add(kept, sym.zeros_like(indices))
    return sym.where(sym.cast(mask, x.dtype), x.symbol, sym.zeros_like(x.symbol))


def _depth_to_space(node: Node, x: Value) -> Symbol:
    block, y = node.get("blocksize"), x.symbol
    if node.require("mode", "DCR", "CRD") == "CRD":
        by_channel = sym.reshape(y, (0, -4, -1, block * block, -2))
        y = sym.reshape(sym.swapaxes(by_channel, 1, 2), (0, -3, -2))
    return sym.depth_to_space(y, block)


def _space_to_depth(node: Node, x: Value) -> Symbol:
    node.require("mode", "DCR")
    return sym.space_to_depth(x.symbol, node.get("blocksize"))


RULES: dict[str, Rule] = {
    "Identity": lambda node, x: x.symbol,
    "Shape": _shape,
    "Size": lambda node, x: sym.size_array(x.symbol),
    "Reshape": _reshape,
    "Flatten": lambda node, x: flattened(x, node.get("axis", 1)),
    "Squeeze": _squeeze,
    "Unsqueeze": _unsqueeze,
    "Transpose": lambda node, x: sym.transpose(x.symbol, tuple(node.get("perm", ()))),
    "Concat": _concat,
    "Split": _split,
    "Slice": _slice,
    "Gather": _gather,
    "GatherElements": _gather_elements,
    "GatherND": _gather_nd,
    "Expand": _expand,
    "Tile": lambda node, x, repeats: sym.tile(x.symbol, tuple(repeats.values.tolist())),
    "ConstantOfShape": _constant_of_shape,
    "Range": _range,
    "Pad": _pad,
    "Trilu": _triangle,
    "DepthToSpace": _depth_to_space,
    "SpaceToDepth": _space_to_depth,
}
