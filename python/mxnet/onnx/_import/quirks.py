"""Where MXNet's own exporters, from 1.3 on, wrote other than the standard asks."""

import warnings

import numpy as np
from onnx import helper

from ... import symbol as sym
from . import arrays
from .elementwise import cast
from .node import Node, Rule
from .sizes import is_fixed
from .tensor import INT64, Tensor, constant

# What they all called their graphs.
GRAPH_NAME = "mxnet_converted_model"
_ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Pow", "Gemm")


def _crop(node: Node, x: Tensor, *_: Tensor) -> Tensor:
    node.require("scale", [1, 1])
    left, top, right, bottom = node.get("border")
    return arrays.region(x, {2: (top, 1, bottom - top), 3: (left, 1, right - left)})


def _plain_shape(x: Tensor, codes: list[int]) -> Tensor:
    """From the codes of MXNet's reshape."""
    probe = sym.reshape(sym.var("x"), tuple(codes))
    return constant(list(probe.infer_shape(x=tuple(map(x.size, range(x.rank))))[1][0]), INT64)


def mend(node: Node) -> None:
    operator, attributes, x, second = node.operator, node.attributes, node.input(0), node.input(1)
    if x is None:
        return
    if operator in _ARITHMETIC and x.known is None:
        # Numbers and absent biases have the dtype that NumPy happened to give them.
        node.inputs[1:] = [
            cast(y, x.dtype) if y and y.known is not None else y for y in node.inputs[1:]
        ]
    elif operator == "Cast" and isinstance(attributes.get("to"), str):
        attributes["to"] = helper.np_dtype_to_tensor_dtype(np.dtype(attributes["to"]))
    elif operator in ("Softmax", "LogSoftmax"):
        node.opset = max(node.opset, 13)  # along one axis
    elif operator == "PRelu" and second and second.rank == 1 and x.rank > 2:
        node.inputs[1] = arrays.along(second.weight, 1, x.rank)
    elif operator == "Split" and len(attributes.get("split", node.wanted)) != len(node.wanted):
        del attributes["split"]  # the number of parts
    elif operator == "Reshape" and second and second.known is not None:
        codes = second.sizes()
        if is_fixed(*codes) and min(codes, default=0) < -1:
            node.inputs[1] = _plain_shape(x, codes)
    elif operator == "AveragePool" and any(attributes.get("pads", ())):
        if "count_include_pad" not in attributes:
            problem = "the file does not say whether average pooling counts its padding"
            warnings.warn(f"{problem}. It does here, as by MXNet's default", stacklevel=2)
        attributes.setdefault("count_include_pad", 1)


# ConstantFill stands for BlockGrad and MakeLoss.
RULES: dict[str, Rule] = {"Crop": _crop, "ConstantFill": lambda node, x: x}
