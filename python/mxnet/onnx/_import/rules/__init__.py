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
    signals,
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
    signals,
    windows,
)
RULES = {name: rule for family in _FAMILIES for name, rule in family.RULES.items()}
