"""The classes of sparse arrays."""

from __future__ import annotations

import operator
from typing import Any, ClassVar

import numpy as np

from ... import _core
from ..._docstrings import shares_arguments
from ..._dtypes import as_dtype
from ..._typing import DType
from ...base import NotSupportedForSparseNDArray
from .. import _internal, creation, op
from ..ndarray import NDArray
from . import arithmetic


def _in_place(function: Any) -> Any:
    return lambda self, other: function(self, other).copyto(self)


class BaseSparseNDArray(NDArray):
    """What ``CSRNDArray`` and ``RowSparseNDArray`` share.

    Args:
        handle: Another array's ``handle``, to make a second reference to it.
    """

    __slots__ = ()
    _num_aux: ClassVar[int]

    __add__ = arithmetic.add
    __sub__ = arithmetic.subtract
    __mul__ = arithmetic.multiply
    __truediv__ = __div__ = arithmetic.divide
    __iadd__ = _in_place(arithmetic.add)
    __isub__ = _in_place(arithmetic.subtract)
    __imul__ = _in_place(arithmetic.multiply)
    __itruediv__ = __idiv__ = _in_place(arithmetic.divide)

    def __repr__(self) -> str:
        return f"\n<{type(self).__name__} {'x'.join(map(str, self.shape))} @{self.context}>"

    def __setitem__(self, key: Any, value: Any) -> None:
        if not (isinstance(key, slice) and key == slice(None)):
            raise ValueError("a sparse array can only be assigned as a whole, as in x[:] = y")
        if isinstance(value, NDArray):
            value.copyto(self)
        elif np.isscalar(value) and value == 0:
            op.zeros_like(self, out=self)
        else:
            creation.array(np.broadcast_to(value, self.shape), self.context, self.dtype).copyto(
                self
            )

    @property
    def data(self) -> NDArray:
        """A copy of the stored values."""
        return self._data().copy()

    @property
    def indices(self) -> NDArray:
        """A copy of the stored rows' numbers, or for csr of each stored element's column."""
        return _core.sparse_indices(self)

    def _data(self) -> NDArray:
        return _core.sparse_values(self)

    def _aux_data(self, i: int) -> NDArray:
        return self.indices if i == self._num_aux - 1 else _core.sparse_indptr(self)

    def _aux_type(self, i: int) -> Any:
        return np.int64

    @property
    def _aux_types(self) -> list[Any]:
        return [np.int64] * self._num_aux

    def asnumpy(self) -> np.ndarray[Any, Any]:
        """Return a dense copy as a NumPy array."""
        return self.detach().tostype("default").asnumpy()

    @shares_arguments(NDArray.astype)
    def astype(self, dtype: DType, copy: bool = True) -> NDArray:
        """Return the array in another dtype."""
        if not copy and as_dtype(dtype) == self.dtype:
            return self
        if _core.is_recording() and _core.is_on_tape(self):
            return super().astype(dtype).tostype(self.stype)
        indptr = _core.sparse_indptr(self)
        values = self._data().astype(dtype)
        return _core.make_sparse(self.stype, self.shape, values, self.indices, indptr)

    def reshape(self, *shape: Any, **kwargs: Any) -> NDArray:
        raise NotSupportedForSparseNDArray("reshape")

    @shares_arguments(NDArray.broadcast_to)
    def broadcast_to(self, shape: tuple[int, ...]) -> NDArray:
        """Return a dense copy, repeated along its axes of size 1."""
        return self.tostype("default").broadcast_to(shape)

    def check_format(self, full_check: bool = True) -> None:
        """Raise an error unless the indices are in range.

        Args:
            full_check: Require them to rise too.
        """
        _core.check_sparse_format(self, bool(full_check))


class CSRNDArray(BaseSparseNDArray):
    """A matrix that stores, row by row, only some elements. See ``csr_matrix``.

    Args:
        handle: Another array's ``handle``, to make a second reference to it.
    """

    __slots__ = ()
    stype = "csr"
    _num_aux = 2

    @property
    def indptr(self) -> NDArray:
        """A copy of where each row begins in ``data`` and ``indices``, and where the last ends."""
        return _core.sparse_indptr(self)

    def __getitem__(self, key: Any) -> NDArray:
        """Return a copy of one row or a range of them, as a matrix."""
        if isinstance(key, slice):
            if key.step is not None:
                raise ValueError("the rows of a csr matrix can only be sliced without a step")
            return self if key == slice(None) else op.slice(self, (key.start,), (key.stop,))
        if isinstance(key, tuple | list | NDArray):
            raise ValueError("a csr matrix takes one row or a range. For more, use slice or take.")
        row = range(len(self))[operator.index(key)]
        return op.slice(self, (row,), (row + 1,))

    def asscipy(self) -> Any:
        """Return a copy as a ``scipy.sparse.csr_matrix``."""
        from scipy.sparse import csr_matrix

        parts = (self._data(), self.indices, self.indptr)
        return csr_matrix(tuple(part.asnumpy() for part in parts), shape=self.shape)


class RowSparseNDArray(BaseSparseNDArray):
    """An array that stores only some places of its first axis. See ``row_sparse_array``.

    Args:
        handle: Another array's ``handle``, to make a second reference to it.
    """

    __slots__ = ()
    stype = "row_sparse"
    _num_aux = 1

    def __getitem__(self, key: Any) -> NDArray:
        if not (isinstance(key, slice) and key == slice(None)):
            raise ValueError("a row_sparse array cannot be indexed. To choose rows, use retain.")
        return self

    def retain(self, *args: Any, **kwargs: Any) -> Any:
        """Return a copy with only some rows.

        Args:
            *args: ``indices``, an array of their numbers.
            **kwargs: The same, by name.
        """
        return _internal._sparse_retain(self, *args, **kwargs)


for _class in (CSRNDArray, RowSparseNDArray):
    _core.set_array_class(_class.stype, _class)
