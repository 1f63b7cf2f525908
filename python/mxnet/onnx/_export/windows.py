"""The primitives that slide a window."""

import math
from typing import Any

import numpy as np

from .._support import Unsupported
from .builder import FLOAT32, Builder, DType, Ref, Tensor, is_float, number
from .merging import Primitive
from .sizes import each, is_fixed, values_of


def _real_dtype(dtype: DType) -> DType:
    return dtype if is_float(dtype) else FLOAT32 if dtype.itemsize < 4 else np.dtype(np.float64)


def _window(fields: dict[str, Any]) -> dict[str, Any]:
    if not is_fixed(fields["kernel"]):
        raise Unsupported("the size of its window changes with the dynamic sizes")
    return {
        "kernel_shape": fields["kernel"],
        "strides": fields["stride"],
        "dilations": fields["dilation"],
    }


def _overhangs(fields: dict[str, Any], image: Any, windows: Any) -> list[Any]:
    """How far the last window reaches past the image, on each spatial axis."""
    keys = ("kernel", "stride", "dilation", "padding")

    def overhang(size: int, count: int, kernel: int, stride: int, gap: int, before: int) -> int:
        return (count - 1) * stride + (kernel - 1) * gap + 1 - before - size

    per_axis = zip(image[2:], windows[2:], *(fields[key] for key in keys), strict=True)
    return [each(overhang, *axis) for axis in per_axis]


def convolution(g: Builder, node: Primitive, x: Tensor, weight: Tensor) -> Ref:
    fields, dtype = node.fields, _real_dtype(node.dtype)
    operands = g.as_dtype(x, dtype), g.as_dtype(weight, dtype)
    y = g("Conv", *operands, **_window(fields), pads=fields["padding"] * 2, group=fields["groups"])
    return g.cast(y, dtype, node.dtype)


def transposed_convolution(g: Builder, node: Primitive, x: Tensor, weight: Tensor) -> Ref:
    fields, dtype = node.fields, _real_dtype(node.dtype)
    overhangs = _overhangs(fields, node.shape, x.shape)
    if not is_fixed(overhangs):
        raise Unsupported("its padding changes with the dynamic sizes")
    y = g(
        "ConvTranspose",
        g.as_dtype(x, dtype),
        g.as_dtype(weight, dtype),
        **_window(fields),
        pads=[*fields["padding"], *(max(overhang, 0) for overhang in overhangs)],
        output_padding=[max(-overhang, 0) for overhang in overhangs],
        group=fields["groups"],
    )
    return g.cast(y, dtype, node.dtype)


def _padding_after(fields: dict[str, Any], x: Tensor, node: Primitive) -> list[int]:
    """What gives the right number of windows, when that is rounded down."""
    after = []
    overhangs = _overhangs(fields, x.shape, node.shape)
    for overhang, stride, before in zip(
        overhangs, fields["stride"], fields["padding"], strict=True
    ):
        least, most = max(*values_of(overhang), 0), min(values_of(overhang)) + stride - 1
        if least > most:
            raise Unsupported("its padding changes with the dynamic sizes")
        after.append(before if least <= before <= most else least)
    return after


def pool(g: Builder, node: Primitive, x: Tensor) -> Ref:
    fields, dtype = node.fields, _real_dtype(node.dtype)
    is_max, image = fields["reducer"] == "max", g.as_dtype(x, dtype)
    if (
        fields["kernel"] == x.shape[2:]
        and not any(fields["padding"])
        and set(node.shape[2:]) == {1}
    ):
        y = g("GlobalMaxPool", image) if is_max else g("ReduceSum", image, [*range(2, x.rank)])
        return g.cast(y, dtype, node.dtype)
    window = _window(fields)
    before, after = list(fields["padding"]), _padding_after(fields, x, node)
    pads = before + after
    # Runtimes refuse padding that a whole window fits into.
    if any(pad >= size for pad, size in zip(pads, fields["kernel"] * 2, strict=True)):
        fill = number(-math.inf if is_max else 0, dtype)
        image, pads = g("Pad", image, [0, 0, *before, 0, 0, *after], fill), [0] * len(pads)
    if is_max:
        return g.cast(g("MaxPool", image, **window, pads=pads), dtype, node.dtype)
    if set(window.pop("dilations")) != {1}:
        raise Unsupported("it sums over a window with gaps")
    mean = g("AveragePool", image, **window, pads=pads, count_include_pad=1)
    return g.cast(g("Mul", mean, number(math.prod(fields["kernel"]), dtype)), dtype, node.dtype)
