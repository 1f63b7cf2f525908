"""The walk over an ONNX graph's nodes."""

from collections.abc import Sequence
from typing import Any

import onnx
from onnx import helper, numpy_helper

from ... import symbol as sym
from ..._dtypes import dtype_flag
from ...base import MXNetError
from ...symbol.symbol import Symbol
from .._support import Unsupported, refusal
from . import arithmetic, folding, layers, rearrangement, recurrent, windows
from .values import Array, Node, OpenSize, Parameters, Size, Value

RULES = arithmetic.RULES | rearrangement.RULES | windows.RULES | layers.RULES | recurrent.RULES
# Shape inference reads the values of constants up to this size.
_SMALL = 64

Dims = Sequence[int | str | None]


def dims_of(type_: onnx.TypeProto) -> Dims | None:
    if not type_.tensor_type.HasField("shape"):
        return None
    dims = type_.tensor_type.shape.dim
    return [dim.dim_value if dim.dim_value > 0 else dim.dim_param or None for dim in dims]


def dtype_of(type_: onnx.TypeProto) -> Any:
    code = type_.tensor_type.elem_type
    return helper.tensor_dtype_to_np_dtype(code) if code else None


def _check_dtype(dtype: Any) -> None:
    try:
        dtype_flag(dtype)
    except MXNetError:
        raise Unsupported(f"arrays of {dtype} are not supported") from None


def _attribute(proto: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(proto)
    if proto.type == proto.STRINGS:
        return [text.decode() for text in value]
    if proto.type == proto.TENSOR:
        return numpy_helper.to_array(value)
    return value.decode() if proto.type == proto.STRING else value


def _type_of(value: Value) -> onnx.TypeProto:
    names = [size.name if isinstance(size, OpenSize) else size for size in value.sizes or ()]
    dims = None if value.sizes is None else names
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), dims)


class Translation:
    def __init__(self, graph: onnx.GraphProto, opset: int, inputs: dict[str, Dims | None]) -> None:
        self._graph, self._opset = graph, opset
        self.parameters = Parameters(set(inputs))
        self._values: dict[str, Value] = {}
        self._problems: list[tuple[str, str, str]] = []
        for tensor in graph.initializer:
            self._add_constant(tensor.name, numpy_helper.to_array(tensor))
        for declared in graph.input:
            name, dtype = declared.name, dtype_of(declared.type)
            if name not in inputs:
                continue
            try:
                if dtype is None:
                    raise Unsupported("it is no tensor")
                _check_dtype(dtype)
                self._add(name, sym.var(name, dtype=dtype), dtype, inputs[name])
            except Unsupported as reason:
                self._problems.append(("input", name, str(reason)))

    def _add_constant(self, name: str, values: Array) -> None:
        self._values[name] = Value(
            name, values.dtype, self.parameters, values.shape, constant=values
        )

    def _add(self, name: str, symbol: Symbol, dtype: Any, dims: Dims | None) -> None:
        def size(axis: int, dim: int | str | None) -> Size:
            return dim if isinstance(dim, int) else OpenSize(dim or f"{name}[{axis}]", symbol, axis)

        sizes = None if dims is None else tuple(size(*pair) for pair in enumerate(dims))
        self._values[name] = Value(name, dtype, self.parameters, sizes, symbol)

    def run(self) -> Symbol:
        """Return the outputs, or raise one error for all the operators that fail."""
        needed, nodes = {output.name for output in self._graph.output}, []
        for proto in reversed(self._graph.node):
            if not needed.isdisjoint(filter(None, proto.output)):
                needed.update(proto.input)
                nodes.append(proto)
        for proto in reversed(nodes):
            try:
                self._translate(proto, needed)
            except (Unsupported, MXNetError, onnx.shape_inference.InferenceError) as reason:
                operator = ".".join(filter(None, (proto.domain, proto.op_type)))
                self._problems.append((operator, proto.name or proto.output[0], str(reason)))
        if self._problems:
            raise refusal("imported", self._problems)
        names = (output.name for output in self._graph.output)
        return sym.Group([sym.identity(self._values[name].symbol, name=name) for name in names])

    def _infer(self, proto: onnx.NodeProto, inputs: list[Value]) -> dict[str, onnx.TypeProto]:
        small = {
            value.name: numpy_helper.from_array(value.constant)
            for value in inputs
            if value.constant is not None and value.constant.size <= _SMALL
        }
        return onnx.shape_inference.infer_node_outputs(
            onnx.defs.get_schema(proto.op_type, self._opset),
            proto,
            {"": onnx.TypeProto()} | {value.name: _type_of(value) for value in inputs},
            small,
            opset_imports=[helper.make_opsetid("", self._opset)],
        )

    def _translate(self, proto: onnx.NodeProto, needed: set[str]) -> None:
        is_standard = proto.domain in ("", "ai.onnx")
        has_rule = is_standard and proto.op_type in RULES
        given = [self._values[name] for name in proto.input if name in self._values]
        is_complete = len(given) == len(list(filter(None, proto.input)))
        is_constant = is_complete and all(value.constant is not None for value in given)
        if is_constant and (has_rule or (is_standard and proto.op_type in folding.ONLY_FOLDED)):
            results = folding.evaluate(proto, self._opset, {v.name: v.values for v in given})
            for name, result in zip(filter(None, proto.output), results, strict=True):
                self._add_constant(name, result)
            return
        if not has_rule:
            raise Unsupported("it is not supported")
        if not is_complete:  # an earlier failure hides its inputs
            return

        types = self._infer(proto, given)
        first = types.get(proto.output[0], onnx.TypeProto())
        attributes = {attribute.name: _attribute(attribute) for attribute in proto.attribute}
        inputs = [self._values.get(name) for name in proto.input]
        dtype = dtype_of(first) or given[0].dtype
        _check_dtype(dtype)
        node = Node(proto.op_type, self._opset, attributes, inputs, dtype, len(proto.output))
        contents = folding.sizes_in(proto, node)
        if contents is not None and not any(isinstance(s, OpenSize) for s in contents.flat):
            return self._add_constant(proto.output[0], contents.astype(dtype))
        made = RULES[proto.op_type](node, *inputs)
        symbols = made if isinstance(made, list) else [made]
        if not needed.isdisjoint(filter(None, proto.output[len(symbols) :])):
            raise Unsupported("only its first output is supported")
        for name, symbol in zip(proto.output, symbols, strict=False):
            if name:
                type_ = types.get(name, onnx.TypeProto())
                dims = folding.sharper_dims(node) or dims_of(type_)
                self._add(name, symbol, dtype_of(type_) or dtype, dims)
        if contents is not None:
            self._values[proto.output[0]].contents = contents
