"""Arrays that store only some of their elements, and the operators that have shortcuts for them."""

from typing import TYPE_CHECKING, Any

from ..register import publish
from .arithmetic import add, divide, multiply, subtract
from .arrays import BaseSparseNDArray, CSRNDArray, RowSparseNDArray
from .creation import array, csr_matrix, empty, row_sparse_array, zeros

__all__ = [
    "BaseSparseNDArray",
    "CSRNDArray",
    "RowSparseNDArray",
    "add",
    "array",
    "csr_matrix",
    "divide",
    "empty",
    "multiply",
    "row_sparse_array",
    "subtract",
    "zeros",
]
__all__ += publish(globals())
# Pickles name this module, so that 1.9.1 reads them.
CSRNDArray.__module__ = RowSparseNDArray.__module__ = __name__

if TYPE_CHECKING:
    from ..._stubs.ndarray_sparse import *  # noqa: F403

    def __getattr__(name: str) -> Any: ...
