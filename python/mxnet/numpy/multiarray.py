"""The array class of ``mx.np``."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._docstrings import shares_arguments
from .._dtypes import as_dtype
from .._typing import DType
from ..context import Context, takes_device
from ..ndarray import NDArray
from ..util import np_shape
from . import elementwise, indexing, products
from ._dispatch import op
from .methods import Methods, one_or_many


def _in_place(function: Callable[..., Any]) -> Callable[..., Any]:
    # The kinds of dtype that the function keeps.
    kinds = "f" if function is elementwise.divide else "fiu"

    def method(self: ndarray, other: Any) -> Any:
        dtype = self.dtype
        if dtype.kind in kinds and getattr(other, "dtype", dtype) == dtype:
            return function(self, other, self)
        return op.cast(function(self, other), dtype=dtype, out=self)

    return method


class ndarray(Methods, NDArray):  # type: ignore[misc]
    """An array with NumPy's rules. Make one with ``mx.np.array``.

    Contiguous slices share memory with the original. All else copies.

    Args:
        handle: Another array, to make a second reference to it.
    """

    __slots__ = ()
    __hash__ = NDArray.__hash__

    __getitem__, __setitem__ = indexing.get_item, indexing.set_item
    __iadd__, __isub__ = _in_place(elementwise.add), _in_place(elementwise.subtract)
    __imul__, __itruediv__ = _in_place(elementwise.multiply), _in_place(elementwise.divide)
    __imod__, __iand__ = _in_place(elementwise.mod), _in_place(elementwise.bitwise_and)
    __ior__, __ixor__ = _in_place(elementwise.bitwise_or), _in_place(elementwise.bitwise_xor)
    __imatmul__, __ifloordiv__ = _in_place(products.matmul), _in_place(elementwise.floor_divide)
    __ilshift__ = _in_place(elementwise.bitwise_left_shift)
    __irshift__ = _in_place(elementwise.bitwise_right_shift)

    @property
    def dtype(self) -> Any:
        return np.dtype(_core.dtype_of(self))

    def _place(self) -> str:
        return "" if self.context.device_type.startswith("cpu") else str(self.context)

    def __repr__(self) -> str:
        values = self.asnumpy()
        text = np.array2string(values, separator=", ", prefix="array(")
        notes = [f"shape={self.shape}"] * (self.size == 0 and self.ndim > 1)
        notes += [f"dtype={values.dtype}"] * (self.dtype not in (np.float32, np.bool_))
        notes += [f"ctx={self._place()}"] * bool(self._place())
        return f"array({', '.join([text, *notes])})"

    def __str__(self) -> str:
        return f"{self.asnumpy()!s} @{self._place()}".removesuffix(" @")

    def __format__(self, spec: str) -> str:
        return format(self.asnumpy(), spec) if spec else str(self)

    def _number(self) -> Any:
        if self.size != 1:
            raise TypeError(f"an array of shape {self.shape} is not one number")
        return self.item()

    def __float__(self) -> float:
        return float(self._number())

    def __int__(self) -> int:
        return int(self._number())

    def __index__(self) -> int:
        if self.shape or not np.issubdtype(self.dtype, np.integer):
            raise TypeError("only an integer array of rank 0 can be an index")
        return operator.index(self.asscalar())

    def __reduce__(self) -> tuple[Any, ...]:
        with np_shape():
            return super().__reduce__()

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        from ..numpy_dispatch_protocol import call_ufunc

        return call_ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        from ..numpy_dispatch_protocol import call_function

        return call_function(function, args, kwargs)

    def item(self, *args: int) -> Any:
        """Return one element as a Python number.

        Args:
            *args: Its position, unless it is the only one.
        """
        return self.asnumpy().item(*args)

    def tolist(self) -> Any:
        """Return the elements in nested lists."""
        return self.asnumpy().tolist()

    def as_nd_ndarray(self) -> NDArray:
        """Return the same array with the rules of ``mx.nd``."""
        return NDArray(self)

    def as_np_ndarray(self) -> ndarray:
        return self

    def as_in_ctx(self, ctx: Context) -> Any:
        """Return the array itself if it is on that device, or else a copy there.

        Args:
            ctx: The device.
        """
        return self.as_in_context(ctx)

    to_device = takes_device(as_in_ctx)

    def copyto(self, other: NDArray | Context) -> Any:
        with np_shape():
            result = super().copyto(other)
        return result if result is other else ndarray(result)

    def astype(  # type: ignore[override]
        self,
        dtype: DType,
        order: str | bool = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Any:
        """Return the array in another dtype.

        Args:
            dtype: That type.
            order, casting, subok: NumPy's options, with their default values.
            copy: If False, an array that has the dtype already is returned as it is.
        """
        copy = order if isinstance(order, bool) else copy  # its place for mx.nd
        target = as_dtype(np.float64 if dtype is None else dtype)
        if casting != "unsafe" and not np.can_cast(self.dtype, target, casting):  # type: ignore[arg-type]
            raise TypeError(f"casting {as_dtype(self.dtype)} to {target} is not {casting!r}")
        return self if not copy and target == self.dtype else op.cast(self, dtype=target)

    def reshape(self, *shape: Any, order: str = "C") -> Any:
        """Return a copy with another shape, one of whose sizes may be -1.

        Args:
            *shape: The sizes, one by one or as a tuple.
            order: Only "C", for rows first.
        """
        return op.reshape(self, newshape=one_or_many(shape), order=order)

    @shares_arguments(reshape)
    def reshape_view(self, *shape: Any) -> Any:
        """Like ``reshape``, but the result shares the array's memory."""
        return self._view("_np_reshape", newshape=one_or_many(shape))

    @shares_arguments(NDArray.attach_grad)
    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """As for ``mx.nd``, except that "null" leaves the array with no gradient buffer."""
        if grad_req == "null":
            return _core.assign_handle(self, self.detach())
        super().attach_grad(grad_req, stype)

    @property
    def grad(self) -> Any:
        buffer = _core.gradient_of(self)
        return ndarray(buffer) if type(buffer) is NDArray else buffer


ndarray.__module__ = "mxnet.numpy"  # as in the pickles of 1.9.1
_core.set_numpy_class(ndarray)
