"""The differences that docs/compatibility.md lists under "Corner cases"."""

import re
from typing import Any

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
    ("an integer has no such result", "values", rf"\.(broadcast_)?({_UNDEFINED})\(.*{_WHOLE}"),
    (
        "the wheel rounds on the way to an integer",
        "values",
        rf"\.(mean|var|std|moments|norm|smooth_l1|amp_cast|hamming|hanning|blackman)\(.*{_WHOLE}",
    ),
    (
        "fractions of integers are float32",
        "dtype",
        rf"np\.(std|var|average|linalg\.norm|hypot|arctan2)\(.*{_WHOLE}",
    ),
    ("fractions of integers are float32", "dtype", r"np\.\w+\(.*'bool', \d+\), 0\.5\)"),
    ("counts are int64", "dtype", r"np\.bincount\("),
    ("the wheel reads stray memory for a scalar", "values", r"nd\.slice_like\(A\(\(\),"),
    ("percentiles keep float16", "dtype", r"np\.(quantile|percentile)\(.*float16"),
    ("an empty result keeps its other axes", "shape", r"\.repeat\(.*, (repeats=)?0[,)]"),
    ("a vector's sign is arbitrary", "values", r"np\.linalg\.(svd|eigh?)\("),
    (
        "an index must be a whole number in range",
        "values error",
        r"\.(unravel_index|gather_nd|Sequence\w+|softmax_cross_entropy)\(",
    ),
    ("malformed arguments are refused", "error", r"nd\.Pooling\(.*kernel=\(-"),
    ("malformed arguments are refused", "shape", r"nd\.Reshape\((?!.*shape=)"),
    (
        "SoftmaxOutput joins the axes after the first",
        "values",
        r"nd\.SoftmaxOutput\(A\(\(\d+, \d+, \d.*float32",
    ),
    ("the wheel rounds to float16 first", "values", r"nd\.log_softmax\(.*float16.*dtype="),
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
    (
        "malformed arguments are refused",
        "error",
        r"nd\.(Reshape|stack|transpose|broadcast_like|BatchNorm\w*|LRN|SVMOutput|(log_)?softm(ax|in)|Softmax[A-Z]\w+|(multi_)?all_finite)\(",
    ),
)


def explanation(kind: str, call: str, theirs: Any) -> str | None:
    if kind == "error" and not any(values for _, _, values in theirs):
        return "the arguments of an empty result are checked too"
    bounds = re.search(r"\.clip\(A\(.*\), (?:a_min=)?(.*), (?:a_max=)?(.*)\)", call)
    if kind == "values" and bounds and float(bounds[1]) > float(bounds[2]):
        return "clip's upper bound wins"
    matches = (
        reason
        for reason, kinds, pattern in _RULES
        if kind in kinds.split() and re.search(pattern, call)
    )
    return next(matches, None)
