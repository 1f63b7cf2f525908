"""ONNX's activations, softmax and dropout."""

import math
from typing import Any

from .. import arrays
from ..elementwise import apply, cast, equal, where, widened
from ..node import Node, Rule
from ..sizes import is_fixed, product
from ..tensor import BOOL, Tensor
from .idioms import layer


def _gelu(node: Node, x: Tensor) -> Tensor:
    if node.require("approximate", "none", "tanh") == "none":
        return layer("LeakyReLU", x, act_type="gelu")
    y = widened(x)
    curve = apply("tanh", (y + y * y * y * 0.044715) * math.sqrt(2 / math.pi))
    return cast(y * (curve + 1) * 0.5, x.dtype)


def _prelu(node: Node, x: Tensor, slope: Tensor) -> Tensor:
    slope = slope.weight
    # The standard aligns the slopes with the last axes. Before opset 7, a vector of them was for
    # the channels, and some exporters went on writing that.
    if slope.rank == 1 and x.rank > 2:
        can_only_be_channels = is_fixed(x.shape[-1]) and slope.shape[0] not in (1, x.shape[-1])
        if node.opset < 7 or can_only_be_channels:
            slope = arrays.along(slope, 1, x.rank)
    return where(x < 0, x * slope, x)


def _softmax(node: Node, x: Tensor) -> Tensor:
    def along(y: Tensor, axis: int) -> Tensor:
        if node.operator != "Hardmax":
            return layer("softmax" if node.operator == "Softmax" else "log_softmax", y, axis=axis)
        first = arrays.narrow(arrays.order_of(y, axis, ascending=False), axis, 0, 1)
        return cast(equal(arrays.positions(y, axis), first), y.dtype)

    axis = x.axis(node.get("axis"))
    if node.opset >= 13 or axis == x.rank - 1:
        return along(x, axis)
    rows = arrays.reshape(x, [*x.shape[:axis], product(x.shape[axis:])])
    return arrays.reshape(along(rows, axis), x.shape)


def _dropout(node: Node, x: Tensor, *_: Tensor) -> Any:
    node.ignore("seed", "is_test")
    ratio, is_on = node.setting("ratio", 1, 0.5), node.setting("training_mode", 2)
    mode = "always" if is_on else "training"
    if not node.wants(1):
        return layer("Dropout", x, p=ratio, mode=mode)
    factors = layer("Dropout", arrays.full(x.shape, 1, x.dtype), p=ratio, mode=mode)
    return [x * factors, cast(factors, BOOL)]


def _leaky(kind: str, node: Node, x: Tensor) -> Tensor:
    return layer("LeakyReLU", x, act_type=kind, slope=node.get("alpha"))


def _softplus(x: Tensor) -> Tensor:
    return layer("Activation", x, act_type="softrelu")


RULES: dict[str, Rule] = {
    "Relu": lambda node, x: apply("relu", x),
    "Sigmoid": lambda node, x: apply("sigmoid", x),
    "Softsign": lambda node, x: apply("softsign", x),
    "Softplus": lambda node, x: _softplus(x),
    "Mish": lambda node, x: x * apply("tanh", _softplus(x)),
    "LeakyRelu": lambda node, x: _leaky("leaky", node, x),
    "Elu": lambda node, x: _leaky("elu", node, x),
    "Selu": lambda node, x: _leaky("elu", node, x) * node.get("gamma"),
    "Gelu": _gelu,
    "PRelu": _prelu,
    "HardSigmoid": lambda node, x: layer(
        "hard_sigmoid", x, alpha=node.get("alpha"), beta=node.get("beta")
    ),
    "HardSwish": lambda node, x: x * layer("hard_sigmoid", x, alpha=1 / 6, beta=0.5),
    "Softmax": _softmax,
    "LogSoftmax": _softmax,
    "Hardmax": _softmax,
    "Dropout": _dropout,
}
