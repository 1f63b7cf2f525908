"""Operators for sparse arrays and masks. test_sparse.py gives them sparse inputs too."""

import numpy as np

from .case import Case, Given, Refusal, positive, real

MATRIX = real(3, 4)
ROWS = Given([2, 0], "int32")
ONCE = {"dtypes": ("float32",), "order": 1}

CASES = [
    Case("cast_storage", [MATRIX], np.copy, {"stype": "csr"}, **ONCE),
    Case("_sparse_retain", [MATRIX, ROWS], lambda x, _: x * [[1], [0], [1]], **ONCE),
    Case(
        "_contrib_getnnz",
        [Given([[0, 2, 3], [0, 0, 1]])],
        lambda x: np.count_nonzero(x, 1),
        {"axis": 1},
        output_dtypes=("int64",),
        **ONCE,
    ),
    Case("_square_sum", [MATRIX], lambda x: (x * x).sum(1), {"axis": 1}, **ONCE),
    Case("_scatter_plus_scalar", [MATRIX], lambda x: x + 2, {"scalar": 2}, **ONCE),
    Case("_scatter_minus_scalar", [MATRIX], lambda x: x - 2, {"scalar": 2}, **ONCE),
    Case("_scatter_elemwise_div", [MATRIX, positive(3, 4)], np.divide, **ONCE),
    Case(
        "_contrib_SparseEmbedding",
        [Given([2, 0, 2], "int32"), MATRIX],
        lambda rows, table: table[rows],
        {"input_dim": 3, "output_dim": 4},
        **ONCE,
    ),
    Case(
        "_contrib_boolean_mask",
        [MATRIX, Given([1, 0, 0.5], "float32")],
        lambda x, mask: x[mask != 0],
        dynamic=True,
        **ONCE,
    ),
]

REFUSALS = [
    Refusal("_contrib_boolean_mask", [(3, 2), (2,)], {}, "index has shape"),
    Refusal("cast_storage", [(2, 2)], {"stype": "coo"}, "stype"),
]
