"""Operators that become ONNX's own layers, for which other runtimes have fast kernels.

A rule takes the attributes, with ``result_shape`` among them, and the inputs. It returns
None for a case that it leaves to the primitives.
"""

import math
from collections.abc import Callable
from types import SimpleNamespace as Attributes
from typing import Any

import numpy as np

from ..._steps import LOSS_LAYERS
from .._support import ATTENTION_OPSET
from . import regions
from .builder import BOOL, INT64, Builder, DType, Ref, Tensor, is_float, number, onnx_dtype
from .detection import suppress_boxes
from .elementwise import Math
from .recurrent import recurrent_layers
from .sizes import each


def _has_channels_first(a: Attributes) -> bool:
    return a.layout is None or not a.layout.endswith("C")


def _per_axis(given: Any, a: Attributes, default: int) -> list[int]:
    return list(given or [default] * len(a.kernel))


def _window(a: Attributes) -> dict[str, Any]:
    pads = _per_axis(a.pad, a, 0) * 2
    return {"kernel_shape": a.kernel, "strides": _per_axis(a.stride, a, 1), "pads": pads}


def _convolution(g: Builder, a: Attributes, *inputs: Tensor) -> Ref:
    if not _has_channels_first(a):
        return None
    return g("Conv", *inputs, **_window(a), dilations=_per_axis(a.dilate, a, 1), group=a.num_group)


def _pooling(g: Builder, a: Attributes, x: Tensor) -> Ref:
    if a.pool_type != "avg" or not _has_channels_first(a):
        return None
    if a.global_pool:
        return g("GlobalAveragePool", x)
    window = _window(a)
    counts_padding = a.count_include_pad is not False and any(a.pad)
    # Rounding up means the same in ONNX only where every window meets the image.
    rounds_up = a.pooling_convention == "full"
    reaches = zip(window["pads"], window["strides"], a.kernel, strict=False)
    meets = all(pad + (stride if rounds_up else 1) <= size for pad, stride, size in reaches)
    if a.pooling_convention == "same" or not meets or (rounds_up and counts_padding):
        return None
    return g("AveragePool", x, **window, ceil_mode=rounds_up, count_include_pad=counts_padding)


def _resize(g: Builder, a: Attributes, x: Tensor, like: Tensor | None = None) -> Ref:
    places = "align_corners" if a.align_corners else "pytorch_half_pixel"
    sizes = a.result_shape
    return g("Resize", x, None, None, sizes, mode="linear", coordinate_transformation_mode=places)


def _top_k(g: Builder, a: Attributes, x: Tensor) -> Ref:
    if a.axis is None or a.k < 1 or a.ret_typ == "mask":
        return None
    values, places = g.several(2, "TopK", x, [a.k], axis=a.axis, largest=not a.is_ascend)
    indices = g.cast(places, INT64, onnx_dtype(a.dtype))
    return {"value": values, "indices": indices, "both": [values, indices]}[a.ret_typ]


def _dense(g: Builder, a: Attributes, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Ref:
    shift = bias and g.reshape(bias.ref, bias.shape, (a.num_hidden,))
    if a.flatten or x.rank == 2:
        rows = x if x.rank == 2 else g("Flatten", x, axis=1)
        return g("Gemm", rows, weight, *([shift] if bias else []), transB=1)
    if x.rank == 1:
        return None
    y = g("MatMul", x, g.transpose(weight.ref, (1, 0)))
    return g("Add", y, shift) if bias else y


def _embedding(g: Builder, a: Attributes, ids: Tensor, weight: Tensor) -> Ref:
    limits = number(0, INT64), number(a.input_dim - 1, INT64)
    return g("Gather", weight, g("Clip", g.as_dtype(ids, INT64), *limits))


def _moved(g: Builder, x: Tensor, axis: int, place: int, layer: Callable[[Ref], Ref]) -> Ref:
    """Applies a layer that works on the axis at `place`."""
    order = list(range(x.rank))
    order[axis], order[place] = order[place], order[axis]
    return g.transpose(layer(g.transpose(x.ref, order)), order)


def _batch_norm(g: Builder, a: Attributes, x: Tensor, *vectors: Tensor) -> Ref:
    if a.output_mean_var or x.rank < 2:
        return None
    dtype = vectors[0].dtype
    if dtype != x.dtype and g.opset < 15:
        return None
    gamma, *rest = (g.as_dtype(vector, dtype) for vector in vectors)
    if a.fix_gamma:
        gamma = (
            g("Expand", number(1, dtype), vectors[0].shape)
            if isinstance(gamma, str)
            else np.ones_like(gamma)
        )
    axis = getattr(a, "axis", 1)
    return _moved(
        g, x, axis, 1, lambda y: g("BatchNormalization", y, gamma, *rest, epsilon=float(a.eps))
    )


def _rectified_batch_norm(g: Builder, a: Attributes, *inputs: Tensor) -> Ref:
    y = _batch_norm(g, a, *inputs)
    return None if y is None else g("Relu", y)


def _layer_norm(g: Builder, a: Attributes, x: Tensor, *vectors: Tensor) -> Ref:
    if a.output_mean_var or g.opset < 17:
        return None
    scales = [g.as_dtype(vector, x.dtype) for vector in vectors]
    return _moved(
        g, x, a.axis, -1, lambda y: g("LayerNormalization", y, *scales, epsilon=float(a.eps))
    )


def _instance_norm(g: Builder, a: Attributes, x: Tensor, *vectors: Tensor) -> Ref:
    scales = [g.as_dtype(vector, x.dtype) for vector in vectors]
    return g("InstanceNormalization", x, *scales, epsilon=float(a.eps))


def _group_norm(g: Builder, a: Attributes, x: Tensor, *vectors: Tensor) -> Ref:
    if a.output_mean_var or any(vector.shape[0] != a.num_groups for vector in vectors):
        return None
    groups = Tensor(g("Reshape", x, [0, a.num_groups, -1]), x.dtype, ())
    return g("Reshape", _instance_norm(g, a, groups, *vectors), g("Shape", x))


def _local_response_norm(g: Builder, a: Attributes, x: Tensor) -> Ref:
    if x.rank != 4 or min(a.alpha, a.beta) <= 0:
        return None
    return g("LRN", x, alpha=float(a.alpha), beta=float(a.beta), bias=float(a.knorm), size=a.nsize)


def _softmax(g: Builder, a: Attributes, x: Tensor, lengths: Tensor | None = None) -> Ref:
    return _shares("Softmax", g, a, x, lengths)


def _log_softmax(g: Builder, a: Attributes, x: Tensor) -> Ref:
    return _shares("LogSoftmax", g, a, x, None)


def _shares(operator: str, g: Builder, a: Attributes, x: Tensor, lengths: Tensor | None) -> Ref:
    if a.dtype not in (None, x.dtype.name) or x.rank < (2 if lengths else 1):
        return None
    f, axis = Math(g, x.dtype), a.axis % x.rank
    scores = x.ref if a.temperature in (None, 1) else f("Div", x, a.temperature)
    if lengths is None:
        return f(operator, scores, axis=axis)
    places = g("Reshape", g.positions(x.shape[axis]), [-1, *[1] * (x.rank - 1 - axis)])
    seen = g("Less", places, g("Unsqueeze", g.as_dtype(lengths, INT64), [axis]))
    return f("Where", seen, f(operator, f("Where", seen, scores, -math.inf), axis=axis), 0)


def _softmax_activation(g: Builder, a: Attributes, x: Tensor) -> Ref:
    return g("Softmax", x, axis=1 if a.mode == "channel" else -1)


def _softmax_output(g: Builder, a: Attributes, x: Tensor) -> Ref:
    if a.multi_output or a.preserve_shape or x.rank == 2:
        return g("Softmax", x, axis=1 if a.multi_output else -1)
    flat = (x.shape[0], each(lambda *sizes: math.prod(sizes), *x.shape[1:]))
    return g.reshape(g("Softmax", g("Flatten", x, axis=1), axis=1), flat, x.shape)


def _leaky_relu(g: Builder, a: Attributes, x: Tensor, gamma: Tensor | None = None) -> Ref:
    if a.act_type in ("leaky", "elu"):
        return g("LeakyRelu" if a.act_type == "leaky" else "Elu", x, alpha=float(a.slope))
    if a.act_type == "selu":
        return g("Selu", x)
    if a.act_type == "gelu":
        # In the order that runtimes recognize and fuse.
        f = Math(g, x.dtype)
        return f("Mul", f("Mul", x, f("Add", f("Erf", f("Div", x, math.sqrt(2))), 1)), 0.5)
    if gamma is None or gamma.rank != 1 or x.rank < 2:
        return None
    shape = (*gamma.shape, *[1] * (x.rank - 2))
    return g("PRelu", x, g.reshape(g.as_dtype(gamma, x.dtype), gamma.shape, shape))


def _clip(g: Builder, a: Attributes, x: Tensor) -> Ref:
    if a.a_min is None or a.a_max is None or not a.a_min <= a.a_max:
        return None
    return g("Clip", x, number(a.a_min, x.dtype), number(a.a_max, x.dtype))


def _attention(
    g: Builder, a: Attributes, query: Tensor, key: Tensor, value: Tensor, *others: Tensor
) -> Ref:
    length = others[0] if a.use_length else None
    f, seen = Math(g, query.dtype), None
    queries, keys = query.shape[1], key.shape[1]
    if length:
        lengths = g.as_dtype(length, INT64)
        # Where no key is seen, one is let in against NaN, and the result is cleared afterwards.
        limits = g("Reshape", g("Max", lengths, number(1, INT64)), [-1, 1, 1, 1])
        seen = g("Less", g.positions(keys), limits)
    is_plain = not (a.use_bias or a.queries_last)
    if a.queries_last:
        count = [g("Size", g.positions(size)) for size in (queries, keys)]
        ends = g("Min", lengths, count[1]) if length else count[1]
        lengths = g("Add", g("Reshape", g("Sub", ends, count[0]), [-1, 1]), g.positions(queries))
        last = g("Unsqueeze", g("Max", lengths, number(0, INT64)), [1, 3])
        seen = g("LessOrEqual", g.positions(keys), last)
    if g.opset >= ATTENTION_OPSET and query.dtype != np.float64 and is_plain:
        mask = [g("Expand", seen, [1, 1, queries, 1])] if seen else []
        heads = {"q_num_heads": a.heads, "kv_num_heads": a.heads}
        y = g("Attention", query, key, value, *mask, **heads, is_causal=a.causal)
    else:
        if a.causal and not a.queries_last:
            past = g("LessOrEqual", g.positions(keys), g("Unsqueeze", g.positions(queries), [1]))
            seen = g("And", seen, past) if seen else past

        def by_head(x: Tensor, order: tuple[int, ...]) -> Ref:
            return g.transpose(g("Reshape", x, [0, 0, a.heads, -1]), order)

        scale = g.scalar(each(lambda width: (width / a.heads) ** -0.5, query.shape[2]), query.dtype)
        scores = f(
            "Mul", f("MatMul", by_head(query, (0, 2, 1, 3)), by_head(key, (0, 2, 3, 1))), scale
        )
        if a.use_bias:
            scores = f("Add", scores, g.as_dtype(others[-1], query.dtype))
        if seen:
            scores = f("Add", scores, f("Where", seen, 0, -math.inf))
        mixed = f("MatMul", f("Softmax", scores, axis=-1), by_head(value, (0, 2, 1, 3)))
        y = g("Reshape", g.transpose(mixed, (0, 2, 1, 3)), [0, 0, -1])
    if a.queries_last:
        has_keys = g("Unsqueeze", g("GreaterOrEqual", lengths, number(0, INT64)), [2])
    elif length:
        has_keys = g("Reshape", g("Greater", lengths, number(0, INT64)), [-1, 1, 1])
    else:
        return y
    return f("Mul", y, g.cast(has_keys, BOOL, query.dtype))


def _quantize(g: Builder, a: Attributes, x: Tensor) -> Ref:
    zero = number(a.zero_point, np.dtype(a.dtype))
    return g("QuantizeLinear", x, number(a.scale, x.dtype), zero) if x.dtype == np.float32 else None


def _dequantize(g: Builder, a: Attributes, x: Tensor, scale: Tensor) -> Ref:
    if isinstance(scale.ref, str) or x.dtype.itemsize > 1 or scale.dtype != np.float32:
        return None
    steps = scale.ref.reshape(()) if scale.ref.size == 1 else scale.ref
    return g("DequantizeLinear", x, steps, np.zeros(steps.shape, x.dtype), axis=0)


_RULES: dict[str, Callable[..., Ref]] = {
    "Convolution": _convolution,
    "_onnx_quantize": _quantize,
    "_onnx_dequantize": _dequantize,
    "Pooling": _pooling,
    "FullyConnected": _dense,
    "Embedding": _embedding,
    "BatchNorm": _batch_norm,
    "_contrib_SyncBatchNorm": _batch_norm,
    "_contrib_BatchNormWithReLU": _rectified_batch_norm,
    "LayerNorm": _layer_norm,
    "InstanceNorm": _instance_norm,
    "GroupNorm": _group_norm,
    "LRN": _local_response_norm,
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "SoftmaxActivation": _softmax_activation,
    "SoftmaxOutput": _softmax_output,
    "SVMOutput": lambda g, a, x: x.ref,
    "LinearRegressionOutput": lambda g, a, x: x.ref,
    "MAERegressionOutput": lambda g, a, x: x.ref,
    "LogisticRegressionOutput": lambda g, a, x: g("Sigmoid", x),
    "LeakyReLU": _leaky_relu,
    "clip": _clip,
    "topk": _top_k,
    "_contrib_BilinearResize2D": _resize,
    "RNN": recurrent_layers,
    "_contrib_attention": _attention,
    "_contrib_box_nms": suppress_boxes,
    "_contrib_ROIAlign": regions.align,
    "ROIPooling": regions.maximum,
    "_contrib_PSROIPooling": regions.position_sensitive_mean,
}
# ONNX's layers keep their settings in float32, which would cost float64 its precision.
_ROUNDING: set[Any] = {_batch_norm, _rectified_batch_norm, _layer_norm, _instance_norm, _group_norm}
_ROUNDING |= {_local_response_norm, _leaky_relu, _resize}


def rule_for(operator: str, dtype: DType) -> Callable[..., Ref] | None:
    rule = _RULES.get(operator)
    if dtype == np.float64 and rule in _ROUNDING:
        return None
    takes_integers = operator in (*LOSS_LAYERS, "Embedding", "_onnx_dequantize")
    return rule if is_float(dtype) or takes_integers else None
