"""The operators that pool regions of interest. A region is an image's number and a box."""

from types import SimpleNamespace as Attributes

import numpy as np

from .._support import Unsupported
from . import elementwise
from .builder import FLOAT32, INT64, Builder, DType, Ref, Tensor, number
from .elementwise import Math

_ALIGNED_OPSET = 16


def _parts(g: Builder, regions: Tensor, dtype: DType = FLOAT32) -> tuple[Ref, Ref]:
    """The number of each one's image as a vector, and the boxes."""
    rows = g.as_dtype(regions, dtype)
    images = g("Gather", rows, number(0, INT64), axis=1)
    return g.cast(images, dtype, FLOAT32), g.slice(rows, 1, 1, 5)


def _unless_padding(g: Builder, images: Ref, pooled: Ref, x: Tensor, dtype: DType = FLOAT32) -> Ref:
    """A region without an image gives zeros."""
    f = Math(g, FLOAT32)
    is_real = f(
        "And", f("GreaterOrEqual", images, 0), f("Less", images, g.scalar(x.shape[0], FLOAT32))
    )
    y = Math(g, dtype)("Where", g("Unsqueeze", is_real, [1, 2, 3]), pooled, 0)
    return g.cast(y, dtype, x.dtype)


def _existing(g: Builder, images: Ref, x: Tensor) -> Ref:
    f = Math(g, FLOAT32)
    return f("Clip", images, 0, f("Sub", g.scalar(x.shape[0], FLOAT32), 1))


def align(g: Builder, a: Attributes, x: Tensor, regions: Tensor) -> Ref:
    dtype = x.dtype if x.dtype == np.float64 else FLOAT32
    (images, boxes), (height, width) = _parts(g, regions, dtype), a.pooled_size
    settings = {"spatial_scale": float(a.spatial_scale), "sampling_ratio": max(a.sample_ratio, 0)}
    if g.opset >= _ALIGNED_OPSET:
        settings["coordinate_transformation_mode"] = (
            "half_pixel" if a.aligned else "output_half_pixel"
        )
    elif a.aligned:
        raise Unsupported(f"aligned=True needs opset {_ALIGNED_OPSET}")
    operands = g.as_dtype(x, dtype), boxes, g.cast(_existing(g, images, x), FLOAT32, INT64)
    y = g("RoiAlign", *operands, output_height=height, output_width=width, **settings)
    if a.position_sensitive:
        # Each bin keeps the channel that is its own.
        bins = height * width
        own = g(
            "Gather", g("Reshape", y, [0, -1, bins * bins]), np.arange(bins) * (bins + 1), axis=2
        )
        y = g("Reshape", own, [0, 0, height, width])
    return _unless_padding(g, images, y, x, dtype)


def maximum(g: Builder, a: Attributes, x: Tensor, regions: Tensor) -> Ref:
    images, boxes = _parts(g, regions)
    rows = g.concat([g("Unsqueeze", _existing(g, images, x), [1]), boxes], 1)
    settings = {"pooled_shape": a.pooled_size, "spatial_scale": float(a.spatial_scale)}
    return _unless_padding(g, images, g("MaxRoiPool", g.as_dtype(x, FLOAT32), rows, **settings), x)


def position_sensitive_mean(g: Builder, a: Attributes, x: Tensor, regions: Tensor) -> Ref:
    """Each bin's sum is read off the running sums at its corners, which need float64."""
    f, whole, wide = Math(g, FLOAT32), Math(g, INT64), np.dtype(np.float64)
    (images, boxes), bins, groups = _parts(g, regions), a.pooled_size, a.group_size or a.pooled_size
    sums = g("Pad", g.as_dtype(x, wide), [0, 0, 1, 1, 0, 0, 0, 0])
    for axis in 2, 3:
        sums = g("CumSum", sums, number(axis, INT64))

    def span(axis: int) -> list[Ref]:
        """The first pixel of each bin and the one past its last, shaped to broadcast."""
        columns = (g.slice(boxes, 1, place, place + 1) for place in (3 - axis, 5 - axis))
        first, last = (elementwise.apply(g, "round", [column], FLOAT32) for column in columns)
        start, end = f("Mul", first, a.spatial_scale), f("Mul", f("Add", last, 1), a.spatial_scale)
        side = f("Div", f("Max", f("Sub", end, start), 0.1), bins)
        edges = []
        for shift, rounding in enumerate(("Floor", "Ceil")):
            edge = f(
                rounding, f("Add", f("Mul", np.arange(bins, dtype=FLOAT32) + shift, side), start)
            )
            cut = g.cast(f("Clip", edge, 0, g.scalar(x.shape[axis], FLOAT32)), FLOAT32, INT64)
            edges.append(g("Unsqueeze", cut, [1, 5 - axis]))
        return edges

    (top, bottom), (left, right) = span(2), span(3)
    cells = np.arange(bins) * groups // bins
    channels = np.arange(x.shape[1]).reshape(-1, groups, groups)[:, cells][:, :, cells]  # type: ignore[arg-type]
    image = g("Unsqueeze", g.cast(_existing(g, images, x), FLOAT32, INT64), [1, 2, 3])
    maps = whole("Add", whole("Mul", image, x.shape[1]), channels)
    rows, columns = (whole("Add", g.scalar(size, INT64), 1) for size in x.shape[2:])

    def at(row: Ref, column: Ref) -> Ref:
        place = g("Add", g("Mul", g("Add", g("Mul", maps, rows), row), columns), column)
        return g("Gather", g("Reshape", sums, [-1]), place)

    total = g(
        "Sub",
        g("Sub", at(bottom, right), at(bottom, left)),
        g("Sub", at(top, right), at(top, left)),
    )
    count = g.cast(
        whole("Max", g("Mul", g("Sub", bottom, top), g("Sub", right, left)), 1), INT64, wide
    )
    return _unless_padding(g, images, g.cast(g("Div", total, count), wide, FLOAT32), x)
