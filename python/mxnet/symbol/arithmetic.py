"""Functions of two operands, each of which may be a symbol or a number. None broadcasts.

Args:
    left, right: The operands.
    base, exp: The operands.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._docstrings import explain_functions
from ..base import numeric_types
from .base import SymbolBase
from .register import compose

if TYPE_CHECKING:
    from ..symbol import Symbol

__all__ = ["hypot", "maximum", "minimum", "pow", "power"]

Binary = Callable[[Any, Any], Any]


def _number(value: Any) -> Any:
    if not isinstance(value, numeric_types):
        raise TypeError(
            f"a Symbol cannot be combined with {type(value).__name__}. Use a number or a Symbol."
        )
    return int(value) if isinstance(value, bool) else value


def _binary(
    stem: str, mirrored: str, on_numbers: Binary, on_symbols: str = "", joint: str = ""
) -> Binary:
    """``mirrored`` is the stem of the operator for a number on the left.

    Automatic names are 1.9.1's: ``_plus0`` and ``_plusscalar0``, but ``_equal_scalar0``.
    """

    def with_number(kind: str, symbol: Any, number: Any) -> Any:
        return compose(f"_{kind}_scalar", f"_{kind}{joint}scalar", symbol, scalar=_number(number))

    def function(lhs: Any, rhs: Any) -> Any:
        if isinstance(lhs, SymbolBase) and isinstance(rhs, SymbolBase):
            return compose(on_symbols or f"_{stem}", f"_{stem}", lhs, rhs)
        if isinstance(lhs, SymbolBase):
            return with_number(stem, lhs, rhs)
        if isinstance(rhs, SymbolBase):
            return with_number(mirrored, rhs, lhs)
        return on_numbers(_number(lhs), _number(rhs))

    return function


add = _binary("plus", "plus", operator.add, "elemwise_add")
subtract = _binary("minus", "rminus", operator.sub, "elemwise_sub")
multiply = _binary("mul", "mul", operator.mul, "elemwise_mul")
divide = _binary("div", "rdiv", operator.truediv, "elemwise_div")
modulo = _binary("mod", "rmod", operator.mod)
number_to_the_power = _binary("power", "rpower", operator.pow, joint="_")
equal = _binary("equal", "equal", operator.eq, joint="_")
not_equal = _binary("not_equal", "not_equal", operator.ne, joint="_")
greater = _binary("greater", "lesser", operator.gt, joint="_")
greater_equal = _binary("greater_equal", "lesser_equal", operator.ge, joint="_")
lesser = _binary("lesser", "greater", operator.lt, joint="_")
lesser_equal = _binary("lesser_equal", "greater_equal", operator.le, joint="_")

_power = _binary("power", "rpower", operator.pow)
_maximum = _binary("maximum", "maximum", max)
_minimum = _binary("minimum", "minimum", min)
_hypot = _binary("hypot", "hypot", math.hypot)


def power(base: float | Symbol, exp: float | Symbol) -> Any:
    """Return the power, element by element. Either operand may be a number."""
    return _power(base, exp)


pow = power


def maximum(left: float | Symbol, right: float | Symbol) -> Any:
    """Return the larger, element by element. Either operand may be a number."""
    return _maximum(left, right)


def minimum(left: float | Symbol, right: float | Symbol) -> Any:
    """Return the smaller, element by element. Either operand may be a number."""
    return _minimum(left, right)


def hypot(left: float | Symbol, right: float | Symbol) -> Any:
    """Return the hypotenuse of two legs, element by element. Either may be a number."""
    return _hypot(left, right)


explain_functions(globals())
