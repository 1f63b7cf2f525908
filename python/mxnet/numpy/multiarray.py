"""The array class of ``mx.np``."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..base import MXNetError
from ..ndarray import NDArray
from ..util import np_shape


def with_numpy_rules(function: Callable[..., Any]) -> Callable[..., Any]:
    """Run a function of ``mx.nd`` in NumPy-shape mode, and return its array as an ``ndarray``."""

    @functools.wraps(function)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        with np_shape():
            result = function(*args, **kwargs)
        return ndarray(result) if type(result) is NDArray else result

    return wrapped


def _comparison(name: str) -> Callable[..., Any]:
    compare = with_numpy_rules(getattr(NDArray, name))
    return lambda self, other: compare(self, other).astype(np.bool_)


class ndarray(NDArray):
    """An array that can have rank 0 or size 0. Make one with ``mx.np.array``."""

    __slots__ = ()

    def __repr__(self) -> str:
        return repr(self.asnumpy())

    def __str__(self) -> str:
        return str(self.asnumpy())

    def __float__(self) -> float:
        return float(self.asscalar())

    def __int__(self) -> int:
        return int(self.asscalar())

    def item(self, *args: int) -> Any:
        """Return one element as a Python number."""
        return self.asnumpy().item(*args)

    def as_nd_ndarray(self) -> NDArray:
        """Return the same array with the rules of ``mx.nd``."""
        return NDArray(self)

    @with_numpy_rules
    def reshape(self, *shape: Any) -> NDArray:
        """Return a view with another shape, one of whose sizes may be -1."""
        sizes = tuple(np.ravel(shape).astype(int).tolist())
        known = math.prod(size for size in sizes if size != -1)
        exact = tuple(self.size // max(known, 1) if size == -1 else size for size in sizes)
        if sizes.count(-1) > 1 or min(exact, default=0) < 0 or math.prod(exact) != self.size:
            raise MXNetError(f"reshape: an array of shape {self.shape} cannot become {sizes}")
        return self._view("_np_reshape", newshape=exact)


for _name in ("add", "sub", "mul", "truediv", "mod", "pow"):
    for _spelling in (f"__{_name}__", f"__r{_name}__"):
        setattr(ndarray, _spelling, with_numpy_rules(getattr(NDArray, _spelling)))
for _name in ("__neg__", "__abs__", "__getitem__", "astype", "copy", "copyto", "detach"):
    setattr(ndarray, _name, with_numpy_rules(getattr(NDArray, _name)))
for _name in ("sum", "mean", "prod", "max", "min"):
    setattr(ndarray, _name, with_numpy_rules(getattr(NDArray, _name)))
for _name in ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"):
    setattr(ndarray, _name, _comparison(_name))
for _name in ("T", "grad"):
    setattr(ndarray, _name, property(with_numpy_rules(getattr(NDArray, _name).fget)))
