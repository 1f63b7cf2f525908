"""Comparing arrays. Two values agree if |a - b| <= atol + rtol * |b|.

Args:
    a, b, x, y, array1, array2: The arrays to compare.
    t1, t2: The tuples to compare.
    dat: The array.
    rtol, atol: The relative and the absolute tolerance.
    etol: The share of elements that may disagree.
    tol, default_tol: The tolerance that is asked for, and a dict of defaults by dtype.
    dtype: The type whose default is wanted.
    equal_nan: Count NaN as equal to NaN.
    use_broadcast: Let the shapes differ, if they broadcast.
    names: What the message calls the two arrays.
    mismatches: The first of these numbers limits the elements that the message lists.
    index: The position of the values.
    maxError: Call it the place of the largest error.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._docstrings import explain_functions
from .._typing import DType
from ..ndarray import NDArray

__all__ = [
    "almost_equal",
    "assert_allclose",
    "assert_almost_equal",
    "assert_almost_equal_ignore_nan",
    "assert_almost_equal_with_err",
    "checkShapes",
    "compare_ndarray_tuple",
    "default_atols",
    "default_numeric_eps",
    "default_rtols",
    "effective_dtype",
    "get_atol",
    "get_etol",
    "get_rtol",
    "get_tolerance",
    "get_tols",
    "locationError",
    "same",
    "same_array",
]

Tolerances = dict[np.dtype[Any], float]

_FLOATS = [np.dtype(name) for name in ("float16", "float32", "float64")]
_EXACT = [np.dtype(n) for n in ("bool", "int8", "uint8", "int32", "uint32", "int64", "uint64")]


def _by_dtype(*for_floats: float) -> Tolerances:
    return dict(zip(_FLOATS, for_floats, strict=True)) | dict.fromkeys(_EXACT, 0)


def default_rtols() -> Tolerances:
    """Return the relative tolerance of each dtype."""
    return _by_dtype(1e-2, 1e-4, 1e-5)


def default_atols() -> Tolerances:
    """Return the absolute tolerance of each dtype."""
    return _by_dtype(1e-1, 1e-3, 1e-20)


def default_numeric_eps() -> Tolerances:
    """Return the step of finite differences for each floating-point dtype."""
    return dict(zip(_FLOATS, (2**-6, 2**-9, 2**-14), strict=True))


def effective_dtype(dat: Any) -> np.dtype[Any]:
    """Return the dtype whose tolerances suit an array."""
    return np.dtype(dat.dtype)


def get_tolerance(dat: Any, tol: Any, default_tol: Tolerances) -> float:
    """Return ``tol`` if it is a number, and else the entry of either dict for the array's dtype."""
    if not isinstance(tol, dict | None):
        return tol
    return (default_tol | (tol or {}))[effective_dtype(dat)]


def get_tols(
    x: Any,
    y: Any,
    rtol: float | Mapping[Any, float] | None,
    atol: float | Mapping[Any, float] | None,
) -> tuple[float, float]:
    """Return the (rtol, atol) for comparing two arrays: those of the less exact."""
    arrays = [a if hasattr(a, "dtype") else np.asarray(a) for a in (x, y)]
    return (
        max(get_tolerance(array, rtol, default_rtols()) for array in arrays),
        max(get_tolerance(array, atol, default_atols()) for array in arrays),
    )


def get_atol(atol: float | None = None, dtype: DType = np.float64) -> float:
    """Return ``atol``, or by default that of the dtype."""
    return default_atols()[np.dtype(dtype)] if atol is None else atol


def get_rtol(rtol: float | None = None, dtype: DType = np.float64) -> float:
    """Return ``rtol``, or by default that of the dtype."""
    return default_rtols()[np.dtype(dtype)] if rtol is None else rtol


def get_etol(etol: float | None = None) -> float:
    """Return the share of elements that may disagree, by default none."""
    return etol or 0


def _values(array: Any) -> Any:
    return array.asnumpy() if isinstance(array, NDArray) else np.asarray(array)


def same(a: Any, b: Any) -> bool:
    """Return whether two arrays are exactly equal."""
    return np.array_equal(_values(a), _values(b))


def same_array(array1: NDArray, array2: NDArray) -> bool:
    """Return whether two NDArrays are the same memory."""
    if array1.shape != array2.shape or not same(array1, array2):
        return False
    before = array1.copy()
    array1[:] = before == 0
    follows = same(array1, array2)
    array1[:] = before
    return follows


def checkShapes(a: Any, b: Any) -> None:
    """Check that two arrays have one shape."""
    if a.shape != b.shape:
        raise AssertionError(f"the shapes {a.shape} and {b.shape} differ")


def almost_equal(
    a: Any,
    b: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    use_broadcast: bool = True,
) -> bool:
    """Return whether all elements agree, by default within the tolerances of float64."""
    a, b = _values(a), _values(b)
    if not use_broadcast:
        checkShapes(a, b)
    return np.allclose(a, b, get_rtol(rtol), get_atol(atol), equal_nan)


def locationError(
    a: Any, b: Any, index: tuple[int, ...], names: Sequence[str], maxError: bool = False
) -> str:
    """Describe the two values at an index."""
    which = "the largest error" if maxError else "an error"
    return f"{which} is at {index}: {names[0]}={a[index]}, {names[1]}={b[index]}"


def assert_almost_equal_with_err(
    a: Any,
    b: Any,
    rtol: float | Mapping[Any, float] | None = None,
    atol: float | Mapping[Any, float] | None = None,
    etol: float | None = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    mismatches: tuple[int, int] = (10, 10),
) -> None:
    """Like ``assert_almost_equal``, but the share ``etol`` of the elements may disagree."""
    a, b = _values(a), _values(b)
    rtol, atol = get_tols(a, b, rtol, atol)
    try:
        a, b = np.broadcast_arrays(*np.atleast_1d(a, b))
    except ValueError as error:
        raise AssertionError(f"the shapes {a.shape} and {b.shape} do not broadcast") from error
    if rtol == atol == 0 and {a.dtype.kind, b.dtype.kind} <= set("biu"):
        wrong = a != b  # as floats, large integers would merge
    else:
        wrong = ~np.isclose(a, b, rtol, atol, equal_nan)
    if wrong.sum() <= get_etol(etol) * wrong.size:
        return
    with np.errstate(all="ignore"):
        x, y = a[wrong].astype(float), b[wrong].astype(float)
        excess = np.nan_to_num(abs(x - y) / (atol + rtol * abs(y)), nan=np.inf)
    worst = np.argwhere(wrong)[np.argsort(-excess, kind="stable")[: max(mismatches[0], 1)]].tolist()
    lines = [locationError(a, b, tuple(at), names, at is worst[0]) for at in worst]
    summary = f"{wrong.sum()} of {wrong.size} elements differ by more than {rtol=}, {atol=}"
    raise AssertionError("\n".join([summary, *lines]))


def assert_almost_equal(
    a: Any,
    b: Any,
    rtol: float | Mapping[Any, float] | None = None,
    atol: float | Mapping[Any, float] | None = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    use_broadcast: bool = True,
    mismatches: tuple[int, int] = (10, 10),
) -> None:
    """Check that all elements agree, by default within the tolerances of the less exact dtype.

    The message lists the ``mismatches[0]`` worst elements.
    """
    if not use_broadcast:
        checkShapes(a, b)
    assert_almost_equal_with_err(a, b, rtol, atol, 0, names, equal_nan, mismatches)


def assert_allclose(
    a: Any, b: Any, rtol: float = 1e-7, atol: float = 0, equal_nan: bool = True
) -> None:
    """``assert_almost_equal`` with NumPy's defaults."""
    assert_almost_equal(a, b, rtol, atol, equal_nan=equal_nan)


def assert_almost_equal_ignore_nan(
    a: Any,
    b: Any,
    rtol: float | Mapping[Any, float] | None = None,
    atol: float | Mapping[Any, float] | None = None,
    names: Sequence[str] = ("a", "b"),
) -> None:
    """Like ``assert_almost_equal``, apart from the places where either is NaN."""
    a, b = _values(a), _values(b)
    ignored = np.isnan(a) | np.isnan(b)
    assert_almost_equal(np.where(ignored, 0, a), np.where(ignored, 0, b), rtol, atol, names)


def compare_ndarray_tuple(
    t1: Any,
    t2: Any,
    rtol: float | Mapping[Any, float] | None = None,
    atol: float | Mapping[Any, float] | None = None,
) -> None:
    """Check that the arrays of two nested tuples agree. None agrees with anything."""
    if isinstance(t1, tuple | list) and t2 is not None:
        for first, second in zip(t1, t2, strict=False):
            compare_ndarray_tuple(first, second, rtol, atol)
    elif t1 is not None and t2 is not None:
        assert_almost_equal(t1, t2, rtol, atol)


explain_functions(globals())
