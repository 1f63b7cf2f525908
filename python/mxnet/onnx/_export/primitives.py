"""Each primitive of src/ir/primitive.h in ONNX's operators."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import helper

from .._support import Unsupported
from . import elementwise, windows
from .builder import BOOL, FLOAT32, INT64, Builder, Ref, Tensor, number
from .elementwise import working_dtype
from .merging import Primitive
from .sizes import Shape, Size, Varying, each, is_fixed, values_of

_FAR = 2**63 - 1


def _lazy(ref: Ref, node: Primitive, held: Shape) -> Tensor:
    return Tensor(ref, node.dtype, node.shape, None if held == node.shape else held)


def _joint(shapes: list[Shape]) -> Shape:
    """What these broadcast to."""
    return tuple(
        next((size for size in sizes if size != 1), 1) for sizes in zip(*shapes, strict=True)
    )


def _count(shape: Shape) -> Size:
    return each(lambda *sizes: math.prod(sizes), *shape)


def _is_uniform(x: Tensor) -> bool:
    return all(size == 1 for size in x.held)


def _constant(g: Builder, node: Primitive) -> Ref:
    return g.scalar(node.fields["number"], node.dtype)


def _iota(g: Builder, node: Primitive) -> Ref:
    return g.positions(node.shape[0])


def _random(g: Builder, node: Primitive) -> Ref:
    if node.dtype == INT64:
        raise Unsupported("ONNX has no random bits")
    dtype = FLOAT32 if node.dtype == BOOL else node.dtype
    like = g("ConstantOfShape", node.shape)
    draws = g("RandomUniformLike", like, dtype=helper.np_dtype_to_tensor_dtype(dtype))
    if node.dtype != BOOL:
        return draws
    return g("GreaterOrEqual", draws, number(node.fields["threshold"], dtype))


def _elementwise(g: Builder, node: Primitive, *operands: Tensor) -> Tensor:
    ref = elementwise.apply(g, node.fields["function"], [x.ref for x in operands], node.dtype)
    held = _joint([x.held for x in operands])
    # Scalars stay without axes, which runtimes fuse best, so the result may have none either.
    if all(x.compact is not None for x in operands) and all(size == 1 for size in held):
        return Tensor(ref, node.dtype, node.shape, held)
    return _lazy(ref, node, held)


def _cast(g: Builder, node: Primitive, x: Tensor) -> Tensor:
    return replace(x, ref=g.cast(x.ref, x.dtype, node.dtype), dtype=node.dtype)


def _reshape(g: Builder, node: Primitive, x: Tensor) -> Ref:
    if node.shape and (x.rank == 0 or (x.compact is not None and _is_uniform(x))):
        scalar = g.reshape(x.ref, x.held, ()) if x.rank else x.ref
        return Tensor(scalar, x.dtype, node.shape, (1,) * len(node.shape))
    return g.reshape(g.full(x), x.shape, node.shape)


def _transpose(g: Builder, node: Primitive, x: Tensor) -> Ref:
    return g.transpose(g.full(x), node.fields["order"])


def _broadcast(g: Builder, node: Primitive, x: Tensor) -> Tensor:
    return Tensor(x.ref, x.dtype, node.shape, x.held)


def _bounds(whole: Size, start: Size, step: int, count: Size) -> tuple[Size, Size]:
    """ONNX counts negative bounds from the end and clamps them, which spares most formulas."""
    end = each(lambda first, n: first + (n - 1) * step + (1 if step > 0 else -1), start, count)
    beyond = each(lambda first, n: first + n * step, start, count)

    def simplest(bound: Size) -> Size:
        if not isinstance(bound, Varying):
            return bound
        back = each(lambda place, size: place - size, bound, whole)
        return back if isinstance(back, int) and back < 0 else bound

    if each(lambda place, size: not 0 <= place < size, beyond, whole) is True:
        return simplest(start), _FAR if step > 0 else -_FAR
    limit = max(values_of(end))
    if step > 0 and each(lambda size: min(size, limit), whole) == end:
        return simplest(start), limit
    return simplest(start), simplest(end)


def _region(g: Builder, ref: Ref, whole: Shape, fields: dict[str, Any], shape: Shape) -> Ref:
    if 0 in shape:
        return g("Slice", ref, [0] * len(shape), shape)
    per_axis = zip(whole, fields["start"], fields["step"], shape, strict=True)
    cuts = [
        (*_bounds(size, start, step, count), axis, step)
        for axis, (size, start, step, count) in enumerate(per_axis)
        if (start, step, count) != (0, 1, size)
    ]
    if isinstance(ref, str) or not all(map(is_fixed, cuts)):
        return g("Slice", ref, *zip(*cuts, strict=True)) if cuts else ref
    for start, end, axis, step in cuts:
        ref = ref[(*[np.s_[:]] * axis, np.s_[start:end:step])]
    return ref


def _slice(g: Builder, node: Primitive, x: Tensor) -> Ref:
    return _region(g, g.full(x), x.shape, node.fields, node.shape)


def _overwrite(g: Builder, node: Primitive, base: Tensor, x: Tensor) -> Ref:
    start = node.fields["start"]
    if 0 in x.shape:
        return base
    if _is_uniform(base) and set(node.fields["step"]) == {1}:
        rest = zip(base.shape, start, x.shape, strict=True)
        after = [each(lambda size, first, count: size - first - count, *axis) for axis in rest]
        working = working_dtype(x.dtype)
        fill = g.cast(g.reshape(base.ref, base.held, ()), x.dtype, working)
        return g.cast(g("Pad", g.as_dtype(x, working), [*start, *after], fill), working, x.dtype)
    flat = (_count(base.shape),)
    places = g.reshape(g.positions(flat[0]), flat, base.shape)
    chosen = _region(g, places, base.shape, node.fields, x.shape)
    operands = (g("Reshape", operand, [-1]) for operand in (base, chosen, x))
    return g.reshape(g("ScatterElements", *operands), flat, base.shape)


def _concat(g: Builder, node: Primitive, *parts: Tensor) -> Ref:
    return g.concat([g.full(part) for part in parts], node.fields["axis"])


def _reduce(g: Builder, node: Primitive, x: Tensor) -> Ref:
    names = {"sum": "ReduceSum", "product": "ReduceProd", "max": "ReduceMax", "min": "ReduceMin"}
    axes = [axis for axis in range(x.rank) if x.shape[axis] != node.shape[axis]]
    working = working_dtype(x.dtype)
    return g.cast(g(names[node.fields["reducer"]], g.as_dtype(x, working), axes), working, x.dtype)


def _arg_reduce(g: Builder, node: Primitive, x: Tensor) -> Ref:
    operator = "ArgMax" if node.fields["reducer"] == "max" else "ArgMin"
    return g(operator, g.as_dtype(x, working_dtype(x.dtype)), axis=1)


def _arg_sort(g: Builder, node: Primitive, x: Tensor) -> Ref:
    keys = g.as_dtype(x, working_dtype(x.dtype))
    count = node.shape[1:2]
    return g.several(2, "TopK", keys, count, axis=1, largest=node.fields["descending"])[1]


def _scan(g: Builder, node: Primitive, x: Tensor) -> Ref:
    working = working_dtype(x.dtype)
    return g.cast(g("CumSum", g.as_dtype(x, working), number(1, INT64)), working, x.dtype)


def _gather(g: Builder, node: Primitive, x: Tensor, indices: Tensor) -> Ref:
    if indices.held == (1, indices.shape[1], 1):
        return g("Gather", x, g.reshape(indices.ref, indices.held, indices.shape[1:2]), axis=1)
    return g("GatherElements", x, indices, axis=1)


def _scatter(g: Builder, node: Primitive, base: Tensor, indices: Tensor, updates: Tensor) -> Ref:
    reduction = "add" if node.fields["adds"] else "none"
    return g("ScatterElements", base, indices, updates, axis=1, reduction=reduction)


def _matmul(g: Builder, node: Primitive, a: Tensor, b: Tensor) -> Tensor:
    working = working_dtype(node.dtype)
    # Only the leading axes broadcast.
    operands = [
        x
        if x.held[-2:] == x.shape[-2:] and not _is_uniform(x)
        else Tensor(g.full(x), x.dtype, x.shape)
        for x in (a, b)
    ]
    product = g("MatMul", *(g.cast(x.ref, x.dtype, working) for x in operands))
    batch = _joint([x.held[:-2] for x in operands])
    return _lazy(g.cast(product, working, node.dtype), node, batch + node.shape[-2:])


_RULES: dict[str, Callable[..., Ref]] = {
    "constant": _constant,
    "iota": _iota,
    "random": _random,
    "elementwise": _elementwise,
    "cast": _cast,
    "reshape": _reshape,
    "transpose": _transpose,
    "broadcast": _broadcast,
    "slice": _slice,
    "overwrite": _overwrite,
    "concat": _concat,
    "reduce": _reduce,
    "arg_reduce": _arg_reduce,
    "arg_sort": _arg_sort,
    "scan": _scan,
    "gather": _gather,
    "scatter": _scatter,
    "matmul": _matmul,
    "convolution": windows.convolution,
    "transposed_convolution": windows.transposed_convolution,
    "pool": windows.pool,
}


def emit(
    g: Builder, primitives: list[Primitive], inputs: list[Tensor], routine: Any
) -> list[Tensor]:
    """Add the primitives to the graph, and return the result of each."""
    if not routine and any(node.kind == "opaque" for node in primitives):
        raise Unsupported("it is computed by code that has no ONNX form")

    rules = _RULES | {"opaque": lambda g, node, *operands: routine(g, *operands)}
    results: list[Tensor] = []
    for node in primitives:
        if node.kind == "input":
            results.append(inputs[node.fields["index"]])
            continue
        result = rules[node.kind](g, node, *(results[operand] for operand in node.operands))
        if not isinstance(result, Tensor):
            result = Tensor(result, node.dtype, node.shape)
        results.append(g.note(result))
    return results
