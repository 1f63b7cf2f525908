"""ONNX's normalizations."""

from collections.abc import Sequence
from typing import Any

from .... import symbol as sym
from ..._support import Unsupported
from .. import arrays
from ..arrays import reduce
from ..elementwise import apply, cast, equal, where, widened
from ..node import Node, Rule
from ..sizes import product
from ..tensor import Tensor, like
from .idioms import layer


def _batch_norm(node: Node, x: Tensor, gamma: Tensor, beta: Tensor, *statistics: Tensor) -> Any:
    # MXNet's exporters wrote spatial=0 beside one statistic for each channel.
    node.ignore("spatial", "is_test", "consumed_inputs")
    if gamma.rank != 1:
        raise Unsupported("statistics for each pixel are not supported")
    epsilon, momentum = node.get("epsilon"), node.get("momentum")
    if node.get("training_mode"):
        y, *own = _standardized(x, [0, *range(2, x.rank)], epsilon)
        scale, shift = (arrays.along(widened(v), 1, x.rank) for v in (gamma, beta))
        pairs = zip(statistics, own, strict=True)
        running = [
            old * momentum + cast(arrays.flat(new), old.dtype) * (1 - momentum)
            for old, new in pairs
        ]
        return [cast(y * scale + shift, x.dtype), *running]

    # Training writes the statistics, so they must not be shared with equal ones.
    mean, variance = (v.new_variable() if v.new_variable else v.symbol for v in statistics)
    inputs = x.symbol, gamma.weight.symbol, beta.weight.symbol, mean, variance
    return like(x, sym.BatchNorm(*inputs, eps=epsilon, momentum=momentum, fix_gamma=False))


def _standardized(x: Tensor, axes: Sequence[int], epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    """In float32 at least, with the mean and the variance."""
    mean = reduce("mean", widened(x), axes)
    centred = widened(x) - mean
    variance = reduce("mean", centred * centred, axes)
    return centred * apply("rsqrt", variance + epsilon), mean, variance


def _layer_norm(node: Node, x: Tensor, gamma: Tensor, beta: Tensor | None = None) -> Any:
    axes, epsilon = range(x.axis(node.get("axis")), x.rank), node.get("epsilon")
    stashed = node.dtype("stash_type", x.dtype)
    is_usual = (
        len(axes) == 1 and gamma.rank == 1 and gamma.shape != (1,) and not any(node.wanted[1:])
    )
    if is_usual and (not beta or beta.shape == gamma.shape):
        return layer(
            "LayerNorm", x, gamma, beta or arrays.full(gamma.shape, 0, x.dtype), eps=epsilon
        )
    y, mean, variance = _standardized(x, axes, epsilon)
    y = cast(y, x.dtype) * gamma.weight
    spread = apply("rsqrt", variance + epsilon)
    return [y + beta.weight if beta else y, cast(mean, stashed), cast(spread, stashed)]


def _rms_norm(node: Node, x: Tensor, gamma: Tensor) -> Tensor:
    node.ignore("stash_type")
    y = widened(x)
    power = reduce("mean", y * y, range(x.axis(node.get("axis")), x.rank))
    return cast(y * apply("rsqrt", power + node.get("epsilon")), gamma.dtype) * gamma.weight


def _group_norm(node: Node, x: Tensor, *vectors: Tensor) -> Tensor:
    node.ignore("stash_type")

    def in_parts(y: Tensor, count: Any) -> Tensor:
        return arrays.reshape(y, [x.shape[0], count, product(x.shape[1:]) // count])

    groups = _standardized(in_parts(x, node.get("num_groups")), [2], node.get("epsilon"))[0]
    # There is a scale for each channel, or before opset 21 for each group.
    gamma, beta = (arrays.unsqueeze(vector.weight, 1) for vector in vectors)
    return arrays.reshape(in_parts(cast(groups, x.dtype), gamma.shape[0]) * gamma + beta, x.shape)


def _local_response_norm(node: Node, x: Tensor) -> Tensor:
    alpha, beta, bias, size = map(node.get, ("alpha", "beta", "bias", "size"))
    if x.rank == 4 and size % 2:
        return layer("LRN", x, alpha=alpha, beta=beta, knorm=bias, nsize=size)
    y, rest = widened(x), [0] * (x.rank - 2)
    squares = arrays.pad(y * y, [(size - 1) // 2, *rest], [size // 2, *rest])
    total: Any = sum(arrays.narrow(squares, 1, start, x.shape[1]) for start in range(size))
    return cast(y / apply("power", total * (alpha / size) + bias, beta), x.dtype)


def _lp_norm(node: Node, x: Tensor) -> Tensor:
    y, axes = widened(x), [node.get("axis")]
    if node.require("p", 2, 1) == 1:
        length = reduce("sum", apply("abs", y), axes)
    else:
        length = apply("sqrt", reduce("sum", y * y, axes))
    return cast(y / where(equal(length, 0), 1, length), x.dtype)


RULES: dict[str, Rule] = {
    "BatchNormalization": _batch_norm,
    "LayerNormalization": _layer_norm,
    "RMSNormalization": _rms_norm,
    "InstanceNormalization": lambda node, *inputs: layer(
        "InstanceNorm", *inputs, eps=node.get("epsilon")
    ),
    "GroupNormalization": _group_norm,
    "LRN": _local_response_norm,
    "LpNormalization": _lp_norm,
}
