"""Arrays with NumPy's rules. Only creation, arithmetic and a few rearrangements exist so far."""

from numpy import bool_, float16, float32, float64, inf, int8, int32, int64, nan, pi, uint8

from . import random
from .creation import arange, array, empty, full, ones, zeros
from .multiarray import ndarray
from .rearrange import array_split, concatenate, reshape, split, stack

__all__ = [
    "arange",
    "array",
    "array_split",
    "bool_",
    "concatenate",
    "empty",
    "float16",
    "float32",
    "float64",
    "full",
    "inf",
    "int8",
    "int32",
    "int64",
    "nan",
    "ndarray",
    "ones",
    "pi",
    "random",
    "reshape",
    "split",
    "stack",
    "uint8",
    "zeros",
]
