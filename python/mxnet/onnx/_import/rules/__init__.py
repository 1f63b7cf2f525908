"""A rule for each of ONNX's operators that the standard does not define by others."""

from . import (
    activations,
    arithmetic,
    attention,
    control_flow,
    detection,
    indexing,
    norms,
    products,
    rearrangement,
    recurrent,
    reductions,
    resampling,
    windows,
)

_FAMILIES = (
    activations,
    arithmetic,
    attention,
    control_flow,
    detection,
    indexing,
    norms,
    products,
    rearrangement,
    recurrent,
    reductions,
    resampling,
    windows,
)
RULES = {name: rule for family in _FAMILIES for name, rule in family.RULES.items()}

# These take no size from the file, and their rules need none of their inputs' sizes fixed.
SIZE_FREE = {*activations.RULES, *arithmetic.RULES, *norms.RULES, *windows.RULES} - {"PRelu"}
SIZE_FREE |= {"Constant", "Identity", "Flatten", "Transpose", "Concat", "Gemm", "MatMul"}
SIZE_FREE |= {"ReduceMean", "ReduceSum", "ReduceMax", "Upsample"}
