"""ONNX's operators that make tensors, or move their elements."""

from itertools import accumulate
from typing import Any

import numpy as np

from .... import symbol as sym
from ..._support import Unsupported
from .. import arrays, sizes
from ..arrays import arange, reshape, transpose
from ..elementwise import apply, cast, clamp, equal, where, widened
from ..node import Node, Rule
from ..sizes import Size, at_least, at_most, ceil_div, choose, is_fixed, is_less, product
from ..tensor import FLOAT32, FLOAT64, INT64, Tensor, constant, like


def _constant(node: Node) -> Tensor:
    for name, dtype in (("value", None), ("value_float", FLOAT32), ("value_int", INT64)):
        for key in (name, f"{name}s"):
            if (value := node.get(key)) is not None:
                return constant(value, dtype)
    raise Unsupported("strings and sparse tensors are not supported")


def _constant_of_shape(node: Node, shape: Tensor) -> Tensor:
    value = node.get("value", np.zeros(1, FLOAT32))
    return arrays.expand(constant(value.reshape(())), shape.sizes())


def _range(node: Node, *bounds: Tensor) -> Tensor:
    node.ignore("stash_type")
    start, limit, step = (arrays.reshape(widened(bound), []) for bound in bounds)
    span, stride = (cast(x, FLOAT64) for x in (limit - start, step))
    (count,) = cast(apply("ceil", span / stride), INT64).sizes()
    y = arange(at_least(count, 0), start.dtype)
    return cast(y if (start.number, step.number) == (0, 1) else y * step + start, bounds[0].dtype)


def _eye_like(node: Node, x: Tensor) -> Tensor:
    diagonals = arrays.positions(x, 1) - arrays.positions(x, 0)
    return cast(equal(diagonals, node.get("k")), node.dtype("dtype", x.dtype))


def _random(node: Node, x: Tensor | None = None) -> Tensor:
    node.ignore("seed")
    dtype = node.dtype("dtype", x.dtype if x else FLOAT32)
    zeros = arrays.full(x.shape if x else node.get("shape"), 0, dtype)
    if "Uniform" in node.operator:
        return like(zeros, sym.random.uniform_like(zeros.symbol, node.get("low"), node.get("high")))
    return like(zeros, sym.random.normal_like(zeros.symbol, node.get("mean"), node.get("scale")))


def _reshape(node: Node, x: Tensor, *_: Tensor) -> Tensor:
    target = node.sizes("shape", 1)
    if not node.get("allowzero"):
        for axis, own in enumerate(x.shape[: len(target)]):
            target[axis] = choose(sizes.apply("equal", target[axis], 0), own, target[axis])
    return reshape(x, target)


def flattened(x: Tensor, axis: int) -> Tensor:
    """As a matrix whose columns are the axes from ``axis`` on."""
    shape = [product(x.shape[:axis]), product(x.shape[axis:])]
    if axis == 1 and x.known is None:
        return Tensor(sym.flatten(x.symbol), x.dtype, shape)
    return reshape(x, shape)


def _squeeze(node: Node, x: Tensor, *_: Tensor) -> Tensor:
    if (axes := node.setting("axes", 1)) is not None:
        return arrays.squeeze(x, *np.ravel(axes).tolist())
    y = arrays.squeeze(x, *(axis for axis, size in enumerate(x.shape) if size == 1))
    # A scalar has the symbol of a vector of one element, and no one asks the rank of an output.
    if is_fixed(*y.shape) or y.rank == 1:
        return y
    if node.is_last:
        return like(y, sym.squeeze(y.symbol))
    stays = [1 - sizes.apply("equal", size, 1) for size in y.shape]
    return like(
        y, arrays.required(y, stays, "Squeeze without axes needs in_shapes for a size of 1")
    )


def _split(node: Node, x: Tensor, *_: Tensor) -> list[Tensor]:
    node.ignore("num_outputs")
    axis, counts, parts = x.axis(node.get("axis", 0)), node.sizes("split", 1), len(node.wanted)
    whole = x.shape[axis]
    if counts is None:
        most = ceil_div(whole, parts)
        counts = [at_least(at_most(most, whole - index * most), 0) for index in range(parts)]
    starts = accumulate(counts, initial=0)
    return [arrays.narrow(x, axis, *cut) for cut in zip(starts, counts, strict=False)]


def _cut(size: Size, start: Size, end: Size, step: Size) -> tuple[Size, Size, Size]:
    def place(bound: Size, low: Size, high: Size) -> Size:
        counted = choose(is_less(bound, 0), bound + size, bound)
        return 0 if (counted, low, high) == (0, 0, size) else at_least(at_most(counted, high), low)

    backwards = is_less(step, 0)
    first, last = place(start, 0, size - backwards), place(end, -backwards, size - backwards)
    return first, step, choose(is_less(0, size), at_least(ceil_div(last - first, step), 0), 0)


def _slice(node: Node, x: Tensor, *_: Tensor) -> Tensor:
    starts, ends = node.sizes("starts", 1), node.sizes("ends", 2)
    axes = node.setting("axes", 3, range(len(starts)))
    cuts = zip(axes, starts, ends, node.sizes("steps", 4, [1] * len(starts)), strict=True)
    return arrays.region(x, {x.axis(axis): _cut(x.shape[axis], *cut) for axis, *cut in cuts})


def _tile(node: Node, x: Tensor, repeats: Tensor) -> Tensor:
    pairs = list(zip(repeats.sizes(), x.shape, strict=True))
    spread = arrays.unsqueeze(x, *range(0, 2 * x.rank, 2))
    copies = arrays.expand(spread, [size for pair in pairs for size in pair])
    return reshape(copies, [count * size for count, size in pairs])


def _pad(node: Node, x: Tensor, *_: Tensor) -> Tensor:
    given, axes = (
        node.sizes("pads", 1) or node.get("paddings"),
        node.setting("axes", 3, range(x.rank)),
    )
    before, after = [0] * x.rank, [0] * x.rank
    for index, axis in enumerate(axes):
        before[axis], after[axis] = given[index], given[index + len(axes)]
    mode = node.require("mode", "constant", "edge", "reflect", "wrap")
    fill = node.input(2) or constant(node.get("value", 0), x.dtype)
    if mode == "constant" and fill.number is not None and abs(fill.number) <= 2**53:
        return arrays.pad(x, before, after, fill.number)
    if mode == "constant":
        is_inside = arrays.pad(arrays.full(x.shape, 1, np.dtype(bool)), before, after)
        return where(is_inside, arrays.pad(x, before, after), fill if fill.shape != (0,) else 0)
    # What negative margins cut away is not there to be repeated.
    y = arrays.pad(x, [at_most(cut, 0) for cut in before], [at_most(cut, 0) for cut in after])
    for axis, size in enumerate(y.shape):
        first, last = at_least(before[axis], 0), at_least(after[axis], 0)
        if (first, last) == (0, 0):
            continue
        places = arange(first + size + last) - first
        if mode == "reflect":
            turn = size - 1
            places = turn - apply("abs", apply("mod", places, at_least(2 * turn, 1)) - turn)
        y = arrays.take(
            y, apply("mod", places, size) if mode == "wrap" else clamp(places, 0, size - 1), axis
        )
    return y


def _triangle(node: Node, x: Tensor, k: Any = 0) -> Tensor:
    diagonals = arrays.positions(x, -1) - arrays.positions(x, -2)
    return where(diagonals >= k if node.get("upper") else diagonals <= k, x, 0)


def _depth_to_space(node: Node, x: Tensor) -> Tensor:
    block, (batch, depth, height, width) = node.get("blocksize"), x.shape
    channels = depth // block**2
    if node.require("mode", "DCR", "CRD") == "DCR":
        y = transpose(
            reshape(x, [batch, block, block, channels, height, width]), (0, 3, 4, 1, 5, 2)
        )
    else:
        y = transpose(
            reshape(x, [batch, channels, block, block, height, width]), (0, 1, 4, 2, 5, 3)
        )
    return reshape(y, [batch, channels, height * block, width * block])


def _space_to_depth(node: Node, x: Tensor) -> Tensor:
    block, (batch, channels, height, width) = node.get("blocksize"), x.shape
    order = (
        (0, 3, 5, 1, 2, 4) if node.require("mode", "DCR", "CRD") == "DCR" else (0, 1, 3, 5, 2, 4)
    )
    y = transpose(
        reshape(x, [batch, channels, height // block, block, width // block, block]), order
    )
    return reshape(y, [batch, channels * block**2, height // block, width // block])


RULES: dict[str, Rule] = {
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Range": _range,
    "EyeLike": _eye_like,
    **dict.fromkeys(
        ("RandomUniform", "RandomUniformLike", "RandomNormal", "RandomNormalLike"), _random
    ),
    "Identity": lambda node, x: x,
    "Shape": lambda node, x: constant(list(x.shape[node.get("start") : node.get("end")]), INT64),
    "Size": lambda node, x: constant(product(x.shape), INT64),
    "Reshape": _reshape,
    "Flatten": lambda node, x: flattened(x, node.get("axis")),
    "Squeeze": _squeeze,
    "Unsqueeze": lambda node, x, *_: arrays.unsqueeze(
        x, *np.ravel(node.setting("axes", 1)).tolist()
    ),
    "Transpose": lambda node, x: transpose(x, node.get("perm") or range(x.rank)[::-1]),
    "Concat": lambda node, *parts: arrays.concat(parts, node.get("axis", 1)),
    "Split": _split,
    "Slice": _slice,
    "Expand": lambda node, x, shape: arrays.expand(x, shape.sizes()),
    "Tile": _tile,
    "Pad": _pad,
    "Trilu": _triangle,
    "DepthToSpace": _depth_to_space,
    "SpaceToDepth": _space_to_depth,
}
