"""The operators that thin out boxes, around ONNX's NonMaxSuppression."""

import math
from types import SimpleNamespace as Attributes

import numpy as np

from .builder import BOOL, FLOAT32, INT64, Builder, DType, Ref, Tensor, number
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


def _best_first(g: Builder, keys: Ref, count: Ref) -> Ref:
    return g.several(2, "TopK", keys, count, axis=1)[1]


def _rows_at(g: Builder, table: Ref, places: Ref) -> Ref:
    return g("GatherND", table, g("Unsqueeze", places, [2]), batch_dims=1)


def _falling(g: Builder, count: Ref) -> Ref:
    """count, count - 1 and so on to 1."""
    ranks = g("Range", g("Squeeze", count, [0]), number(0, INT64), number(-1, INT64))
    return g.cast(ranks, INT64, FLOAT32)


def _choose_proposals(a: Attributes, g: Builder, candidates: Tensor) -> tuple[Ref, DType]:
    f, rows = Math(g, FLOAT32), g.as_dtype(candidates, FLOAT32)
    total, after = g.size(candidates.shape[1]), a.rpn_post_nms_top_n
    count = g("Min", total, [a.rpn_pre_nms_top_n]) if a.rpn_pre_nms_top_n > 0 else total
    order = _best_first(g, g("Gather", rows, number(4, INT64), axis=2), count)
    # A box names its last pixel.
    covered = f("Add", _rows_at(g, rows, order), np.array([0, 0, 1, 1, 0], FLOAT32))
    settings = Attributes(
        coord_start=0, in_format="corner", id_index=-1, overlap_thresh=a.threshold
    )
    ranks = g("Expand", _falling(g, count), g("Shape", order))
    ranks = _survivors(f, settings, covered, ranks, np.array([after], INT64))
    kept = g("GatherElements", order, _best_first(g, ranks, count), axis=1)
    found = g("ReduceSum", g.cast(g.cast(ranks, FLOAT32, BOOL), BOOL, INT64), [1])
    return g("GatherElements", kept, g("Mod", g.positions(after), found), axis=1), INT64


def _thin_detections(a: Attributes, g: Builder, detections: Tensor) -> tuple[Ref, DType]:
    f, rows = Math(g, FLOAT32), g.as_dtype(detections, FLOAT32)
    total, scores = g.size(detections.shape[1]), g("Gather", rows, number(1, INT64), axis=2)
    is_found = f("GreaterOrEqual", scores, a.threshold)
    flags, places = g.cast(is_found, BOOL, FLOAT32), _falling(g, total)
    is_filled = f(
        "Greater", f("Add", places, g("ReduceSum", flags, [1])), g.cast(total, INT64, FLOAT32)
    )
    result = _rows_at(g, rows, _best_first(g, f("Mul", flags, places), total))
    if 0 < a.nms_threshold <= 1:
        ranked = _rows_at(g, rows, _best_first(g, f("Where", is_found, scores, -math.inf), total))
        most = a.nms_topk if a.nms_topk > 0 else 2**31
        takes_part = f(
            "And", is_filled, g("Less", g.positions(detections.shape[1]), number(most, INT64))
        )
        # ONNX suppresses above the threshold, and this operator from it on.
        limit = np.nextafter(np.float32(a.nms_threshold), np.float32(0))
        settings = Attributes(
            **vars(a), coord_start=2, in_format="corner", id_index=0, overlap_thresh=limit
        )
        ranks = _survivors(f, settings, ranked, f("Where", takes_part, places, 0), total)
        result = f("Where", g("Unsqueeze", takes_part, [2]), ranked, result)
        is_suppressed = g("Unsqueeze", f("Equal", ranks, 0), [2])
        result = f("Where", g("And", is_suppressed, np.arange(6) == 0), -1, result)
    return f("Where", g("Unsqueeze", is_filled, [2]), result, -1), FLOAT32


# For operators whose primitives have one step on the host: that step, and its result's dtype.
HOST_STEPS = {
    "_contrib_Proposal": _choose_proposals,
    "_contrib_MultiProposal": _choose_proposals,
    "_contrib_MultiBoxDetection": _thin_detections,
}
