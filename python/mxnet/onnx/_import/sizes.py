"""Numbers that follow from the shapes of a call, and so are known only when a plan is made."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ...symbol.register import compose
from ...symbol.symbol import Symbol

# The functions of src/ops/onnx/sized.cc.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "minimum": min,
    "maximum": max,
    "equal": lambda a, b: int(a == b),
    "less": lambda a, b: int(a < b),
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "sqrt": math.sqrt,
    "float32": lambda a: float(np.float32(a)),
}
_NEUTRAL = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}
# ONNX writes the largest int64 for "to the end", which a program's float64 would round too far.
_FAR = 2**62


def _operator(function: str, is_reflected: bool = False) -> Callable[[Formula, Any], Any]:
    def method(self: Formula, other: Any) -> Any:
        if not isinstance(other, Formula | int | float):
            return NotImplemented
        return apply(function, other, self) if is_reflected else apply(function, self, other)

    return method


class Formula:
    """A function of numbers and other formulas. "size" and "rank" start with a tensor."""

    __slots__ = ("function", "operands")

    def __init__(self, function: str, *operands: Any) -> None:
        self.function, self.operands = function, operands

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("multiply")
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)

    def __neg__(self) -> Size:
        return 0 - self

    def __floordiv__(self, other: Size) -> Size:
        return apply("floor", self / other)

    def __rfloordiv__(self, other: Size) -> Size:
        return apply("floor", other / self)

    def __mod__(self, other: Size) -> Size:
        return self - self // other * other

    def __rmod__(self, other: Size) -> Size:
        return other - other // self * self


# A Python number, or a Formula.
Size = Any


def is_fixed(*sizes: Size) -> bool:
    return not any(isinstance(size, Formula) for size in sizes)


def apply(function: str, *operands: Size) -> Size:
    if is_fixed(*operands):
        return _FUNCTIONS[function](*operands)
    if function in _NEUTRAL and operands[1] == _NEUTRAL[function]:
        return operands[0]
    return Formula(function, *operands)


def choose(condition: Size, a: Size, b: Size) -> Size:
    if is_fixed(condition):
        return a if condition else b
    return a if a == b else Formula("select", condition, a, b)


def is_less(a: Size, b: Size) -> Size:
    is_size = isinstance(a, Formula) and a.function == "size"
    return 0 if is_size and b == 0 else apply("less", a, b)


def at_least(size: Size, bound: Size) -> Size:
    return apply("maximum", size, bound)


def at_most(size: Size, bound: Size) -> Size:
    return apply("minimum", size, bound)


def ceil_div(a: Size, b: Size) -> Size:
    return -(-a // b) if is_fixed(a, b) else apply("ceil", a / b)


def product(sizes: Iterable[Size]) -> Size:
    return reduce(operator.mul, sizes, 1)


def sized(
    name: str, inputs: Sequence[Symbol], numbers: Iterable[Size], /, **settings: Any
) -> Symbol:
    """Apply the operator _onnx_<name>, with the program that gives it these numbers."""
    inputs, steps = list(inputs), list[str]()
    results: dict[int, str] = {}

    def word(size: Any) -> str:
        if isinstance(size, int):
            return str(max(min(int(size), _FAR), -_FAR))
        if isinstance(size, float):
            return repr(size)
        if not isinstance(size, Formula):
            if not any(size.symbol is known for known in inputs):
                inputs.append(size.symbol)
            return str([size.symbol is known for known in inputs].index(True))
        if id(size) not in results:
            steps.append(" ".join([size.function, *map(word, size.operands)]))
            results[id(size)] = f"${len(steps) - 1}"
        return results[id(size)]

    steps.append(" ".join(["return", *map(word, list(numbers))]))
    return compose(f"_onnx_{name}", name, *inputs, program="; ".join(steps), **settings)
