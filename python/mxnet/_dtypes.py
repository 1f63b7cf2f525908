"""The dtypes, and the flags by which the library and files know them."""

from typing import Any

import numpy as np

from .base import MXNetError

# NumPy has no bfloat16, so MXNet spells it as a record that holds the bits.
bfloat16 = np.dtype([("bfloat16", np.uint16)])

DTYPE_BY_FLAG: tuple[Any, ...] = (
    np.float32,
    np.float64,
    np.float16,
    np.uint8,
    np.int32,
    np.int8,
    np.int64,
    np.bool_,
    np.int16,
    np.uint16,
    np.uint32,
    np.uint64,
    bfloat16,
)
_FLAG_BY_DTYPE = {np.dtype(dtype): flag for flag, dtype in enumerate(DTYPE_BY_FLAG)}


def as_dtype(dtype: Any) -> np.dtype[Any]:
    """Like ``numpy.dtype``, but knows "bfloat16", and None means float32."""
    if dtype is None:
        return np.dtype(np.float32)
    if isinstance(dtype, str):
        return bfloat16 if dtype == "bfloat16" else np.dtype(dtype)
    # An array stands for its dtype, which NumPy 2.4 no longer allows for a classic one.
    return np.dtype(dtype if isinstance(dtype, type) else getattr(dtype, "dtype", dtype))


def dtype_name(dtype: Any) -> str:
    resolved = as_dtype(dtype)
    return "bfloat16" if resolved == bfloat16 else resolved.name


def dtype_flag(dtype: Any) -> int:
    flag = _FLAG_BY_DTYPE.get(as_dtype(dtype))
    if flag is None:
        known = ", ".join(map(dtype_name, DTYPE_BY_FLAG))
        raise MXNetError(f"an array cannot have dtype {as_dtype(dtype)}. Use one of {known}.")
    return flag
