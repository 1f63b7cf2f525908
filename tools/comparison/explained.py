"""The differences that docs/compatibility.md lists under "Corner cases"."""

import re
from typing import Any

import numpy as np

_WHOLE = "'(u?int[0-9]+|bool)'"
_UNDEFINED = (
    "sqrt|rsqrt|rcbrt|reciprocal|log\\w*|arc(sin|cos|cosh|tanh)|erfinv|gamma\\w*|exp\\w*|power"
)
# The reason, the kinds of difference, and what the call must match.
_RULES = (
    (
        "a whole reduction has shape ()",
        "shape",
        r"np_shape: nd\.((nan)?(sum|prod)|mean|(arg)?(min|max)|norm|moments|pick|squeeze|dot)\(",
    ),
    ("a whole reduction has shape ()", "shape", r"np_shape: nd\.linalg\.sumlogdiag\("),
    (
        "a classic array has an axis",
        "shape",
        r"^nd\.(contrib\.allclose\(|SliceChannel\(A\(\(\d,\))",
    ),
    (
        "a grid of one point is NaN",
        "values",
        r"nd\.(SpatialTransformer|GridGenerator)\(.*shape=\((1,|\d, 1)",
    ),
    ("an integer has no such result", "values", rf"\.(broadcast_)?({_UNDEFINED})\(.*{_WHOLE}"),
    (
        "the wheel rounds on the way to an integer",
        "values",
        rf"\.(mean|var|std|moments|norm|smooth_l1|amp_cast|div_sqrt_dim)\(.*{_WHOLE}"
        rf"|\.(hamming|hanning|blackman)\(.*{_WHOLE}",
    ),
    (
        "fractions of integers are float32",
        "dtype",
        rf"np\.(std|var|average|linalg\.norm|hypot|arctan2)\(.*{_WHOLE}",
    ),
    ("fractions of integers are float32", "dtype", r"np\.\w+\(.*'bool', \d+\), 0\.5\)"),
    ("counts are int64", "dtype", r"np\.bincount\("),
    (
        "the wheel gives stray memory",
        "values",
        r"nd\.(slice_like\(A\(\(\),|image\.resize\(.*'(int8|int64|bool)'|LeakyReLU\(.*rrelu"
        r"|image\.flip_left_right\(A\(\([\d, ]*1, \d\)"
        r"|image\.flip_top_bottom\(A\(\((\d, )?1, \d, \d\))",
    ),
    (
        "the wheel ignores an argument",
        "values shape",
        r"nd\.(RNN\(.*use_sequence_length=True|contrib\.BilinearResize2D\((?!.*scale_height).*scale_w)",
    ),
    ("the wheel drops indices", "shape", r"nd\.unravel_index\(A\(\((\)|\d, \d)"),
    ("the wheel truncates the step", "values", r"nd\.contrib\.arange_like\(.*'float16'.*step="),
    ("percentiles keep float16", "dtype", r"np\.(quantile|percentile)\(.*float16"),
    ("an empty result keeps its other axes", "shape", r"\.repeat\(.*, (repeats=)?0[,)]"),
    (
        "an index must be a whole number in range",
        "values error",
        r"\.((un)?ravel_(multi_)?index|gather_nd|index_copy|Sequence\w+|softmax_cross_entropy)\(",
    ),
    ("malformed arguments are refused", "shape", r"nd\.Reshape\((?!.*shape=)"),
    (
        "SoftmaxOutput joins the axes after the first",
        "values",
        r"nd\.SoftmaxOutput\(A\(\(\d+, \d+, \d.*float32",
    ),
    ("the wheel rounds to float16 first", "values", r"nd\.(log_)?softm(ax|in)\(.*float16.*dtype="),
    (
        "a dtype does not depend on sizes",
        "dtype",
        r"(amp_cast|negative)\(A\(\((0,|2, 0)\)",
    ),
    ("fractions of integers are float32", "dtype", rf"np\.linalg\.\w+\(.*{_WHOLE}"),
    (
        "the wheel gives 0 where there is nothing to reduce",
        "values",
        r"np\.(product\(A\(\((0,|2, 0)\)|(var|std)\(A\(\(\),.*ddof=[1-9])",
    ),
)
# Our errors for malformed arguments that the wheel takes.
_MALFORMED = re.compile(
    r"Reshape: .* cannot take shape|stack: an input has shape|must name each axis"
    r"|must have equally many entries, and at least one|nsize must be positive and odd"
    r"|(gamma|beta|moving_\w+|label) has shape|needs at least \d axes|init_output=False"
    r"|axis -?\d is out of range|equal parts for each of heads|Pooling: .*kernel \(-"
)


def _differ_only_in_sign(ours: Any, theirs: Any) -> bool:
    pairs = zip(ours, theirs, strict=True)
    return all(np.allclose(np.abs(own[2]), np.abs(other[2]), 1e-4, 1e-4) for own, other in pairs)


def explanation(kind: str, call: str, ours: Any, theirs: Any) -> str | None:
    if kind == "error" and not any(values for _, _, values in theirs):
        return "the arguments of an empty result are checked too"
    if kind == "error" and "nd." in call and _MALFORMED.search(ours):
        return "malformed arguments are refused"
    has_vectors = kind == "values" and re.search(r"linalg\.(svd|eigh?|syevd|gelqf)\(", call)
    if has_vectors and _differ_only_in_sign(ours, theirs):
        return "a vector's sign is arbitrary"
    bounds = re.search(r"\.clip\(A\(.*\), (?:a_min=)?(.*), (?:a_max=)?(.*)\)", call)
    if kind == "values" and bounds and float(bounds[1]) > float(bounds[2]):
        return "clip's upper bound wins"
    matches = (
        reason
        for reason, kinds, pattern in _RULES
        if kind in kinds.split() and re.search(pattern, call)
    )
    return next(matches, None)
