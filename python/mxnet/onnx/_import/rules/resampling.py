"""ONNX's operators that read images between their pixels."""

import itertools
from dataclasses import dataclass
from functools import reduce
from typing import Any

from .... import symbol as sym
from .. import arrays, sizes
from ..elementwise import apply, cast, clamp, round_to_even, where, widened
from ..node import Node, Rule
from ..sizes import Size, at_least, at_most, choose, is_fixed, is_less, product
from ..tensor import FLOAT32, FLOAT64, INT64, Tensor, constant, is_float

# How far each filter reaches, in pixels.
_REACH = {"linear": 1, "cubic": 2}


def _filter(mode: str, offset: Tensor, a: float = -0.75) -> Tensor:
    """The weight of a pixel at that distance."""
    d = apply("abs", offset)
    if mode == "linear":
        return apply("relu", 1 - d)
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a
    return where(d < 1, near, where(d < 2, far, 0))


@dataclass
class _Axis:
    """One that is resized."""

    index: int
    size: Size
    count: Size
    scale: Size
    # The part to be read, in fractions.
    start: Size = 0
    end: Size = 1

    def sources(self, mode: str) -> Tensor:
        """Where each new pixel lies among the old. In float32, as runtimes round ties by that."""
        x, gaps, last = (
            arrays.arange(self.count, FLOAT32),
            at_least(self.count - 1, 1),
            self.size - 1,
        )
        centred = (x + 0.5) / self.scale - 0.5
        if mode == "half_pixel_symmetric":
            return centred + self.size / 2 * (1 - self.count / (self.size * self.scale))
        if mode == "pytorch_half_pixel":
            return centred * is_less(1, self.count)
        if mode == "tf_crop_and_resize":
            first = choose(is_less(1, self.count), self.start, (self.start + self.end) / 2)
            return x * ((self.end - self.start) * last) / gaps + first * last
        if mode == "tf_half_pixel_for_nn":
            return (x + 0.5) / self.scale
        return {
            "half_pixel": centred,
            "align_corners": x * last / gaps,
            "asymmetric": x / self.scale,
        }[mode]


def _resized_axes(node: Node, x: Tensor) -> list[_Axis]:
    indices = [x.axis(axis) for axis in node.get("axes") or range(x.rank)]
    old = [x.shape[axis] for axis in indices]
    policy = node.require("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
    if counts := node.sizes("sizes", 3):
        scales = [1 if new is size else new / size for new, size in zip(counts, old, strict=True)]
        if policy != "stretch":
            scales = [reduce(at_most if policy == "not_larger" else at_least, scales)] * len(old)
            counts = [sizes.apply("floor", size * scales[0] + 0.5) for size in old]
    else:
        scales = node.sizes("scales", 2 if node.opset >= 11 else 1)
        scales = scales or [1, 1, node.get("height_scale"), node.get("width_scale")]
        pairs = zip(old, scales, strict=True)
        counts = [
            n if s == 1 else sizes.apply("floor", sizes.apply("float32", n * s)) for n, s in pairs
        ]
    axes = list(map(_Axis, indices, old, counts, scales))
    if node.get("coordinate_transformation_mode") == "tf_crop_and_resize":
        region = node.sizes("roi", 1)
        for axis, start, end in zip(axes, region, region[len(axes) :], strict=False):
            axis.start, axis.end = start, end
    return [axis for axis in axes if (axis.scale, axis.start, axis.end) != (1, 0, 1)]


def _nearest(places: Tensor, rounding: str) -> Tensor:
    if rounding in ("floor", "ceil"):
        return apply(rounding, places)
    return (
        apply("ceil", places - 0.5)
        if rounding == "round_prefer_floor"
        else apply("floor", places + 0.5)
    )


def _interpolated(node: Node, x: Tensor, axis: _Axis, places: Tensor, mode: str) -> Tensor:
    # Against aliasing, the filter is stretched by as much as the image shrinks.
    squeeze = at_most(axis.scale, 1) if node.get("antialias") else 1
    reach = sizes.apply("ceil", _REACH[mode] / squeeze)
    centres = arrays.unsqueeze(places, 1)
    taps = apply("floor", centres) + (arrays.arange(2 * reach, FLOAT32) - (reach - 1))
    weights = _filter(mode, (taps - centres) * squeeze, node.get("cubic_coeff_a", -0.75))
    if node.get("exclude_outside"):
        weights = where((taps >= 0) & (taps < axis.size), weights, 0)
    if node.get("exclude_outside") or node.get("antialias"):
        weights = weights / arrays.reduce("sum", weights, [1])
    pixels = arrays.take(x, cast(clamp(taps, 0, axis.size - 1), INT64), axis.index)
    shares = arrays.reshape(
        cast(weights, x.dtype), [*weights.shape, *[1] * (x.rank - 1 - axis.index)]
    )
    return arrays.reduce("sum", pixels * shares, [axis.index + 1], keepdims=False)


def _by_kernel(node: Node, x: Tensor, axes: list[_Axis], mode: str, places: str) -> Tensor | None:
    """The usual enlargement of images by whole factors, which has operators of its own."""
    if not all(is_fixed(axis.scale) and axis.scale >= 1 and axis.scale % 1 == 0 for axis in axes):
        return None
    factors = {axis.index: int(axis.scale) for axis in axes}
    shape = [size * factors.get(axis, 1) for axis, size in enumerate(x.shape)]
    is_centred = places in ("half_pixel", "pytorch_half_pixel")
    if mode == "nearest":
        rounding = node.get("nearest_mode", "floor")
        if not (
            (places, rounding) == ("asymmetric", "floor") or (is_centred and "round" in rounding)
        ):
            return None
        y = reduce(lambda y, axis: sym.repeat(y, factors[axis], axis), factors, x.symbol)
        return Tensor(y, x.dtype, shape)
    fits = x.rank == 4 and set(factors) <= {2, 3} and is_float(x.dtype)
    if mode != "linear" or not fits or not (is_centred or places == "align_corners"):
        return None
    scales: dict[str, Any] = {"scale_height": factors.get(2, 1), "scale_width": factors.get(3, 1)}
    y = sym.contrib.BilinearResize2D(x.symbol, **scales, align_corners=not is_centred)
    return Tensor(y, x.dtype, shape)


def _resize(node: Node, x: Tensor, *_: Tensor | None) -> Tensor:
    node.ignore(
        "antialias", "cubic_coeff_a", "exclude_outside", "extrapolation_value", "nearest_mode"
    )
    mode = node.require("mode", "nearest", "linear", "bilinear", "cubic").removeprefix("bi")
    axes, places = _resized_axes(node, x), node.get("coordinate_transformation_mode", "asymmetric")
    if not axes:
        return x
    if fast := _by_kernel(node, x, axes, mode, places):
        return fast
    y = x if mode == "nearest" else widened(x) if is_float(x.dtype) else cast(x, FLOAT64)
    for axis in axes:
        sources = axis.sources(places)
        if mode == "nearest":
            chosen = _nearest(sources, node.get("nearest_mode", "floor"))
            if node.operator == "Resize" and node.opset < 11:
                chosen = where(
                    constant(is_less(axis.scale, 1), INT64) > 0, apply("ceil", sources), chosen
                )
            y = arrays.take(y, cast(clamp(chosen, 0, axis.size - 1), INT64), axis.index)
        else:
            y = _interpolated(node, y, axis, sources, mode)
    for axis in axes if places == "tf_crop_and_resize" else ():
        sources = arrays.along(axis.sources(places), axis.index, x.rank)
        y = where((sources < 0) | (sources > axis.size - 1), node.get("extrapolation_value"), y)
    return cast(y, x.dtype)


def _grid_taps(node: Node, place: Tensor, size: Size) -> list[tuple[Tensor, Tensor]]:
    """The pixels on one axis that a place from -1 to 1 reads, each with its weight."""
    mode = node.require("mode", "linear", "bilinear", "nearest", "cubic", "bicubic").removeprefix(
        "bi"
    )
    outside = node.require("padding_mode", "zeros", "border", "reflection")
    low, span = (0, size - 1) if node.get("align_corners") else (-0.5, size)

    def brought_inside(y: Tensor) -> Tensor:
        if outside == "reflection":
            y = span + low - apply("abs", apply("mod", y - low, 2 * span) - span)
        return clamp(y, 0, size - 1)

    place = (place + 1) / 2 * span + low
    if mode != "cubic" and outside != "zeros":
        place = brought_inside(place)
    if mode == "nearest":
        pairs = [(round_to_even(place), arrays.full([], 1, place.dtype))]
    else:
        taps = [apply("floor", place) + i for i in range(1 - _REACH[mode], 1 + _REACH[mode])]
        pairs = [(tap, _filter(mode, tap - place)) for tap in taps]
    if outside == "zeros":
        pairs = [(tap, where((tap >= 0) & (tap < size), weight, 0)) for tap, weight in pairs]
    # The second clamp is for NaN.
    return [(clamp(cast(brought_inside(tap), INT64), 0, size - 1), weight) for tap, weight in pairs]


def _grid_sample(node: Node, x: Tensor, grid: Tensor) -> Tensor:
    batch, channels, *image = x.shape
    wide = widened(x) if is_float(x.dtype) else cast(x, FLOAT64)
    # With the channels last, a pixel is one run of memory.
    pixels = arrays.reshape(arrays.move_axis(wide, 1, -1), [batch * product(image), channels])
    places = [arrays.narrow(cast(grid, wide.dtype), -1, i, 1) for i in reversed(range(len(image)))]
    per_axis = [_grid_taps(node, *pair) for pair in zip(places, image, strict=True)]
    total: Any = None
    for corner in itertools.product(*per_axis):
        index = arrays.positions(grid, 0)
        for (tap, _), size in zip(corner, image, strict=True):
            index = index * size + tap
        weight = reduce(lambda a, b: a * b, (weight for _, weight in corner))
        term = arrays.take(pixels, arrays.squeeze(index, -1), 0) * weight
        total = total + term if total else term
    return cast(arrays.move_axis(total, -1, 1), x.dtype)


RULES: dict[str, Rule] = {"Resize": _resize, "Upsample": _resize, "GridSample": _grid_sample}
