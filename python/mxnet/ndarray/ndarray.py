"""The array class."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from .. import _core, _operators
from .._docstrings import shares_arguments
from .._dtypes import DTYPE_BY_FLAG, as_dtype, bfloat16
from .._handles import handle_of
from .._typing import Dims, DType
from ..context import Context
from . import _internal, arithmetic, indexing, op

py_slice = slice
_STORAGE_TYPE_STR_TO_ID = {"undefined": -1, "default": 0, "row_sparse": 1, "csr": 2}
_STORAGE_TYPE_ID_TO_STR = {number: name for name, number in _STORAGE_TYPE_STR_TO_ID.items()}
_DTYPE_MX_TO_NP = {-1: None} | dict(enumerate(DTYPE_BY_FLAG))
_DTYPE_NP_TO_MX = {dtype: flag for flag, dtype in _DTYPE_MX_TO_NP.items()}


def _reflected(function: arithmetic.Binary) -> arithmetic.Binary:
    return lambda self, other: function(other, self)


class NDArray(_core.Array):
    """A dense array of one dtype on one device. Make one with ``mx.nd.array`` or ``mx.nd.zeros``.

    ``reshape`` and slices that are contiguous share memory with the original; other slices copy.

    Operations return at once, and may run later. Reading a result, as ``asnumpy`` does, waits for
    it.

    Args:
        handle: Another array's ``handle``, to make a second reference to it.

    Example:
        >>> x = mx.nd.array([[1, 2], [3, 4]])
        >>> (x * 10 + 1)[0].asnumpy()
        array([11., 21.], dtype=float32)
    """

    __slots__ = ()
    # Has NumPy leave an expression such as ``np.float32(2) * array`` to this class.
    __array_priority__ = 1000.0

    stype = "default"
    writable = True
    split_v2: ClassVar[Callable[..., Any]]

    @property
    def handle(self) -> Any:
        """What the C ABI takes, and ``NDArray(handle)`` to make another reference to this array."""
        return handle_of(self)

    @property
    def dtype(self) -> Any:
        """The NumPy scalar type of the elements."""
        return _core.dtype_of(self)

    @property
    def context(self) -> Context:
        """The device that holds the array."""
        return _core.context_of(self)

    ctx = device = context

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def T(self) -> NDArray:
        """A copy with the axes reversed."""
        return self if self.ndim < 2 else op.transpose(self)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of rank 0 has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[NDArray]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        if self.size > 1:
            raise ValueError(f"an array of shape {self.shape} is neither true nor false")
        return self.size == 1 and bool(self.asscalar())

    def _repr_html_(self) -> str | None:
        from ..notebook import _display

        return _display.of_array(self)

    def __repr__(self) -> str:
        values = (self.astype(np.float32) if self.dtype is bfloat16 else self).asnumpy()
        sizes = "x".join(map(str, self.shape))
        return f"\n{values}\n<{type(self).__name__} {sizes} @{self.context}>"

    def __hash__(self) -> int:
        return id(self) // 16

    def __reduce__(self) -> tuple[Any, ...]:
        # The form of 1.9.1, so that pickles pass both ways.
        return type(self), (None,), {"handle": _core.array_to_record(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        _core.assign_handle(self, _core.array_from_record(state["handle"]))

    def __copy__(self) -> NDArray:
        return self.detach().copy()

    def __deepcopy__(self, memo: Any) -> NDArray:
        return self.__copy__()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("an NDArray cannot become a NumPy array without a copy")
        return np.asarray(self.asnumpy(), dtype)

    __getitem__ = indexing.get_item
    __setitem__ = indexing.set_item

    __add__ = __radd__ = arithmetic.add
    __mul__ = __rmul__ = arithmetic.multiply
    __sub__ = arithmetic.subtract
    __truediv__ = __div__ = arithmetic.divide
    __mod__ = arithmetic.modulo
    __pow__ = arithmetic.power
    __rsub__ = _reflected(arithmetic.subtract)
    __rtruediv__ = __rdiv__ = _reflected(arithmetic.divide)
    __rmod__ = _reflected(arithmetic.modulo)
    __rpow__ = _reflected(arithmetic.power)
    __iadd__ = arithmetic.in_place("broadcast_add", "_plus_scalar")
    __isub__ = arithmetic.in_place("broadcast_sub", "_minus_scalar")
    __imul__ = arithmetic.in_place("broadcast_mul", "_mul_scalar")
    __itruediv__ = __idiv__ = arithmetic.in_place("broadcast_div", "_div_scalar")
    __imod__ = arithmetic.in_place("broadcast_mod", "_mod_scalar")
    __eq__ = arithmetic.equal
    __ne__ = arithmetic.not_equal
    __gt__ = arithmetic.greater
    __ge__ = arithmetic.greater_equal
    __lt__ = arithmetic.lesser
    __le__ = arithmetic.lesser_equal

    def __neg__(self) -> NDArray:
        return op.negative(self)

    __nonzero__ = __bool__

    def __abs__(self) -> NDArray:
        return op.abs(self)

    def wait_to_read(self) -> None:
        """Wait for the writes to this array, and raise the error of one that failed."""
        _core.wait_to_read(self)

    def asnumpy(self) -> np.ndarray[Any, Any]:
        """Return a copy as a NumPy array."""
        values = np.empty(self.shape, self.dtype)
        _core.copy_to_numpy(self, values)
        return values

    def asscalar(self) -> Any:
        """Return the only element, as a NumPy scalar."""
        if self.size != 1:
            raise ValueError(f"asscalar needs an array of one element, not of shape {self.shape}")
        return self.asnumpy().flat[0]

    def astype(self, dtype: DType, copy: bool = True) -> NDArray:
        """Return the array in another dtype.

        Args:
            dtype: That type.
            copy: If False, an array that has the dtype already is returned as it is.
        """
        if not copy and as_dtype(dtype) == self.dtype:
            return self
        return op.cast(self, dtype=as_dtype(dtype))

    def copy(self) -> NDArray:
        """Return a copy on the same device."""
        return _internal._copy(self)

    def copyto(self, other: NDArray | Context) -> NDArray:
        """Copy the array, and return the copy.

        Args:
            other: An array of the same shape and any dtype to copy into, or a device for a new one.
        """
        if isinstance(other, NDArray):
            if self.dtype != other.dtype:
                if self.stype == "default":
                    return op.cast(self.as_in_context(other.context), dtype=other.dtype, out=other)
                return self.astype(other.dtype).copyto(other)
            _core.copy_into(other, self)
            return other
        if isinstance(other, Context):
            return _core.copy_to(self, other)
        raise TypeError(f"copyto takes an NDArray or a Context, not {type(other).__name__}")

    def as_in_context(self, context: Context) -> NDArray:
        """Return the array itself if it is on a device, or else a copy there.

        Args:
            context: The device.
        """
        return self if self.context == context else self.copyto(context)

    def as_nd_ndarray(self) -> NDArray:
        """Return the same array with the rules of ``mx.nd``."""
        return self

    def as_np_ndarray(self) -> Any:
        """Return the same array with the rules of ``mx.np``."""
        return _core.as_numpy(self)

    def tostype(self, stype: str) -> NDArray:
        """Return a copy with another storage type.

        Args:
            stype: "default", "csr" or "row_sparse".
        """
        return op.cast_storage(self, stype=checked_stype(stype))

    def to_dlpack_for_read(self) -> Any:
        """Return a DLPack capsule of the memory, once pending work on it is done."""
        return _core.to_dlpack(self)

    to_dlpack_for_write = to_dlpack_for_read

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Return a capsule as the array API standard says. Any stream may use it at once."""
        is_plain = stream is dl_device is None and not copy and self.stype == "default"
        if is_plain and max_version is not None and max_version[0] >= 1:
            return _core.to_versioned_dlpack(self, False)
        from .sharing import lend

        return lend(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _core.dlpack_device(self)

    def _sync_copyfrom(self, source_array: Any) -> None:
        self[:] = np.asarray(source_array)

    def _view(self, operator: str, **attributes: Any) -> NDArray:
        return _core.find_operator(operator).view(self, 0, attributes)

    def reshape(self, *shape: Any, **kwargs: Any) -> NDArray:
        """Return a view with another shape.

        Args:
            *shape: The sizes, one by one or as a tuple. 0 keeps a size and -1 infers one;
                ``mx.nd.reshape`` has more such codes.
            **kwargs: ``shape``, and ``reverse`` to match the codes to the axes from the right.

        Example:
            >>> mx.nd.zeros((2, 3, 4)).reshape(0, -1).shape
            (2, 12)
        """
        if len(shape) == 1 and not isinstance(shape[0], int | np.integer):
            kwargs["shape"] = shape[0]
        elif shape:
            kwargs["shape"] = shape
        if "shape" not in kwargs:
            raise AssertionError("reshape needs a shape")
        if unknown := kwargs.keys() - {"shape", "reverse"}:
            raise TypeError(f"reshape takes shape and reverse, but not {', '.join(unknown)}")
        return self._view("Reshape", **kwargs)

    def flatten(self, inplace: bool = False) -> NDArray:
        """Join all axes but the first.

        Args:
            inplace: Return a view, and not a copy.
        """
        return self._view("Flatten") if inplace else op.flatten(self)

    @shares_arguments(flatten)
    def expand_dims(self, axis: int, inplace: bool = False) -> NDArray:
        """Insert an axis of size 1.

        Args:
            axis: Where it goes.
        """
        return self._view("expand_dims", axis=axis) if inplace else op.expand_dims(self, axis)

    @shares_arguments(flatten)
    def squeeze(self, axis: Dims | None = None, inplace: bool = False) -> NDArray:
        """Remove axes of size 1.

        Args:
            axis: Which ones. By default all.
        """
        return self._view("squeeze", axis=axis) if inplace else op.squeeze(self, axis)

    def broadcast_to(self, shape: tuple[int, ...]) -> NDArray:
        """Return a copy repeated along its axes of size 1, and along new leading axes.

        Args:
            shape: That of the result.
        """
        shape = tuple(shape)
        own = (1,) * (len(shape) - self.ndim) + self.shape
        if len(own) != len(shape) or any(a not in (1, b) for a, b in zip(own, shape, strict=True)):
            raise ValueError(f"shape {self.shape} cannot be broadcast to {shape}")
        return op.broadcast_to(self.reshape(own), shape=shape)

    def broadcast_like(self, other: NDArray) -> NDArray:
        """Return a copy broadcast to the shape of another array.

        Args:
            other: That array.
        """
        return self.broadcast_to(other.shape)

    def slice_assign(
        self,
        rhs: NDArray,
        begin: Sequence[int | None],
        end: Sequence[int | None],
        step: Sequence[int | None],
    ) -> NDArray:
        """Write an array into a region.

        Args:
            rhs: The array to write.
            begin, end, step: The region, with an entry for each leading axis, as for ``slice``.
        """
        return _internal._slice_assign(self, rhs, begin=begin, end=end, step=step, out=self)

    @shares_arguments(slice_assign)
    def slice_assign_scalar(
        self,
        value: float,
        begin: Sequence[int | None],
        end: Sequence[int | None],
        step: Sequence[int | None],
    ) -> NDArray:
        """Fill a region.

        Args:
            value: The number to write.
        """
        return _internal._slice_assign_scalar(
            self, scalar=value, begin=begin, end=end, step=step, out=self
        )

    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """Make the array a variable with a gradient buffer, cut off from how it was computed.

        Args:
            grad_req: Whether ``backward`` overwrites the buffer ("write"), adds to it ("add") or
                leaves it ("null").
            stype: The storage type of the buffer. By default the array's own.
        """
        stype = checked_stype(stype or self.stype)
        if stype == "default":
            buffer = _core.new_gradient_buffer(self)
        else:
            buffer = _core.sparse_zeros(stype, self.shape, self.dtype, self.context)
        _core.mark_variable(self, buffer, grad_req)

    @property
    def grad(self) -> Any:
        """The gradient buffer, or None if the array is not a variable."""
        return _core.gradient_of(self)

    def drop_grad(self) -> None:
        """Make the array a plain one again, without a gradient buffer."""
        _core.assign_handle(self, self.detach())

    @property
    def _fresh_grad(self) -> bool:
        return _core.is_gradient_fresh(self)

    @_fresh_grad.setter
    def _fresh_grad(self, fresh: bool) -> None:
        _core.set_gradient_fresh(self, bool(fresh))

    def detach(self) -> NDArray:
        """Return a view that is not part of any recorded graph."""
        return _core.detach(self)

    def backward(
        self, out_grad: NDArray | None = None, retain_graph: bool = False, train_mode: bool = True
    ) -> None:
        """Fill the gradient buffers of the variables that this array depends on.

        Args:
            out_grad: The gradient of this array. By default ones.
            retain_graph: Keep the recorded graph for another call.
            train_mode: What Python operators are told.
        """
        _core.backward([self], [out_grad], bool(retain_graph), bool(train_mode))


def checked_stype(stype: str) -> str:
    if stype not in ("default", "row_sparse", "csr"):
        raise ValueError(f"stype must be 'default', 'row_sparse' or 'csr', not {stype!r}")
    return stype


def waitall() -> None:
    """Wait for all pending work, and raise the oldest error that has not been raised."""
    _core.wait_for_all()


for _name in _operators.METHODS:
    if hasattr(op, _name):
        setattr(NDArray, _name, getattr(op, _name))
_core.set_array_class("default", NDArray)
