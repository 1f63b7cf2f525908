"""What is known before the model runs: constants, and the parts of shapes."""

import operator
from itertools import zip_longest
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from .values import Array, Node, OpenSize, Value, left_over

# These have no rule, but are common in the work on constants that exporters leave behind.
ONLY_FOLDED = {"Constant", "ScatterND", "ScatterElements", "NonZero", "EyeLike", "OneHot"}
# Each of these only moves the elements of its first input, or of all.
_MOVERS = {"Gather", "Slice", "Squeeze", "Unsqueeze", "Reshape", "Identity", "Concat"}
_ARITHMETIC = {"Add": operator.add, "Sub": operator.sub, "Mul": operator.mul}
_ARITHMETIC["Div"] = lambda a, b: int(a / b)


def evaluate(proto: onnx.NodeProto, opset: int, inputs: dict[str, Array]) -> list[Array]:
    # A lone node would be run as of the newest opset.
    untyped = onnx.helper.make_empty_tensor_value_info
    names = [[untyped(name) for name in side if name] for side in (inputs, proto.output)]
    graph = onnx.helper.make_graph([proto], "constant", *names)  # type: ignore[arg-type]
    with np.errstate(all="ignore"):
        results = ReferenceEvaluator(graph, opsets={"": opset}).run(None, inputs)
    return [np.asarray(result) for result in results]


def _elements(value: Value) -> Array:
    return value.values.astype(object) if value.contents is None else value.contents


def _moved(proto: onnx.NodeProto, node: Node, inputs: list[Value]) -> Array | None:
    """Moves the elements' positions, and looks them up."""
    count = len(inputs) if node.operator == "Concat" else 1
    if any(value.constant is None for value in inputs[count:]):
        return None
    table: list[Any] = []
    feeds = {value.name: value.values for value in inputs[count:]}
    for value in inputs[:count]:
        elements = _elements(value)
        feeds[value.name] = np.arange(elements.size).reshape(elements.shape) + len(table)
        table += elements.ravel().tolist()
    return np.array(np.array(table, object)[evaluate(proto, node.opset, feeds)[0]], object)


def sizes_in(proto: onnx.NodeProto, node: Node) -> Array | None:
    """The node's result as ints and OpenSizes, if it only computes with shapes."""
    inputs = [value for value in node.inputs if value is not None]
    if node.operator == "Shape" and inputs[0].sizes is not None:
        return np.array(inputs[0].shape[node.get("start") : node.get("end")], object)
    if any(value.contents is None and value.constant is None for value in inputs):
        return None
    # PyTorch looks for -1 in a shape this way.
    if node.operator == "Equal" and inputs[1].constant is not None and (inputs[1].values < 0).all():
        return np.array(_elements(inputs[0]) == _elements(inputs[1]), object)
    if node.dtype != np.int64:
        return None
    if node.operator == "Where" and inputs[0].constant is not None:
        return np.where(inputs[0].values, _elements(inputs[1]), _elements(inputs[2]))
    if node.operator in _MOVERS:
        return _moved(proto, node, inputs)
    if node.operator == "Cast":
        return inputs[0].contents
    if node.operator not in _ARITHMETIC:
        return None

    def combine(a: Any, b: Any) -> Any:
        if isinstance(a, int) and isinstance(b, int):
            return _ARITHMETIC[node.operator](a, b)
        return a if b == 1 and node.operator == "Mul" else OpenSize(f"{node.operator}({a}, {b})")

    return np.array(np.frompyfunc(combine, 2, 1)(*map(_elements, inputs)), object)


def sharper_dims(node: Node) -> list[int | str | None] | None:
    """The shape of a result, where ONNX infers less because that shape is an input."""
    given = node.input(0 if node.operator == "ConstantOfShape" else 1)
    x = node.inputs[0]
    if x is None or given is None or (given.contents is None and given.constant is None):
        return None
    sizes: list[Any] = given.listed()
    if node.operator == "Reshape" and x.sizes is not None:
        sizes = [x.sizes[axis] if size == 0 else size for axis, size in enumerate(sizes)]
        rest = left_over(x.sizes, [size for size in sizes if size != -1])
        sizes = [rest if size == -1 else size for size in sizes]
    elif node.operator == "Expand" and x.sizes is not None:
        pairs = zip_longest(reversed(x.sizes), reversed(sizes), fillvalue=1)
        sizes = [
            own if new == 1 or (isinstance(own, int) and own > 1) else new for own, new in pairs
        ]
        sizes.reverse()
    elif node.operator not in ("ConstantOfShape", "Range"):
        return None
    return [size.name if isinstance(size, OpenSize) else size for size in sizes]
