"""ONNX's convolutions, pooling and resizing."""

import math
from typing import Any

from ... import symbol as sym
from ...symbol.symbol import Symbol
from .._support import Unsupported
from .values import Node, Rule, Value, padded


def _per_axis(node: Node, name: str, x: Value, default: int) -> tuple[int, ...]:
    return tuple(node.get(name, [default] * (x.rank - 2)))


def _halves(totals: list[int], larger_last: bool) -> tuple[list[int], list[int]]:
    small, large = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return (small, large) if larger_last else (large, small)


def _margins(node: Node, x: Value, kernel: tuple[int, ...]) -> tuple[list[int], list[int]]:
    mode = node.get("auto_pad", "NOTSET")
    if not mode.startswith("SAME"):
        pads = node.get("pads", [0] * 2 * len(kernel))
        return pads[: len(kernel)], pads[len(kernel) :]
    strides, gaps = _per_axis(node, "strides", x, 1), _per_axis(node, "dilations", x, 1)
    totals = []
    for axis, (size, stride, gap) in enumerate(zip(kernel, strides, gaps, strict=True), 2):
        last_step = 1 if stride == 1 else (x.size(axis) - 1) % stride + 1
        totals.append(max((size - 1) * gap + 1 - last_step, 0))
    return _halves(totals, mode == "SAME_UPPER")


def _filters(node: Node, x: Value, weight: Value, bias: Value | None) -> dict[str, Any]:
    return {
        "weight": weight.symbol,
        "bias": bias and bias.symbol,
        "no_bias": bias is None,
        "kernel": tuple(weight.size(axis) for axis in range(2, weight.rank)),
        "stride": _per_axis(node, "strides", x, 1),
        "dilate": _per_axis(node, "dilations", x, 1),
        "num_group": node.get("group", 1),
    }


def _convolution(node: Node, x: Value, weight: Value, bias: Value | None = None) -> Symbol:
    settings = _filters(node, x, weight, bias)
    settings["num_filter"] = weight.size(0)
    before, after = _margins(node, x, settings["kernel"])
    if before == after:
        return sym.Convolution(x.symbol, **settings, pad=tuple(before))
    return sym.Convolution(padded(x.symbol, [0, 0, *before, 0, 0, *after], 0), **settings)


def _transposed_convolution(node: Node, x: Value, weight: Value, bias: Any = None) -> Symbol:
    node.require("auto_pad", "NOTSET", "VALID")
    node.require("output_shape", None)
    settings = _filters(node, x, weight, bias)
    settings["num_filter"] = weight.size(1) * settings["num_group"]
    before, after = _margins(node, x, settings["kernel"])
    extra = _per_axis(node, "output_padding", x, 0)
    if any(map(int.__ge__, extra, settings["stride"])):
        raise Unsupported("output_padding must be below the stride")
    if before == after:
        return sym.Deconvolution(x.symbol, **settings, pad=tuple(before), adj=extra)
    whole = sym.Deconvolution(x.symbol, **settings, adj=extra)
    return padded(whole, [-margin for margin in (0, 0, *before, 0, 0, *after)], 0)


def _pool(node: Node, x: Value) -> Symbol:
    kernel, strides = tuple(node.get("kernel_shape")), _per_axis(node, "strides", x, 1)
    node.require("dilations", [1] * len(kernel))
    before, after = _margins(node, x, kernel)
    is_max, counts_padding = node.operator == "MaxPool", bool(node.get("count_include_pad"))
    rounds_up = node.get("ceil_mode") and node.get("auto_pad", "NOTSET") == "NOTSET"
    settings: dict[str, Any] = {
        "kernel": kernel,
        "stride": strides,
        "pool_type": "max" if is_max else "avg",
        "pooling_convention": "full" if rounds_up else "valid",
        "count_include_pad": counts_padding,
    }

    def with_margins(image: Symbol) -> Symbol:
        pads = [0, 0, *before, 0, 0, *after]
        return sym.Pooling(padded(image, pads, -math.inf if is_max else 0), **settings)

    if before == after:
        y = sym.Pooling(x.symbol, **settings, pad=tuple(before))
    elif is_max or counts_padding:
        y = with_margins(x.symbol)
    else:
        y = with_margins(x.symbol) / with_margins(sym.ones_like(x.symbol))
    # ONNX leaves out a last window that starts past the image.
    for axis, (size, stride) in enumerate(zip(kernel, strides, strict=True)):
        if rounds_up and after[axis] + stride > size:
            reach = x.size(axis + 2) + before[axis]
            count = min(-(-(reach + after[axis] - size) // stride) + 1, -(-reach // stride))
            y = sym.slice_axis(y, axis + 2, 0, count)
    return y


def _global_pool(node: Node, x: Value) -> Symbol:
    kind = "max" if node.operator == "GlobalMaxPool" else "avg"
    return sym.Pooling(x.symbol, (1,) * (x.rank - 2), pool_type=kind, global_pool=True)


def _scales(node: Node, x: Value) -> list[float]:
    sizes, axes = node.input(3), [axis % x.rank for axis in node.get("axes", range(x.rank))]
    if sizes is None:
        given = node.setting("scales", 2 if node.opset >= 11 else 1)
    else:
        node.require("keep_aspect_ratio_policy", "stretch")
        given = []
        for axis, size in zip(axes, sizes.listed(), strict=True):
            if size != x.shape[axis] and not isinstance(size, int):
                raise Unsupported("its sizes are computed")
            given.append(1 if size == x.shape[axis] else size / x.size(axis))  # type: ignore[operator]
    return [dict(zip(axes, given, strict=True)).get(axis, 1) for axis in range(x.rank)]


def _resize(node: Node, x: Value, *settings: Value | None) -> Symbol:
    node.require("antialias", 0)
    scales, is_old = _scales(node, x), node.opset < 11
    places = "asymmetric" if is_old else node.get("coordinate_transformation_mode", "half_pixel")
    is_whole = all(scale == int(scale) for scale in scales)
    if node.require("mode", "nearest", "linear") == "nearest":
        rounding = "floor" if is_old else node.get("nearest_mode", "round_prefer_floor")
        repeats = (
            rounding == "floor"
            if places == "asymmetric"
            else "half_pixel" in places and "round" in rounding
        )
        if not (repeats and is_whole):
            raise Unsupported("of the nearest modes, only repeating each pixel is supported")
        y = x.symbol
        for axis, scale in enumerate(scales):
            y = y if scale == 1 else sym.repeat(y, int(scale), axis)
        return y
    if x.rank != 4 or scales[:2] != [1, 1]:
        raise Unsupported("only the height and the width of images can be interpolated")
    if places not in ("half_pixel", "pytorch_half_pixel", "align_corners"):
        raise Unsupported(f"coordinate_transformation_mode={places} is not supported")
    target: dict[str, Any] = {"scale_height": scales[2], "scale_width": scales[3]}
    if not is_whole:
        height, width = (x.size(axis) * scales[axis] for axis in (2, 3))
        if max(abs(size - round(size)) for size in (height, width)) > 1e-9:
            raise Unsupported("its scales do not give whole sizes")
        target = {"height": round(height), "width": round(width)}
        if places == "half_pixel" and 1 in target.values():
            raise Unsupported("it interpolates to a single pixel")
    return sym.contrib.BilinearResize2D(x.symbol, **target, align_corners=places == "align_corners")


RULES: dict[str, Rule] = {
    "Conv": _convolution,
    "ConvTranspose": _transposed_convolution,
    "MaxPool": _pool,
    "AveragePool": _pool,
    "GlobalMaxPool": _global_pool,
    "GlobalAveragePool": _global_pool,
    "Resize": _resize,
    "Upsample": _resize,
}
