"""ONNX's operators for boxes."""

import math

from .... import symbol as sym
from ....symbol.register import compose
from .. import arrays
from ..elementwise import apply, cast, widened
from ..node import Node, Rule
from ..tensor import INT64, Tensor
from .indexing import nonzero


def _suppression(node: Node, boxes: Tensor, scores: Tensor, *_: Tensor) -> Tensor:
    scores = widened(scores)
    first, second = (arrays.narrow(widened(boxes), 2, start, 2) for start in (0, 2))
    if node.get("center_point_box"):
        first, second = first - second / 2, first + second / 2
    corners = arrays.concat([apply(end, first, second) for end in ("minimum", "maximum")], 2)
    limits = [
        arrays.flat(cast(node.input(index) or arrays.full([], default, scores.dtype), scores.dtype))
        for index, default in ((2, 0), (3, 0), (4, -math.inf))
    ]
    operands = corners.symbol, scores.symbol, arrays.concat(limits, 0).symbol
    chosen = Tensor(compose("_onnx_nms", "nms", *operands), INT64, scores.shape)
    image, kind, rank = nonzero(chosen >= 0)
    box = arrays.take(
        arrays.flat(chosen), (image * scores.shape[1] + kind) * scores.shape[2] + rank, 0
    )
    return arrays.concat([arrays.unsqueeze(column, 1) for column in (image, kind, box)], 1)


def _roi_align(node: Node, x: Tensor, boxes: Tensor, images: Tensor) -> Tensor:
    node.require("mode", "avg")
    bins = node.get("output_height"), node.get("output_width")
    regions = arrays.concat([arrays.unsqueeze(cast(images, boxes.dtype), 1), boxes], 1)
    y = sym.contrib.ROIAlign(
        x.symbol,
        regions.symbol,
        pooled_size=bins,
        spatial_scale=node.get("spatial_scale"),
        sample_ratio=node.get("sampling_ratio") or -1,
        aligned=node.get("coordinate_transformation_mode") == "half_pixel",
    )
    return Tensor(y, x.dtype, [boxes.shape[0], x.shape[1], *bins])


def _roi_pool(node: Node, x: Tensor, regions: Tensor) -> Tensor:
    bins = tuple(node.get("pooled_shape"))
    y = sym.ROIPooling(x.symbol, regions.symbol, bins, node.get("spatial_scale"))
    return Tensor(y, x.dtype, [regions.shape[0], x.shape[1], *bins])


RULES: dict[str, Rule] = {
    "NonMaxSuppression": _suppression,
    "RoiAlign": _roi_align,
    "MaxRoiPool": _roi_pool,
}
