"""Elementwise functions of tensors. Operands broadcast, and a number takes their dtype."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from ... import symbol as sym
from ...symbol.register import compose
from ...symbol.symbol import Symbol
from .._support import Unsupported
from . import sizes
from .parameters import Array, DType
from .sizes import Size, choose, is_fixed
from .tensor import BOOL, FLOAT32, FLOAT64, INT64, Tensor, constant, derived, is_float

# What a program's float64 can compute for.
_FORMULA_DTYPES = {BOOL, INT64, np.dtype(np.int32), FLOAT32, FLOAT64}


class _Function(NamedTuple):
    operator: str
    of_arrays: Callable[..., Any] | None = None
    of_sizes: Callable[..., Size] | None = None
    # The operators for a number on the right and on the left.
    with_number: tuple[str, str] | None = None
    is_test: bool = False


def _quotient(a: Array, b: Array) -> Array:
    return a / b if is_float(a.dtype) else (a - np.fmod(a, b)) // b


def _truth(size: Size) -> Size:
    return 1 - sizes.apply("equal", size, 0)


def _usual(name: str, operator: str, of_arrays: Any, *with_number: str) -> _Function:
    scalar = (f"_{with_number[0]}_scalar", f"_{with_number[-1]}_scalar") if with_number else None
    return _Function(operator, of_arrays, partial(sizes.apply, name), scalar)


_FUNCTIONS = {
    "add": _usual("add", "broadcast_add", np.add, "plus"),
    "subtract": _usual("subtract", "broadcast_sub", np.subtract, "minus", "rminus"),
    "multiply": _usual("multiply", "broadcast_mul", np.multiply, "mul"),
    "divide": _usual("divide", "broadcast_div", _quotient, "div", "rdiv"),
    "power": _usual("power", "broadcast_power", np.power, "power", "rpower"),
    "maximum": _usual("maximum", "broadcast_maximum", np.maximum, "maximum"),
    "minimum": _usual("minimum", "broadcast_minimum", np.minimum, "minimum"),
    **{name: _usual(name, name, getattr(np, name)) for name in ("floor", "ceil", "trunc", "sqrt")},
    "mod": _Function("broadcast_mod", np.mod, lambda a, b: a % b),
    "negative": _Function("negative", np.negative, lambda a: -a),
    "abs": _Function("abs", np.abs, lambda a: sizes.at_least(a, -a)),
    "equal": _Function("broadcast_equal", np.equal, partial(sizes.apply, "equal"), is_test=True),
    "less": _Function("broadcast_lesser", np.less, sizes.is_less, is_test=True),
    "less_equal": _Function(
        "broadcast_lesser_equal", np.less_equal, lambda a, b: 1 - sizes.is_less(b, a), is_test=True
    ),
    "and": _Function("broadcast_logical_and", np.logical_and, lambda a, b: a * b),
    "or": _Function("broadcast_logical_or", np.logical_or, sizes.at_least),
    "xor": _Function("broadcast_logical_xor", np.logical_xor, lambda a, b: _truth(a - b)),
    "not": _Function("logical_not", np.logical_not, lambda a: 1 - a),
}


def _joint_size(a: Size | None, b: Size) -> Size | None:
    if a == 1 or b == 1 or a is b:
        return b if a == 1 else a
    fixed = {size for size in (a, b) if isinstance(size, int)}
    if len(fixed) > 1:
        raise Unsupported(f"sizes {a} and {b} do not broadcast")
    return fixed.pop() if fixed else None


def broadcast_shape(*shapes: Sequence[Size]) -> list[Size | None]:
    columns = zip_longest(*map(reversed, shapes), fillvalue=1)
    return [reduce(_joint_size, column) for column in columns][::-1]


def _tensors(*operands: Any) -> list[Tensor]:
    dtype = next(x.dtype for x in operands if isinstance(x, Tensor))
    if other := next((x for x in operands if isinstance(x, Tensor) and x.dtype != dtype), None):
        raise Unsupported(f"its inputs have dtypes {dtype} and {other.dtype}")
    return [x if isinstance(x, Tensor) else cast(_number(x), dtype) for x in operands]


def _number(size: Size) -> Tensor:
    return constant(size, INT64 if isinstance(size, int) else FLOAT64)


def _rounded(size: Size, dtype: DType) -> Size:
    return sizes.apply("float32", size) if dtype == FLOAT32 else size


def _each(function: Callable[..., Size], *arrays: Array) -> Array:
    results = np.frompyfunc(function, len(arrays), 1)(*(array.astype(object) for array in arrays))
    return np.array(results, object)


def apply(name: str, *given: Any) -> Tensor:
    """``name`` is one of the table above, or else that of an operator with one input."""
    function, operands = _FUNCTIONS.get(name, _Function(name)), _tensors(*given)
    dtype = operands[0].dtype
    result = BOOL if function.is_test else dtype

    def of_sizes(*elements: Size) -> Size:
        size = function.of_sizes(*elements)  # type: ignore[misc]
        is_cut = name == "divide" and not is_float(dtype)
        return sizes.apply("trunc", size) if is_cut else _rounded(size, result)

    def fold(*arrays: Array) -> Any:
        if all(array.dtype != object for array in arrays):
            return function.of_arrays and np.asarray(function.of_arrays(*arrays))
        return _each(of_sizes, *arrays) if function.of_sizes and dtype in _FORMULA_DTYPES else None

    def build(*symbols: Symbol) -> Symbol:
        y = compose(function.operator, function.operator, *symbols)
        return sym.cast(y, "bool") if function.is_test and dtype != BOOL else y

    shape = broadcast_shape(*(x.shape for x in operands))
    if function.with_number and is_float(dtype) and any(x.known is None for x in operands):
        for (x, other), operator in zip(
            (operands, operands[::-1]), function.with_number, strict=True
        ):
            if other.number is not None and other.rank <= x.rank:
                return Tensor(compose(operator, operator, x.symbol, other.number), dtype, shape)
    return derived(build, fold, operands, result, shape)


def cast(x: Tensor, dtype: DType) -> Tensor:
    def of_size(size: Size) -> Size:
        if dtype == BOOL:
            return _truth(size)
        is_cut = is_float(x.dtype) and not is_float(dtype)
        return sizes.apply("trunc", size) if is_cut else _rounded(size, dtype)

    def fold(values: Array) -> Any:
        if values.dtype != object:
            return values
        return _each(of_size, values) if dtype in _FORMULA_DTYPES else None

    if x.dtype == dtype:
        return x
    return derived(lambda y: sym.cast(y, dtype.name), fold, [x], dtype, x.shape)


def widened(x: Tensor) -> Tensor:
    """A formula of several steps computes the half types in float32."""
    return cast(x, FLOAT32) if is_float(x.dtype) and x.dtype.itemsize < 4 else x


def where(condition: Tensor, a: Any, b: Any) -> Tensor:
    def fold(*arrays: Array) -> Any:
        return np.where(*arrays) if is_fixed(*arrays[0].flat) else _each(choose, *arrays)

    operands = [condition, *_tensors(a, b)]
    shape = broadcast_shape(*(x.shape for x in operands))
    build = partial(compose, "_onnx_where", "where")
    return derived(build, fold, operands, operands[1].dtype, shape)


def bitwise(function: str, a: Any, b: Any) -> Tensor:
    operands = _tensors(a, b)
    build = partial(compose, "_onnx_bitwise", "bitwise", function=function)
    shape = broadcast_shape(*(x.shape for x in operands))
    return derived(build, None, operands, operands[0].dtype, shape)


def clamp(x: Tensor, low: Any, high: Any) -> Tensor:
    return apply("minimum", apply("maximum", x, low), high)


def equal(a: Any, b: Any) -> Tensor:
    return apply("equal", a, b)


def round_to_even(x: Tensor) -> Tensor:
    is_half = equal(apply("abs", x - apply("trunc", x)), 0.5)
    return where(is_half, apply("round", x / 2) * 2, apply("round", x))
