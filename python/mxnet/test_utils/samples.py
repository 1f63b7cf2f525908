"""Inputs for tests. Chance is that of NumPy's global generator.

Args:
    shape: The shape.
    *shapes: The shape of each array.
    low, high, x_low, x_high, y_low, y_high: The bounds.
    dtype: The type of the elements.
    ctx: The device.
    population: The items.
    k: How many to take.
    num_dim: The number of axes.
    dim, dim0, dim1, dim2: The largest size of an axis.
    allow_zero_size: Let a size be 0.
    a, dat, the_input, input1, input2: A NumPy array.
    function, modifier_func: A function of single elements.
    axis, keepdims: The axes to reduce, and whether they stay with size 1.
    numpy_reduce_func: Such as ``numpy.sum``.
    size, n, rows, columns: The length of an axis.
    csr: The matrix.
    stype: The storage type.
    density: The share of elements or rows that are stored. By default a random one.
    distribution: How those of a csr matrix are placed: "uniform" or "powerlaw".
    data_init: One value for all that are stored.
    rsp_indices: The rows to store.
    shuffle_csr_indices: Leave the columns of each row out of order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._docstrings import explain_functions
from .._typing import DType
from ..context import Context
from ..ndarray import NDArray

__all__ = [
    "assign_each",
    "assign_each2",
    "collapse_sum_like",
    "create_2d_tensor",
    "create_sparse_array",
    "create_sparse_array_zd",
    "create_vector",
    "get_identity_mat",
    "get_identity_mat_batch",
    "new_matrix_with_real_eigvals_2d",
    "new_matrix_with_real_eigvals_nd",
    "new_orthonormal_matrix_2d",
    "new_sym_matrix_with_real_eigvals_2d",
    "new_sym_matrix_with_real_eigvals_nd",
    "np_reduce",
    "rand_coord_2d",
    "rand_ndarray",
    "rand_shape_2d",
    "rand_shape_3d",
    "rand_shape_nd",
    "rand_sparse_ndarray",
    "random_arrays",
    "random_sample",
    "random_uniform_arrays",
    "shuffle_csr_column_indices",
]

Shape = Sequence[int]
Modifier = Callable[[Any], Any] | None


def random_arrays(*shapes: Shape) -> Any:
    """Return a float32 NumPy array of normal numbers, or for several shapes a list of them."""
    arrays = [np.asarray(np.random.standard_normal(shape), np.float32) for shape in shapes]
    return arrays[0] if len(arrays) == 1 else arrays


def random_uniform_arrays(
    *shapes: Shape, low: float = 0, high: float = 1, dtype: DType = np.float32
) -> list[Any]:
    """Return a NumPy array of uniform numbers for each shape."""
    return [np.asarray(np.random.uniform(low, high, shape), dtype) for shape in shapes]


def random_sample(population: Sequence[Any], k: int) -> list[Any]:
    """Return ``k`` of the items, each at most once."""
    if not 0 <= k <= len(population):
        raise AssertionError(f"random_sample: k is {k}, but there are {len(population)} items")
    return [population[i] for i in np.random.permutation(len(population))[:k]]


def rand_shape_nd(num_dim: int, dim: int = 10, allow_zero_size: bool = False) -> tuple[int, ...]:
    """Return a shape with sizes up to ``dim``."""
    return tuple(np.random.randint(0 if allow_zero_size else 1, dim + 1, num_dim).tolist())


def rand_shape_2d(dim0: int = 10, dim1: int = 10, allow_zero_size: bool = False) -> Shape:
    """Return a shape with sizes up to these two."""
    return tuple(rand_shape_nd(1, most, allow_zero_size)[0] for most in (dim0, dim1))


def rand_shape_3d(
    dim0: int = 10, dim1: int = 10, dim2: int = 10, allow_zero_size: bool = False
) -> Shape:
    """Return a shape with sizes up to these three."""
    return tuple(rand_shape_nd(1, most, allow_zero_size)[0] for most in (dim0, dim1, dim2))


def rand_coord_2d(x_low: int, x_high: int, y_low: int, y_high: int) -> tuple[int, int]:
    """Return a point, without the upper bounds."""
    return np.random.randint(x_low, x_high), np.random.randint(y_low, y_high)


def assign_each(the_input: Any, function: Modifier) -> Any:
    """Return a function of each element, as float64."""
    return np.vectorize(function or float, [float])(the_input)


def assign_each2(input1: Any, input2: Any, function: Callable[[Any, Any], Any] | None) -> Any:
    """Return a function of each pair of elements, as float64."""
    return np.vectorize(function or (lambda first, _: first), [float])(input1, input2)


def np_reduce(dat: Any, axis: Any, keepdims: bool, numpy_reduce_func: Callable[..., Any]) -> Any:
    """Reduce over several axes with a function that takes one at a time."""
    axes = sorted({a % dat.ndim for a in (range(dat.ndim) if axis is None else np.ravel(axis))})
    for one in reversed(axes):
        dat = numpy_reduce_func(dat, axis=int(one))
    return np.expand_dims(dat, tuple(axes)) if keepdims else dat


def collapse_sum_like(a: Any, shape: Shape) -> Any:
    """Sum over the axes along which ``shape`` was broadcast to give that of ``a``."""
    padded = (1,) * (a.ndim - len(shape)) + tuple(shape)
    return a.sum(tuple(i for i, size in enumerate(padded) if size != a.shape[i])).reshape(shape)


def create_vector(size: int, dtype: DType = np.int64) -> NDArray:
    """Return 0, 1, 2 and so on."""
    return nd.arange(size, dtype=dtype)


def create_2d_tensor(rows: int, columns: int, dtype: DType = np.int64) -> NDArray:
    """Return a matrix in which each row holds its own number."""
    return nd.broadcast_to(create_vector(rows, dtype).reshape(rows, 1), shape=(rows, columns))


def get_identity_mat(size: int) -> NDArray:
    """Return an identity matrix."""
    return nd.eye(size)


def get_identity_mat_batch(size: int) -> NDArray:
    """Return a batch of two identity matrices."""
    return nd.stack(nd.eye(size), nd.eye(size))


def new_orthonormal_matrix_2d(n: int) -> Any:
    """Return a random orthonormal NumPy matrix."""
    return np.linalg.qr(np.random.standard_normal((n, n)))[0]


def _with_distinct_eigenvalues(basis: Any) -> Any:
    values = np.arange(1, len(basis) + 1) + np.random.uniform(0, 0.5, len(basis))
    return basis * values @ np.linalg.inv(basis)


def new_sym_matrix_with_real_eigvals_2d(n: int) -> Any:
    """Return a random symmetric NumPy matrix whose eigenvalues are positive and well apart."""
    matrix = _with_distinct_eigenvalues(new_orthonormal_matrix_2d(n))
    return (matrix + matrix.T) / 2


def new_matrix_with_real_eigvals_2d(n: int) -> Any:
    """The same, but not symmetric."""
    stretched = new_orthonormal_matrix_2d(n) * np.random.uniform(1, 2, n)
    return _with_distinct_eigenvalues(stretched @ new_orthonormal_matrix_2d(n))


def new_matrix_with_real_eigvals_nd(shape: Shape) -> Any:
    """Return a batch of ``new_matrix_with_real_eigvals_2d``."""
    matrices = [new_matrix_with_real_eigvals_2d(shape[-1]) for _ in np.ndindex(*shape[:-2])]
    return np.reshape(matrices, shape)


def new_sym_matrix_with_real_eigvals_nd(shape: Shape) -> Any:
    """Return a batch of ``new_sym_matrix_with_real_eigvals_2d``."""
    matrices = [new_sym_matrix_with_real_eigvals_2d(shape[-1]) for _ in np.ndindex(*shape[:-2])]
    return np.reshape(matrices, shape)


def shuffle_csr_column_indices(csr: Any) -> None:
    """Shuffle the column numbers within each row of a SciPy matrix, in place."""
    for start, end in zip(csr.indptr, csr.indptr[1:], strict=False):
        np.random.shuffle(csr.indices[start:end])


def _occupied(shape: Shape, density: float, distribution: str | None) -> Any:
    """Return where a matrix has entries."""
    rows, columns = shape
    count = round(rows * columns * density)
    if distribution in (None, "uniform"):
        return np.random.permutation(rows * columns).reshape(shape) < count
    if distribution != "powerlaw" or count < 2 * rows:
        raise ValueError("distribution is 'uniform', or with two entries a row or more 'powerlaw'")
    # Every row has one entry. Of the rest, each row takes twice the share of the one before.
    lengths, left = [], count - rows
    for row in range(rows):
        lengths.append(min(2 ** min(row, 62), columns, left + 1))
        left -= lengths[-1] - 1
    return np.arange(columns) < np.array(lengths)[:, None]


def rand_sparse_ndarray(
    shape: Shape,
    stype: str,
    density: float | None = None,
    dtype: DType | None = None,
    distribution: str | None = None,
    data_init: float | None = None,
    rsp_indices: Any = None,
    modifier_func: Modifier = None,
    shuffle_csr_indices: bool = False,
    ctx: Context | None = None,
) -> tuple[Any, tuple[Any, ...]]:
    """Return a sparse array and its parts: (values, rows), or for "csr" (indptr, indices, data).

    Values are ``data_init``, or else uniform in [0, 1), and then pass through ``modifier_func``.
    """
    density = np.random.random() if density is None else density
    dtype = dtype or np.float32
    if not 0 <= density <= 1:
        raise ValueError(f"density must be from 0 to 1, not {density}")

    def values(*size: int) -> Any:
        drawn = np.random.random(size) if data_init is None else np.full(size, data_init)
        return assign_each(drawn.astype(dtype), modifier_func).astype(dtype)

    if stype == "row_sparse":
        if distribution not in (None, "uniform"):
            raise AssertionError(f"row_sparse arrays cannot have distribution {distribution!r}")
        chosen = np.flatnonzero(np.random.random(shape[0]) < density)
        rows = np.asarray(chosen if rsp_indices is None else rsp_indices, np.int64)
        parts: tuple[Any, ...] = values(len(rows), *shape[1:]), rows
        return nd.sparse.row_sparse_array(parts, tuple(shape), ctx, dtype), parts
    if stype != "csr":
        raise AssertionError(f"stype is 'row_sparse' or 'csr', not {stype!r}")
    occupied = _occupied(shape, density, distribution)
    pattern = SimpleNamespace(
        indptr=np.r_[0, occupied.sum(1).cumsum()], indices=occupied.nonzero()[1]
    )
    if shuffle_csr_indices:
        shuffle_csr_column_indices(pattern)
    parts = values(len(pattern.indices)), pattern.indices, pattern.indptr
    matrix = nd.sparse.csr_matrix(parts, tuple(shape), ctx, dtype)
    return matrix, (matrix.indptr, matrix.indices, matrix.data)


def rand_ndarray(
    shape: Shape,
    stype: str = "default",
    density: float | None = None,
    dtype: DType | None = None,
    modifier_func: Modifier = None,
    shuffle_csr_indices: bool = False,
    distribution: str | None = None,
    ctx: Context | None = None,
) -> Any:
    """Return an NDArray of normal numbers, or the array of ``rand_sparse_ndarray``."""
    if stype == "default":
        return nd.array(random_arrays(shape), ctx, dtype)
    options = distribution, None, None, modifier_func, shuffle_csr_indices, ctx
    return rand_sparse_ndarray(shape, stype, density, dtype, *options)[0]


def create_sparse_array(
    shape: Shape,
    stype: str,
    data_init: float | None = None,
    rsp_indices: Any = None,
    dtype: DType | None = None,
    modifier_func: Modifier = None,
    density: float = 0.5,
    shuffle_csr_indices: bool = False,
) -> Any:
    """Return the array of ``rand_sparse_ndarray``. The rows need not be in order."""
    rows = None if rsp_indices is None else np.sort(rsp_indices)
    options = data_init, rows, modifier_func, shuffle_csr_indices
    return rand_sparse_ndarray(shape, stype, density, dtype, None, *options)[0]


def create_sparse_array_zd(
    shape: Shape,
    stype: str,
    density: float,
    data_init: float | None = None,
    rsp_indices: Any = None,
    dtype: DType | None = None,
    modifier_func: Modifier = None,
    shuffle_csr_indices: bool = False,
) -> Any:
    """Like ``create_sparse_array``, but a density of 0 overrules ``rsp_indices``."""
    rows = rsp_indices if density else None
    options = dtype, modifier_func, density, shuffle_csr_indices
    return create_sparse_array(shape, stype, data_init, rows, *options)


explain_functions(globals())
