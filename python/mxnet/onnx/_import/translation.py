"""The walk over an ONNX graph's nodes."""

from __future__ import annotations

import functools
from collections import ChainMap
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import onnx
from onnx import helper

from ... import symbol as sym
from ...base import MXNetError
from .._graphs import all_nodes, needed_nodes
from .._support import Unsupported
from . import quirks
from .file import File
from .node import Node
from .rules import RULES
from .sizes import is_fixed
from .tensor import Tensor, check_dtype
from .weights import Initializers

_MOST_NESTING = 32
# How a rule fails on a node that breaks the standard.
_INVALID = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)

Problem = tuple[str, str, str]


class _Hidden(Exception):
    """The node cannot be translated because of a problem that is noted already."""


@dataclass(frozen=True)
class Scope:
    """A graph or a function under translation."""

    # By name, a tensor or an initializer. Those that could not be translated are missing.
    values: ChainMap[str, Any]
    opsets: dict[str, int]
    # Those of the call, for a function.
    attributes: dict[str, Any]
    depth: int = 0


def _opsets(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {_domain(opset): opset.version for opset in imports}


def _domain(proto: onnx.NodeProto | onnx.OperatorSetIdProto) -> str:
    return "" if proto.domain == "ai.onnx" else proto.domain


def _plain(proto: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(proto)
    if proto.type == proto.STRINGS:
        return [text.decode() for text in value]
    return value.decode() if proto.type == proto.STRING else value


@functools.cache
def _schema(operator: str, opset: int, domain: str) -> tuple[Any, dict[str, Any]]:
    """With the defaults of its attributes."""
    try:
        schema = onnx.defs.get_schema(operator, opset, domain)
    except onnx.defs.SchemaError:
        return None, {}
    defaults = {name: attribute.default_value for name, attribute in schema.attributes.items()}
    return schema, {name: _plain(value) for name, value in defaults.items() if value.type}


def _type_of(x: Tensor | None) -> bytes:
    if x is None:
        return b""
    dims = [size if is_fixed(size) else None for size in x.shape]
    code = helper.np_dtype_to_tensor_dtype(x.dtype)
    return helper.make_tensor_type_proto(code, dims).SerializeToString()


def _definition(schema: Any, proto: onnx.NodeProto, node: Node) -> onnx.FunctionProto:
    """The standard's own, in simpler operators."""

    def newest(versions: list[int]) -> int:
        return max([version for version in versions if version <= node.opset] or versions[:1])

    if not schema.has_context_dependent_function:
        text = schema.get_function_with_opset_version(newest(schema.function_opset_versions))
        return onnx.FunctionProto.FromString(text)
    call = onnx.NodeProto(op_type=proto.op_type, input=proto.input, output=proto.output)
    for attribute in proto.attribute:
        if not attribute.ref_attr_name:
            call.attribute.append(attribute)
        elif attribute.name in node.attributes:
            call.attribute.append(helper.make_attribute(attribute.name, node.get(attribute.name)))
    text = schema.get_context_dependent_function_with_opset_version(
        newest(schema.context_dependent_function_opset_versions),
        call.SerializeToString(),
        list(map(_type_of, node.inputs)),
    )
    if not text:
        raise Unsupported("the standard has no definition for these inputs and attributes")
    return onnx.FunctionProto.FromString(text)


class Translation:
    def __init__(self, file: File) -> None:
        self._file, self._initializers = file, Initializers(file)
        self._functions = {(f.domain, f.name, f.overload): f for f in file.model.functions}
        self._is_from_mxnet = file.model.graph.name == quirks.GRAPH_NAME
        self._rules = RULES | quirks.RULES if self._is_from_mxnet else RULES
        self.problems: list[Problem] = []

    def run(self, inputs: dict[str, Tensor]) -> list[Tensor]:
        """Return the outputs, or else note the problems of all nodes."""
        model = self._file.model
        scope = Scope(ChainMap(dict(inputs)), _opsets(model.opset_import), {})
        try:
            return self._graph(model.graph, scope, ())
        except _Hidden:
            return []

    def _graph(
        self, graph: onnx.GraphProto, outer: Scope, inputs: Sequence[Tensor]
    ) -> list[Tensor]:
        given: dict[str, Any] = {tensor.name: tensor for tensor in graph.initializer}
        given |= {declared.name: x for declared, x in zip(graph.input, inputs, strict=False)}
        scope = replace(outer, values=outer.values.new_child(given), depth=outer.depth + 1)
        return self._nodes(graph.node, scope, [output.name for output in graph.output])

    def _nodes(self, nodes: Any, scope: Scope, outputs: Sequence[str]) -> list[Tensor]:
        if scope.depth > _MOST_NESTING:
            raise Unsupported(f"graphs and functions may be nested {_MOST_NESTING} levels deep")
        kept, read = needed_nodes(nodes, outputs)
        needed = read.union(outputs)
        for proto in kept:
            is_last = scope.depth == 1 and read.isdisjoint(proto.output)
            wanted = [bool(name) and name in needed for name in proto.output]
            try:
                results = self._translate(proto, scope, wanted, is_last)
                scope.values.update(zip(proto.output, results, strict=False))
            except _Hidden:
                self._note_unknown(proto, scope)
            except (Unsupported, MXNetError) as reason:
                self._note(proto, str(reason))
            except _INVALID as error:
                self._note(proto, f"its inputs or attributes are not valid ({error})")
            if self.problems and scope.depth == 1:
                self._stand_in(proto, scope)
        try:
            return [self._value(name, scope) for name in outputs]
        except Unsupported as reason:
            self.problems.append(("output", "", str(reason)))
            raise _Hidden from None

    @functools.cached_property
    def _inferred(self) -> dict[str, onnx.TypeProto.Tensor]:
        try:
            graph = onnx.shape_inference.infer_shapes(self._file.model).graph
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, *_INVALID):
            graph = self._file.model.graph
        return {value.name: value.type.tensor_type for value in (*graph.value_info, *graph.output)}

    def _stand_in(self, proto: onnx.NodeProto, scope: Scope) -> None:
        """For the outputs of a node that has failed, so that those after it are still examined."""
        for name in proto.output:
            type_ = None if name in scope.values else self._inferred.get(name)
            if type_ and type_.HasField("shape"):
                with suppress(Unsupported, KeyError):
                    dtype = check_dtype(helper.tensor_dtype_to_np_dtype(type_.elem_type))
                    shape = [
                        dim.dim_value if dim.dim_value > 0 else None for dim in type_.shape.dim
                    ]
                    scope.values[name] = Tensor(sym.var("missing"), dtype, shape)

    def _note(self, proto: onnx.NodeProto, reason: str) -> None:
        operator = f"{proto.domain}.{proto.op_type}".lstrip(".")
        if (problem := (operator, proto.name or proto.output[0], reason)) not in self.problems:
            self.problems.append(problem)

    def _note_unknown(self, proto: onnx.NodeProto, scope: Scope) -> None:
        """Without its inputs, a node can be judged only by the operators in it."""
        for inner in all_nodes([proto]):
            if not self._is_known(inner, scope):
                self._note(inner, "it is not supported")

    def _is_known(self, proto: onnx.NodeProto, scope: Scope) -> bool:
        domain = _domain(proto)
        schema, _ = _schema(proto.op_type, scope.opsets.get(domain, 1), domain)
        return (
            (not domain and proto.op_type in self._rules)
            or (proto.domain, proto.op_type, proto.overload) in self._functions
            or (schema and (schema.has_function or schema.has_context_dependent_function))
        )

    def _value(self, name: str, scope: Scope) -> Tensor:
        holder = next((values for values in scope.values.maps if name in values), None)
        if holder is None:
            raise _Hidden if self.problems else Unsupported(f"nothing before it gives '{name}'")
        if isinstance(holder[name], onnx.TensorProto):
            holder[name] = self._initializers.tensor(holder[name])
        return holder[name]

    def _attributes(self, protos: Iterable[onnx.AttributeProto], scope: Scope) -> dict[str, Any]:
        found = {}
        for proto in protos:
            if proto.ref_attr_name:
                if proto.ref_attr_name in scope.attributes:
                    found[proto.name] = scope.attributes[proto.ref_attr_name]
            elif proto.type == proto.TENSOR:
                found[proto.name] = self._file.read(proto.t)
            elif proto.type == proto.GRAPH:
                found[proto.name] = functools.partial(self._graph, proto.g, scope)
            else:
                found[proto.name] = _plain(proto)
        return found

    def _translate(
        self, proto: onnx.NodeProto, scope: Scope, wanted: list[bool], is_last: bool
    ) -> list[Tensor]:
        domain = _domain(proto)
        if not self._is_known(proto, scope):
            raise _Hidden
        opset = scope.opsets.get(domain, 1)
        schema, defaults = _schema(proto.op_type, opset, domain)
        inputs = [self._value(name, scope) if name else None for name in proto.input]
        while inputs and inputs[-1] is None:
            inputs.pop()
        attributes = self._attributes(proto.attribute, scope)
        node = Node(proto.op_type, opset, attributes, defaults, inputs, wanted, is_last)
        if self._is_from_mxnet:
            quirks.mend(node)
        if function := self._functions.get((proto.domain, proto.op_type, proto.overload)):
            node.defaults = self._attributes(function.attribute_proto, scope)
            return self._call(function, node, scope)
        rule = None if domain else self._rules.get(proto.op_type)
        made = rule(node, *node.inputs) if rule else NotImplemented
        if made is NotImplemented:
            return self._call_standard(_definition(schema, proto, node), node, scope)
        node.check_attributes()
        results = made if isinstance(made, list) else [made]
        if any(wanted[len(results) :]):
            raise Unsupported(f"its output {wanted.index(True, len(results))} is not supported")
        if isinstance(made, Tensor) and made.source is None and not any(made is x for x in inputs):
            made.source = node
            # An output has a node of its own name.
            if proto.name and scope.depth == 1 and not (is_last and proto.name in proto.output):
                made.rename(proto.name)
        return results

    def _call(self, function: onnx.FunctionProto, node: Node, outer: Scope) -> list[Tensor]:
        given = zip(function.input, [*node.inputs, *[None] * len(function.input)], strict=False)
        opsets = outer.opsets | _opsets(function.opset_import)
        scope = Scope(
            ChainMap(dict(given)), opsets, node.defaults | node.attributes, outer.depth + 1
        )
        names = [name for name, wanted in zip(function.output, node.wanted, strict=False) if wanted]
        results = iter(self._nodes(function.node, scope, names))
        return [next(results) if wanted else None for wanted in node.wanted]  # type: ignore[misc]

    def _call_standard(
        self, function: onnx.FunctionProto, node: Node, scope: Scope
    ) -> list[Tensor]:
        """The problems of its steps are told as the node's, since the file has no such steps."""
        earlier, self.problems = self.problems, []
        try:
            return self._call(function, node, scope)
        except _Hidden:
            operator, _, reason = self.problems[0]
            raise Unsupported(f"it needs {operator}, but {reason}") from None
        finally:
            self.problems = earlier
