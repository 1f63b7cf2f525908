"""The operators that thin out boxes, around ONNX's NonMaxSuppression."""

import math
from types import SimpleNamespace as Attributes

import numpy as np

from .builder import BOOL, FLOAT32, INT64, Builder, Ref, Tensor, number
from .elementwise import Math
from .sizes import each


def _corners(f: Math, a: Attributes, rows: Ref) -> tuple[Ref, Ref]:
    first, second = (
        f.graph.slice(rows, 2, a.coord_start + i, a.coord_start + i + 2) for i in (0, 2)
    )
    if a.in_format == "corner":
        return first, second
    half = f("Mul", second, 0.5)
    return f("Sub", first, half), f("Add", first, half)


def _reformatted(f: Math, a: Attributes, rows: Ref) -> Ref:
    if a.in_format == a.out_format:
        return rows
    g = f.graph
    low, high = _corners(f, a, rows)
    box = [low, high]
    if a.out_format == "center":
        box = [f("Mul", f("Add", low, high), 0.5), f("Sub", high, low)]
    before, after = g.slice(rows, 2, 0, a.coord_start), g.slice(rows, 2, a.coord_start + 4, 2**62)
    return g.concat([before, *box, after], 2)


def _survivors(f: Math, a: Attributes, rows: Ref, ranks: Ref, count: Ref) -> Ref:
    """`ranks`, with 0 for each row that a better one suppresses."""
    g = f.graph
    low, high = _corners(f, a, rows)
    # ONNX would turn an inverted box around, where box_nms gives it no area.
    boxes = g.concat([low, f("Max", low, high)], 2)
    by_class = g("Unsqueeze", ranks, [1])
    if a.id_index >= 0 and not a.force_suppress:
        ids = g.cast(
            g.transpose(g.slice(rows, 2, a.id_index, a.id_index + 1), (0, 2, 1)), FLOAT32, INT64
        )
        least, most = (g(name, ids, keepdims=0) for name in ("ReduceMin", "ReduceMax"))
        one = number(1, INT64)
        classes = g("Unsqueeze", g("Range", least, g("Add", most, one), one), [1])
        by_class = f("Where", g("Equal", ids, classes), by_class, 0)
    thresholds = (np.array([value], FLOAT32) for value in (min(a.overlap_thresh, 1), 0.5))
    # Rows of (list, class, box).
    chosen = g("NonMaxSuppression", boxes, by_class, count, *thresholds)
    places = g("Gather", chosen, [0, 2], axis=1)
    return g("ScatterND", f("Mul", ranks, 0), places, g("GatherND", ranks, places))


def suppress_boxes(g: Builder, a: Attributes, x: Tensor) -> Ref:
    if a.topk == 0 or a.overlap_thresh < 0:
        return None
    f = Math(g, FLOAT32)
    shape = (each(lambda *sizes: math.prod(sizes), *x.shape[:-2]), *x.shape[-2:])
    rows = g.reshape(g.as_dtype(x, FLOAT32), x.shape, shape)
    total = g.size(shape[1])
    count = g("Min", total, [a.topk]) if a.topk > 0 else total

    def column(index: int) -> Ref:
        return g("Gather", rows, number(index, INT64), axis=2)

    def best_first(keys: Ref, table: Ref) -> tuple[Ref, Ref]:
        best, order = g.several(2, "TopK", keys, count, axis=1)
        return best, _rows_at(g, table, order)

    is_valid = f("Greater", column(a.score_index), a.valid_thresh)
    if a.id_index >= 0:
        is_valid = f("And", is_valid, f("Not", f("Equal", column(a.id_index), a.background_id)))
    scores, candidates = best_first(f("Where", is_valid, column(a.score_index), -math.inf), rows)
    # Ranks stand in for the scores, so that equal ones keep their order.
    ranks = f("Where", f("Greater", scores, -math.inf), _falling(g, count), 0)
    ranks, kept = best_first(_survivors(f, a, candidates, ranks, count), candidates)
    is_kept = g("Unsqueeze", g.cast(ranks, FLOAT32, BOOL), [2])
    result = f("Where", is_kept, _reformatted(f, a, kept), -1)
    pads = g.concat([np.zeros(4, INT64), g("Sub", total, count), np.zeros(1, INT64)], 0)
    return g.cast(g.reshape(f("Pad", result, pads, -1), shape, x.shape), FLOAT32, x.dtype)


def _rows_at(g: Builder, table: Ref, places: Ref) -> Ref:
    return g("GatherND", table, g("Unsqueeze", places, [2]), batch_dims=1)


def _falling(g: Builder, count: Ref) -> Ref:
    """count, count - 1 and so on to 1."""
    ranks = g("Range", g("Squeeze", count, [0]), number(0, INT64), number(-1, INT64))
    return g.cast(ranks, INT64, FLOAT32)


def _suppress(
    g: Builder, corners: Tensor, classes: Tensor | None, threshold: float, count: Ref, most: Ref
) -> Ref:
    """What `suppress` of src/ops/detection gives, with its two results in one vector."""
    f, total = Math(g, FLOAT32), g.size(corners.shape[1])
    rows = g.concat([g.as_dtype(x, FLOAT32) for x in (corners, classes) if x is not None], 2)
    settings = Attributes(
        coord_start=0,
        in_format="corner",
        id_index=-1 if classes is None else 4,
        force_suppress=False,
        overlap_thresh=threshold,
    )
    takes_part = g("Less", g.positions(corners.shape[1]), g("Reshape", count, [-1, 1]))
    ranks = _survivors(f, settings, rows, f("Where", takes_part, _falling(g, total), 0), most)
    padded = f("Pad", ranks, g.concat([np.zeros(3, INT64), most], 0))
    best, order = g.several(2, "TopK", padded, most, axis=1)
    places = g("Where", g.cast(best, FLOAT32, BOOL), order, number(-1, INT64))
    is_kept = g.cast(g.cast(ranks, FLOAT32, BOOL), BOOL, INT64)
    return g.concat([g("Reshape", part, [-1]) for part in (places, is_kept)], 0)


def _among_proposals(a: Attributes, g: Builder, *operands: Tensor) -> Ref:
    corners, _, _, count, _ = operands
    most = np.array([a.rpn_post_nms_top_n], INT64)
    return _suppress(g, corners, None, a.threshold, g.full(count), most)


def _among_detections(a: Attributes, g: Builder, *operands: Tensor) -> Ref:
    corners, classes, _, count, _ = operands
    # ONNX suppresses above the threshold, and this operator from it on.
    limit = float(np.nextafter(np.float32(a.nms_threshold), np.float32(0)))
    by = None if a.force_suppress else classes
    return _suppress(g, corners, by, limit, g.full(count), g.size(corners.shape[1]))


# For operators whose primitives have one routine: its form in ONNX.
ROUTINES = {
    "_contrib_Proposal": _among_proposals,
    "_contrib_MultiProposal": _among_proposals,
    "_contrib_MultiBoxDetection": _among_detections,
}
