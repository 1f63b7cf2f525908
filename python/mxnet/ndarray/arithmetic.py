"""Functions of two operands, each of which may be an array or a number.

Args:
    lhs, rhs: The operands.
    base, exp: The operands.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .. import _core
from .._docstrings import explain_functions
from ..base import numeric_types

if TYPE_CHECKING:
    from ..ndarray import NDArray

__all__ = [
    "add",
    "divide",
    "equal",
    "greater",
    "greater_equal",
    "lesser",
    "lesser_equal",
    "logical_and",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "modulo",
    "multiply",
    "not_equal",
    "power",
    "subtract",
    "true_divide",
]

Binary = Callable[[Any, Any], Any]
_Array = _core.Array


def _number(value: Any) -> float:
    if not isinstance(value, numeric_types):
        raise TypeError(
            f"an NDArray cannot be combined with {type(value).__name__}. "
            "Use a number, or convert it with mx.nd.array."
        )
    return float(value)


def _binary(doc: str, on_arrays: str, on_right: str, on_left: str, on_numbers: Binary) -> Binary:
    """Name the operators for two arrays, and for a number on the right or on the left."""
    with_array, with_right, with_left = (
        _core.find_operator(name).call for name in (on_arrays, on_right, on_left)
    )

    def function(lhs: Any, rhs: Any) -> Any:
        if isinstance(lhs, _Array):
            if isinstance(rhs, _Array):
                return with_array((lhs, rhs), None)
            return with_right((lhs, _number(rhs)), None)
        if isinstance(rhs, _Array):
            return with_left((rhs, _number(lhs)), None)
        _number(lhs), _number(rhs)
        return on_numbers(lhs, rhs)

    function.__doc__ = f"Return {doc}, with broadcasting. Either operand may be a number."
    return function


def in_place(on_arrays: str, on_right: str) -> Binary:
    """Return the method for an operator such as ``+=``."""
    with_array, with_right = (_core.find_operator(name).call for name in (on_arrays, on_right))

    def method(self: Any, other: Any) -> Any:
        if isinstance(other, _Array):
            return with_array((self, other), {"out": self})
        return with_right((self, _number(other)), {"out": self})

    return method


def _test(doc: str, name: str, mirrored: str, test: Binary) -> Binary:
    operators = (f"broadcast_{name}", f"_{name}_scalar", f"_{mirrored}_scalar")
    return _binary(f"1 where {doc} and 0 elsewhere", *operators, lambda a, b: int(test(a, b)))


add = _binary("the sum", "broadcast_add", "_plus_scalar", "_plus_scalar", operator.add)
subtract = _binary(
    "the difference", "broadcast_sub", "_minus_scalar", "_rminus_scalar", operator.sub
)
multiply = _binary("the product", "broadcast_mul", "_mul_scalar", "_mul_scalar", operator.mul)
divide = _binary("the quotient", "broadcast_div", "_div_scalar", "_rdiv_scalar", operator.truediv)
true_divide = divide
modulo = _binary("the remainder", "broadcast_mod", "_mod_scalar", "_rmod_scalar", operator.mod)
_power = _binary("the power", "broadcast_power", "_power_scalar", "_rpower_scalar", operator.pow)
maximum = _binary("the larger", "broadcast_maximum", "_maximum_scalar", "_maximum_scalar", max)
minimum = _binary("the smaller", "broadcast_minimum", "_minimum_scalar", "_minimum_scalar", min)

equal = _test("they are equal", "equal", "equal", operator.eq)
not_equal = _test("they differ", "not_equal", "not_equal", operator.ne)
greater = _test("lhs > rhs", "greater", "lesser", operator.gt)
greater_equal = _test("lhs >= rhs", "greater_equal", "lesser_equal", operator.ge)
lesser = _test("lhs < rhs", "lesser", "greater", operator.lt)
lesser_equal = _test("lhs <= rhs", "lesser_equal", "greater_equal", operator.le)
logical_and = _test("both are nonzero", "logical_and", "logical_and", lambda a, b: bool(a and b))
logical_or = _test("either is nonzero", "logical_or", "logical_or", lambda a, b: bool(a or b))
logical_xor = _test(
    "just one is nonzero", "logical_xor", "logical_xor", lambda a, b: bool(a) != bool(b)
)


def power(base: float | NDArray, exp: float | NDArray) -> Any:
    """Return the power, with broadcasting. Either operand may be a number."""
    return _power(base, exp)


for _name in __all__:
    globals()[_name].__name__ = globals()[_name].__qualname__ = _name


explain_functions(globals())
