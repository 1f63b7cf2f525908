"""The operators that only imported ONNX models use."""

import numpy as np
from scipy import special

from .case import DOUBLE, Case, Given, Refusal, real

SIZES = "size 0 0; size 0 1"
BOXES = [[[0, 0, 2, 2], [0, 0, 2, 3], [4, 4, 5, 5], [6, 6, 7, 7]]]


def attention(query, key, value, bias=0):
    return special.softmax(query @ key.swapaxes(2, 3) * 0.5 + bias, 3) @ value


def scattered(x, places, updates):
    y = x.copy()
    np.add.at(y, (places, np.arange(3)), updates)
    return y


def sized(name, inputs, reference, program, dtypes=DOUBLE, outputs=(), **attributes):
    return Case(
        f"_onnx_{name}", inputs, reference, {"program": program, **attributes}, dtypes, outputs
    )


CASES = [
    sized(
        "numbers",
        [Given(np.zeros((2, 7)))],
        lambda x: np.array([14, 3, 4, -1]),
        f"{SIZES}; multiply $0 $1; divide $1 $0; floor $3; ceil $3; return $2 $4 $5 -1",
        outputs=("int64",),
    ),
    sized(
        "range",
        [Given(np.zeros((2, 3)))],
        lambda x: np.arange(3),
        "size 0 1; return $0",
        outputs=("int64",),
    ),
    sized("require", [real(2, 3)], lambda x: x, f"{SIZES}; less $0 $1; return $2", message="no"),
    sized(
        "reshape",
        [real(2, 6), Given([0] * 4)],
        lambda x, _: x.reshape(4, 3),
        "size 1 0; return $0 -1",
    ),
    sized(
        "expand", [real(2, 1)], lambda x: np.broadcast_to(x, (3, 2, 2)), "size 0 0; return 3 1 $0"
    ),
    sized("slice", [real(3, 5)], lambda x: x[:, 4::-2], "size 0 0; return 0 4 1 -2 $0 3"),
    sized(
        "pad",
        [real(2, 3)],
        lambda x: np.pad(x, [(1, 0), (0, 2)], constant_values=5),
        "return 1 0 0 2",
        fill=5,
    ),
    sized(
        "pool",
        [real(1, 2, 6)],
        lambda x: np.maximum(x[..., [1, 1, 3]], x[..., [1, 3, 5]]),
        "return 1 3",
        kernel=(2,),
        stride=(2,),
        dilate=(2,),
    ),
    Case("_onnx_constant", [real(2, 3)], lambda x: x, dtypes=DOUBLE, gradient=lambda g, x: 0 * x),
    Case("_onnx_where", [Given([[1], [0]], "bool"), real(3), real(2, 1)], np.where, dtypes=DOUBLE),
    Case(
        "_onnx_bitwise",
        [Given([[12], [-3]]), Given([10, 6])],
        np.bitwise_xor,
        {"function": "xor"},
        ("int32",),
    ),
    Case("_onnx_matmul", [real(2, 1, 2, 3), real(3, 3, 4)], np.matmul, dtypes=DOUBLE),
    Case(
        "_onnx_attention",
        [real(2, 2, 3, 4), real(2, 2, 5, 4), real(2, 2, 5, 4), real(2, 1, 1, 5)],
        attention,
        {"scale": 0.5, "use_bias": True},
    ),
    Case(
        "_onnx_attention",
        [real(1, 2, 3, 4)] * 3,
        lambda *inputs: attention(*inputs, np.triu(np.full((3, 3), -np.inf), 1)),
        {"scale": 0.5, "causal": True},
        DOUBLE,
    ),
    Case(
        "_onnx_gather",
        [real(2, 3), Given([[-1, 0]], "int32")],
        lambda x, i: x[:, i],
        {"axis": 1},
        DOUBLE,
    ),
    Case(
        "_onnx_scatter",
        [real(2, 3), Given([[-1], [1]], "int64"), real(2, 3)],
        scattered,
        {"adds": True},
        DOUBLE,
    ),
    Case(
        "_onnx_nms",
        [Given(BOXES), Given([[[0.5, 0.75, 0.625, 0.125]]]), Given([9, 0.5, 0.25])],
        lambda *_: np.array([[[1, 2, -1, -1]]]),
        dtypes=("float32",),
        output_dtypes=("int64",),
    ),
]

REFUSALS = [
    Refusal("_onnx_reshape", [(2, 3)], {"program": "return 4 -1"}, "cannot take shape"),
    Refusal("_onnx_reshape", [(2, 3)], {"program": "size 1 0; return $0"}, "item 1 of 1"),
    Refusal("_onnx_reshape", [(2, 3)], {"program": "add 1; return $0"}, "no function 'add'"),
    Refusal("_onnx_reshape", [(2, 3)], {"program": "divide 1 0; return 2.5"}, "whole number"),
    Refusal("_onnx_expand", [(2, 3)], {"program": "rank 0"}, "must end with a return"),
    Refusal("_onnx_slice", [(2, 3)], {"program": "return 0 1 1"}, "does not suit shape"),
]
