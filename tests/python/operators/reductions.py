"""Operators that reduce, sort or multiply along axes."""

import numpy as np

from .case import FLOATS, Case, Given, Refusal, real

CUBE = real(2, 3, 4)
MATRIX = real(3, 5)
TYPES = (*FLOATS, "int32", "int64")

# MXNet's attributes, and NumPy's for the same reduction.
AXES = [
    ({}, {}),
    ({"axis": -1, "keepdims": True}, {"axis": -1, "keepdims": True}),
    ({"axis": 1, "exclude": True}, {"axis": (0, 2)}),
]

CASES = [
    Case(name, [CUBE], lambda x, f=function, o=options: f(x, **o), attributes, dtypes)
    for name, function, dtypes in [
        ("sum", np.sum, TYPES),
        ("mean", np.mean, FLOATS),
        ("prod", np.prod, ("float32", "float64", "int64")),
        ("max", np.max, TYPES),
        ("min", np.min, TYPES),
    ]
    for attributes, options in AXES
]

WITH_NAN = Given([[1, np.nan, 3], [-2, 0.5, 4]])
TIES = Given([[1, 3, 3, 0, 0], [2, 2, 2, 2, 2]])

CASES += [
    Case("sum", [CUBE], np.sum, {"axis": ()}),
    Case("_np_cumsum", [CUBE], np.cumsum, dtypes=TYPES),
    Case("_np_cumsum", [CUBE], lambda x: x.cumsum(1), {"axis": -2}),
    Case("sum", [Given(np.ones(5000))], np.sum),  # float16 alone would stop at 2048
    Case(
        "max",
        [TIES],
        lambda x: x.max(1),
        {"axis": 1},
        gradient=lambda g, x: (g * (x.T == [3, 2])).T,
    ),
    Case(
        "nansum",
        [WITH_NAN],
        lambda x: np.nansum(x, 1),
        {"axis": 1},
        gradient=lambda g, x: g[:, None] * ~np.isnan(x),
    ),
    Case(
        "nanprod",
        [WITH_NAN],
        lambda x: np.nanprod(x, 1),
        {"axis": 1},
        gradient=lambda g, x: g[:, None] * [[3, 0, 1], [2, -8, -1]],
    ),
    Case("_np_sum", [CUBE], lambda x: x.sum(1, keepdims=True), {"axis": 1, "keepdims": True}),
    Case("_np_sum", [CUBE], lambda x: x + 2, {"axis": (), "initial": 2}),
    Case("norm", [CUBE], np.linalg.norm),
    Case("norm", [Given([3e30, 4e30])], np.linalg.norm, dtypes=("float32",)),
    Case("norm", [CUBE], lambda x: abs(x).sum((0, 2)), {"ord": 1, "axis": (0, 2)}),
    Case(
        "norm",
        [CUBE],
        lambda x: np.linalg.norm(x, axis=1, keepdims=True),
        {"axis": 1, "keepdims": True, "out_dtype": "float64"},
        output_dtypes=("float64",),
    ),
    Case("argmax", [CUBE], np.argmax, dtypes=TYPES),
    Case("argmax", [TIES], lambda x: x.argmax(1), {"axis": 1}, TYPES),
    Case("argmin", [CUBE], lambda x: x.argmin(1)[:, None], {"axis": -2, "keepdims": True}, TYPES),
    Case("argmax_channel", [CUBE], lambda x: x.argmax(1)),
    Case("sort", [MATRIX], np.sort, dtypes=TYPES),
    Case("sort", [CUBE], lambda x: -np.sort(-x, 1), {"axis": 1, "is_ascend": False}),
    Case("sort", [MATRIX], lambda x: np.sort(x, None), {"axis": None}),
    Case("argsort", [MATRIX], np.argsort, output_dtypes=("float32",), order=0),
    Case(
        "argsort",
        [TIES],
        lambda x: np.argsort(-x, kind="stable"),
        {"is_ascend": False, "dtype": "int32"},
        output_dtypes=("int32",),
    ),
    Case("topk", [MATRIX], lambda x: x.argmax(1)[:, None], output_dtypes=("float32",), order=0),
    Case(
        "topk",
        [CUBE],
        lambda x: np.sort(x, 1)[:, :2],
        {"axis": 1, "k": 2, "ret_typ": "value", "is_ascend": True},
    ),
    Case(
        "topk",
        [MATRIX],
        lambda x: [-np.sort(-x)[:, :3], np.argsort(-x)[:, :3]],
        {"k": 3, "ret_typ": "both", "dtype": "int32"},
        output_dtypes=(None, "int32"),
    ),
    Case(
        "topk",
        [MATRIX],
        lambda x: x >= np.sort(x, None)[-4],
        {"axis": None, "k": 4, "ret_typ": "mask"},
    ),
]


def product(operator, left, right, subscripts, **attributes):
    inputs = [real(*left), real(*right)]
    return Case(operator, inputs, lambda a, b: np.einsum(subscripts, a, b), attributes)


CASES += [
    product("dot", (4,), (4,), "k,k"),
    product("dot", (3, 4), (4,), "ik,k"),
    product("dot", (3, 4), (4, 5), "ik,kj"),
    product("dot", (2, 3, 4), (4, 2, 3), "abk,kcd"),
    product("dot", (4, 2, 3), (3, 2, 4), "kab,cdk", transpose_a=True, transpose_b=True),
    product("batch_dot", (2, 3, 4), (2, 4, 5), "bik,bkj->bij"),
    product("batch_dot", (2, 4, 3), (2, 4, 5), "bki,bkj->bij", transpose_a=True),
    product("batch_dot", (2, 2, 3, 4), (2, 2, 1, 4), "abik,abjk->abij", transpose_b=True),
]

REFUSALS = [
    Refusal("sum", [(2, 3)], {"axis": 2}, "axis 2 is out of range for an array of rank 2"),
    Refusal("mean", [(2, 3)], {"axis": (1, -1)}, r"\(1, -1\) names one axis twice"),
    Refusal("norm", [(2,)], {"ord": 3}, "ord must be 1 or 2, not 3"),
    Refusal("topk", [(2, 3)], {"k": 4}, "at most the axis's size 3, not 4"),
    Refusal("dot", [(2, 3), (4, 5)], {}, r"\(2, 3\).*3 columns.*\(4, 5\).*4 rows"),
    Refusal("batch_dot", [(2, 3, 4), (1, 4, 5)], {}, r"\(2, 3, 4\).*\(1, 4, 5\) must agree"),
]
