"""Functions that work element by element.

Args:
    x1, x2: The operands, which broadcast. Either may be a number.
    decimals: The number of decimal places.
    a_min, a_max: The bounds.
    condition: An array of booleans.
    **kwargs: The other options of NumPy's ufuncs, with their default values only.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._docstrings import explain_functions
from ..util import refuse_ufunc_options
from . import _arguments
from ._dispatch import NUMBER, TENSOR, op

if TYPE_CHECKING:
    from .._typing import ArrayLike
    from ..ndarray import NDArray
    from .multiarray import ndarray

Function = Callable[..., Any]
_Array = _core.Array


def _named(function: Function, name: str) -> Function:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"Apply ``numpy.{name}`` to each element, with a gradient where it has one."
    return function


def _unary(name: str, operator: str = "") -> Function:
    call, is_test = getattr(op, operator or name), name.startswith("is")

    def function(x: Any, out: Any = None, **kwargs: Any) -> Any:
        if out is None and not kwargs and isinstance(x, _Array):
            return call(x)
        refuse_ufunc_options(name, kwargs)
        if is_test and out is not None and out.dtype != np.bool_:
            raise TypeError(f"{name}: out must be of dtype bool")
        return getattr(np, name)(x) if isinstance(x, NUMBER) else call(x, out=out)

    return _named(function, name)


def _binary(name: str, mirrored: str = "") -> Function:
    """``mirrored`` is the operator for a number on the left, if the order matters."""
    on_tensors, on_right = getattr(op, name), getattr(op, f"{name}_scalar")
    on_left = getattr(op, f"{mirrored or name}_scalar")

    def function(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
        if kwargs:
            refuse_ufunc_options(name, kwargs)
        if isinstance(x2, _Array) and isinstance(x1, _Array):
            return on_tensors(x1, x2) if out is None else on_tensors(x1, x2, out=out)
        if isinstance(x2, NUMBER):
            if not isinstance(x1, _Array) and isinstance(x1, NUMBER):
                return getattr(np, name)(x1, x2)
            return on_right(x1, scalar=float(x2), is_int=not isinstance(x2, _REAL), out=out)
        if isinstance(x1, NUMBER):
            return on_left(x2, scalar=float(x1), is_int=not isinstance(x1, _REAL), out=out)
        for operand in (x1, x2):
            if not isinstance(operand, _OPERAND):
                raise TypeError(f"{name} takes arrays and numbers, not {type(operand).__name__}")
        return on_tensors(x1, x2, out=out)

    return _named(function, name)


_REAL = (float, np.floating)
_OPERAND = (*TENSOR, np.ndarray, list, tuple)

absolute, abs, fabs = _unary("absolute"), _unary("abs"), _unary("fabs", "abs")
negative, reciprocal, sign = map(_unary, ("negative", "reciprocal", "sign"))
square, sqrt, cbrt = map(_unary, ("square", "sqrt", "cbrt"))
exp, expm1, log, log1p, log2, log10 = map(_unary, ("exp", "expm1", "log", "log1p", "log2", "log10"))
ceil, floor, fix, trunc, rint = map(_unary, ("ceil", "floor", "fix", "trunc", "rint"))
sin, cos, tan, sinh, cosh, tanh = map(_unary, ("sin", "cos", "tan", "sinh", "cosh", "tanh"))
arcsin, arccos, arctan = map(_unary, ("arcsin", "arccos", "arctan"))
arcsinh, arccosh, arctanh = map(_unary, ("arcsinh", "arccosh", "arctanh"))
degrees, rad2deg = _unary("degrees"), _unary("rad2deg", "degrees")
radians, deg2rad = _unary("radians"), _unary("deg2rad", "radians")
isnan, isinf, isfinite = map(_unary, ("isnan", "isinf", "isfinite"))
isposinf, isneginf, logical_not = map(_unary, ("isposinf", "isneginf", "logical_not"))
bitwise_not, invert = _unary("bitwise_not"), _unary("invert", "bitwise_not")

add, multiply, maximum, minimum = map(_binary, ("add", "multiply", "maximum", "minimum"))
hypot, lcm, equal, not_equal = map(_binary, ("hypot", "lcm", "equal", "not_equal"))
bitwise_and, bitwise_or, bitwise_xor = map(_binary, ("bitwise_and", "bitwise_or", "bitwise_xor"))
subtract, true_divide, mod, power, arctan2, copysign, ldexp = (
    _binary(name, f"r{name}")
    for name in ("subtract", "true_divide", "mod", "power", "arctan2", "copysign", "ldexp")
)
floor_divide, fmod, bitwise_left_shift, bitwise_right_shift = (
    _binary(name, f"r{name}")
    for name in ("floor_divide", "fmod", "bitwise_left_shift", "bitwise_right_shift")
)
fmax, fmin, gcd, logaddexp = map(_binary, ("fmax", "fmin", "gcd", "logaddexp"))
logical_and, logical_or, logical_xor = map(_binary, ("logical_and", "logical_or", "logical_xor"))
divide, remainder = true_divide, mod
# The names of the array API standard.
asin, acos, atan, atan2, asinh, acosh, atanh = (
    arcsin,
    arccos,
    arctan,
    arctan2,
    arcsinh,
    arccosh,
    arctanh,
)
pow, bitwise_invert = power, invert
less, less_equal = _binary("less", "greater"), _binary("less_equal", "greater_equal")
greater, greater_equal = _binary("greater", "less"), _binary("greater_equal", "less_equal")


def around(x: ArrayLike, decimals: int = 0, out: NDArray | None = None, **kwargs: Any) -> Any:
    """Round to some decimal places. Halves go to the even side."""
    refuse_ufunc_options("around", kwargs)
    return (
        np.around(x, decimals)
        if isinstance(x, NUMBER)
        else op.around(x, decimals=decimals, out=out)
    )


round = round_ = around


def clip(
    a: Any, a_min: ArrayLike | None, a_max: ArrayLike | None, out: NDArray | None = None
) -> Any:
    """Limit each element to a range. One of the bounds may be None."""
    if a_min is None and a_max is None:
        raise ValueError("clip needs at least one bound")
    low, high = -np.inf if a_min is None else a_min, np.inf if a_max is None else a_max
    if isinstance(a, NUMBER) or not isinstance(low, NUMBER) or not isinstance(high, NUMBER):
        return minimum(maximum(a, low), high, out)
    return op.clip(a, a_min=float(low), a_max=float(high), out=out)


def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    **kwargs: Any,
) -> Any:
    """Replace NaN and infinities.

    Args:
        copy: Return a new array. Otherwise ``x`` is changed in place.
        nan: What replaces NaN.
        posinf, neginf: What replaces each infinity. By default the dtype's largest and smallest.
    """
    if isinstance(x, NUMBER):
        return np.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf)
    return op.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf, out=None if copy else x)


def nonzero(a: ArrayLike) -> tuple[Any, ...]:
    """Return the coordinates of the elements that are not zero, as an array for each axis."""
    return tuple(op.transpose(op.nonzero(a)))


def where(condition: ArrayLike, x: ArrayLike | None = None, y: ArrayLike | None = None) -> Any:
    """Choose ``x`` where the condition holds and ``y`` elsewhere. Or call ``nonzero``.

    Args:
        x, y: The values to choose from, which broadcast. Leave both out for ``nonzero``.
    """
    if x is None and y is None:
        return nonzero(condition)
    if isinstance(condition, NUMBER):
        return x if condition else y
    if isinstance(x, NUMBER) and isinstance(y, NUMBER):
        return op.where_scalar2(condition, x=float(x), y=float(y))
    if isinstance(x, NUMBER):
        return op.where_lscalar(condition, y, scalar=float(x))
    if isinstance(y, NUMBER):
        return op.where_rscalar(condition, x, scalar=float(y))
    return op.where(condition, x, y)


def polyval(p: ArrayLike, x: ArrayLike) -> ndarray:
    """Evaluate a polynomial.

    Args:
        p: The coefficients, the highest first.
        x: The points.
    """
    return op.polyval(p, x)


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: float | None = None,
    right: float | None = None,
    period: float | None = None,
) -> ndarray:
    """Join some points by lines, and evaluate those. The result is float64.

    Args:
        x: The coordinates to evaluate at.
        xp, fp: The rising coordinates of the points, and their values.
        left, right: The results outside the points; by default, the nearest value.
        period: If given, coordinates wrap around after this distance.
    """
    xp, fp, x = (a if isinstance(a, TENSOR) else np.asarray(a, np.float64) for a in (xp, fp, x))
    return op.interp(xp, fp, x, left=left, right=right, period=period)


explain_functions(globals(), _arguments)
