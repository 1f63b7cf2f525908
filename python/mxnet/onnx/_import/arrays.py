"""Making, rearranging and reducing tensors, whose sizes may be formulas."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import filterfalse
from typing import Any

import numpy as np

from ... import symbol as sym
from ...symbol.register import compose
from ...symbol.symbol import Symbol
from .._support import Unsupported
from .elementwise import broadcast_shape, cast
from .parameters import Array, DType
from .sizes import Size, at_least, is_fixed, product, sized
from .tensor import INT64, Tensor, constant, derived


def required(x: Tensor, conditions: Iterable[Size], expectation: str, name: Any = None) -> Symbol:
    return sized("require", [x.symbol], conditions, message=expectation, name=name)


def arange(count: Size, dtype: DType = INT64) -> Tensor:
    build = partial(sized, "range", [], [count])
    return cast(derived(build, lambda: np.arange(count), [], INT64, [count]), dtype)


def _left_over(whole: Sequence[Size], target: Sequence[Size]) -> int | None:
    """What -1 stands for, if all the formulas cancel."""
    sides = whole, [size for size in target if size != -1]
    formulas = [Counter(filterfalse(is_fixed, side)) for side in sides]
    above, below = (product(filter(is_fixed, side)) for side in sides)
    return above // below if below and formulas[0] == formulas[1] else None


def reshape(x: Tensor, target: Sequence[Size]) -> Tensor:
    """One size may be -1, for what is left."""
    target = list(target)
    if tuple(target) == x.shape:
        return x
    shape = [_left_over(x.shape, target) if size == -1 else size for size in target]
    if all(isinstance(size, int) for size in (*x.shape, *shape)) and product(shape) != product(
        x.shape
    ):
        raise Unsupported(f"an array of shape {x.shape} cannot take shape {tuple(target)}")

    def build(y: Symbol) -> Symbol:
        kept = (not is_fixed(s) and x.shape[i : i + 1] == (s,) for i, s in enumerate(target))
        codes = tuple(0 if is_kept else size for size, is_kept in zip(target, kept, strict=True))
        if is_fixed(*codes) and 0 not in target and 0 not in x.shape:
            return sym.reshape(y, codes or (1,))
        return sized("reshape", [y], target)

    return derived(build, lambda values: values.reshape(shape), [x], x.dtype, shape)


def flat(x: Tensor) -> Tensor:
    return reshape(x, [product(x.shape)])


def unsqueeze(x: Tensor, *axes: int) -> Tensor:
    shape, rank = list(x.shape), x.rank + len(axes)
    if not all(-rank <= axis < rank for axis in axes):
        raise Unsupported(f"axes {axes} are out of range for {rank} axes")
    for axis in sorted(axis % rank for axis in axes):
        shape.insert(axis, 1)
    return reshape(x, shape)


def squeeze(x: Tensor, *axes: int) -> Tensor:
    dropped = set(map(x.axis, axes))
    return reshape(x, [size for axis, size in enumerate(x.shape) if axis not in dropped])


def along(vector: Tensor, axis: int, rank: int) -> Tensor:
    """Shaped to broadcast along one axis of a tensor of that rank."""
    return reshape(vector, [product(vector.shape), *[1] * (rank - 1 - axis % rank)])


def positions(x: Tensor, axis: int) -> Tensor:
    return along(arange(x.shape[axis]), axis, x.rank)


def transpose(x: Tensor, order: Sequence[int]) -> Tensor:
    axes = tuple(map(x.axis, order))
    if sorted(axes) != list(range(x.rank)):
        raise Unsupported(f"{list(order)} is no order of {x.rank} axes")
    if axes == tuple(range(x.rank)):
        return x
    build, shape = partial(sym.transpose, axes=axes), [x.shape[axis] for axis in axes]
    return derived(build, lambda values: values.transpose(axes), [x], x.dtype, shape)


def move_axis(x: Tensor, axis: int, place: int) -> Tensor:
    order = list(range(x.rank))
    order.insert(x.axis(place), order.pop(x.axis(axis)))
    return transpose(x, order)


def expand(x: Tensor, target: Sequence[Size]) -> Tensor:
    shape: list[Any] = broadcast_shape(x.shape, target)
    if tuple(shape) == x.shape and is_fixed(*target):
        return x
    fold = partial(np.broadcast_to, shape=shape) if is_fixed(*target) else None
    return derived(lambda y: sized("expand", [y], target), fold, [x], x.dtype, shape)


def full(shape: Sequence[Size], number: float, dtype: DType) -> Tensor:
    return expand(constant(number, dtype), shape)


def region(x: Tensor, cuts: dict[int, tuple[Size, Size, Size]]) -> Tensor:
    """``cuts`` has the start, the step and the count for some axes."""
    bounds = [cuts.get(axis, (0, 1, size)) for axis, size in enumerate(x.shape)]
    if bounds == [(0, 1, size) for size in x.shape]:
        return x
    starts, steps, shape = zip(*bounds, strict=True)

    def fold(values: Array) -> Any:
        if not is_fixed(*starts, *steps):
            return None
        return values[np.ix_(*(start + step * np.arange(count) for start, step, count in bounds))]

    numbers = (*starts, *steps, *shape)
    return derived(lambda y: sized("slice", [y], numbers), fold, [x], x.dtype, shape)


def narrow(x: Tensor, axis: int, start: Size, count: Size) -> Tensor:
    return region(x, {x.axis(axis): (start, 1, count)})


def flip(x: Tensor, axis: int) -> Tensor:
    return region(x, {x.axis(axis): (x.shape[axis] - 1, -1, x.shape[axis])})


def pad(x: Tensor, before: Sequence[Size], after: Sequence[Size], fill: float = 0) -> Tensor:
    """For the last axes. A negative margin cuts."""
    before, after = ([*[0] * (x.rank - len(side)), *side] for side in (before, after))
    added = [[at_least(margin, 0) for margin in side] for side in (before, after)]
    sizes = [sum(parts) for parts in zip(x.shape, before, after, strict=True)]
    y = x
    if any(margin != 0 for side in added for margin in side):
        symbol = sized("pad", [x.symbol], [*added[0], *added[1]], fill=float(fill))
        y = Tensor(
            symbol, x.dtype, [size + a + b for size, a, b in zip(x.shape, *added, strict=True)]
        )
    cut = [i for i in range(x.rank) if (before[i], after[i]) != (added[0][i], added[1][i])]
    return region(y, {axis: (at_least(-before[axis], 0), 1, sizes[axis]) for axis in cut})


def concat(parts: Sequence[Tensor], axis: int) -> Tensor:
    # Exporters leave empty constants of any rank here.
    parts = [part for part in parts if part.shape != (0,)] or parts[:1]
    axis = parts[0].axis(axis)
    if len(parts) == 1:
        return parts[0]
    if len({(part.rank, part.dtype) for part in parts}) > 1:
        raise Unsupported("its inputs differ in rank or dtype")
    columns = list(zip(*(part.shape for part in parts), strict=True))
    shape = [next(filter(is_fixed, column), column[0]) for column in columns]
    shape[axis] = sum(columns[axis])

    def fold(*arrays: Array) -> Array:
        return np.concatenate(arrays, axis)

    return derived(partial(sym.concat, dim=axis), fold, parts, parts[0].dtype, shape)


def take(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    axis = x.axis(axis)
    shape = [*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]]
    index, size = indices.number, x.shape[axis]
    if index is not None and is_fixed(size):
        if not -size <= index < size:
            raise Unsupported(f"index {index} is out of range for an axis of size {size}")
        return reshape(narrow(x, axis, int(index) % size, 1), shape)

    def build(data: Symbol, places: Symbol) -> Symbol:
        y = compose("_onnx_gather", "gather", data, places, axis=axis)
        return y if indices.rank or x.rank == 1 else sym.squeeze(y, axis)

    def fold(values: Array, places: Array) -> Any:
        return None if places.dtype == object else np.take(values, places.astype(INT64), axis)

    return derived(build, fold, [x, indices], x.dtype, shape)


def take_along(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    """The indices have the sizes of x on the other axes, or 1."""
    y = compose("_onnx_gather", "gather", x.symbol, indices.symbol, axis=axis, elements=True)
    return Tensor(y, x.dtype, resized(x.shape, axis, indices.shape[axis]))


def resized(shape: Sequence[Size], axis: int, size: Size) -> list[Size]:
    sizes = list(shape)
    sizes[axis] = size
    return sizes


def reduce(name: str, x: Tensor, axes: Iterable[int], keepdims: bool = True) -> Tensor:
    """``name`` is sum, prod, mean, max or min."""
    chosen = tuple(sorted(set(map(x.axis, axes))))
    if not chosen:
        return x
    shape = [1 if axis in chosen else size for axis, size in enumerate(x.shape)]

    def fold(values: Array) -> Any:
        is_exact = name in ("sum", "prod") or (values.dtype != object and name != "mean")
        return (
            getattr(np, name)(values, chosen, keepdims=True) if is_exact and values.size else None
        )

    build = partial(getattr(sym, name), axis=chosen, keepdims=True)
    y = derived(build, fold if x.dtype.kind in "iu" else None, [x], x.dtype, shape)
    return y if keepdims else squeeze(y, *chosen)


def order_of(x: Tensor, axis: int, ascending: bool) -> Tensor:
    return Tensor(sym.argsort(x.symbol, axis, ascending, dtype="int64"), INT64, x.shape)


def compress(x: Tensor, flags: Tensor, axis: int) -> Tensor:
    """The slices where a vector is true. That cuts the plan in two."""
    y = sym.contrib.boolean_mask(x.symbol, flags.symbol, axis=axis)
    return Tensor(y, x.dtype, resized(x.shape, axis, None))


def matmul(a: Tensor, b: Tensor) -> Tensor:
    shape = [*broadcast_shape(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1]]
    return Tensor(compose("_onnx_matmul", "matmul", a.symbol, b.symbol), a.dtype, shape)
