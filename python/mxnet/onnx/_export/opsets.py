"""Nodes are written as of opset 18. This gives what older ones need instead."""

from typing import Any

import numpy as np

from .._support import Unsupported

_AXES_AS_ATTRIBUTE = {"ReduceMax", "ReduceMin", "ReduceProd", "ReduceMean"}
_SINCE = {"BitwiseAnd": 18, "BitwiseOr": 18, "BitwiseXor": 18}
# For an operator's attribute: the opset that brought it, and the value that older ones have.
_ATTRIBUTES = {("Reshape", "allowzero"): (14, 0), ("ScatterElements", "reduction"): (16, "none")}
_FAR = 2**63 - 1


def adapted(g: Any, operator: str, operands: tuple[Any, ...], attributes: dict[str, Any]) -> Any:
    """The operator, its operands and its attributes in the builder's opset."""
    if g.opset < _SINCE.get(operator, 0):
        raise Unsupported(f"it needs {operator}, from opset {_SINCE[operator]}")
    for name in list(attributes):
        since, implied = _ATTRIBUTES.get((operator, name), (0, None))
        if g.opset < since and attributes.pop(name) != implied:
            raise Unsupported(f"it needs {operator} with {name}, from opset {since}")
    if g.opset < 18 and operator in _AXES_AS_ATTRIBUTE and len(operands) > 1:
        return operator, operands[:1], attributes | {"axes": np.array(operands[1]).tolist()}
    if g.opset < 15 and operator == "Shape" and attributes:
        bounds = [attributes.get("start", 0)], [attributes.get("end", _FAR)]
        return "Slice", (g("Shape", *operands), *bounds), {}
    return operator, operands, attributes
