"""An ONNX graph under construction."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import reduce
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..._dtypes import as_dtype, bfloat16
from .._graphs import all_nodes, needed_nodes
from .._support import Unsupported
from . import formulas
from .opsets import adapted
from .sizes import Shape, Size, Varying, is_fixed
from .weights import Weights

DType = np.dtype[Any]
# The name of a value in the graph, or a constant, which enters it only if a node reads it.
Ref = Any

BOOL, INT64, FLOAT32 = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float32)
_SHARED_BYTES = 256


def onnx_dtype(dtype: Any) -> DType:
    resolved = as_dtype(dtype)
    return np.dtype(ml_dtypes.bfloat16) if resolved == bfloat16 else resolved


def own_dtype(dtype: DType) -> DType:
    return bfloat16 if dtype == ml_dtypes.bfloat16 else dtype


def is_float(dtype: DType) -> bool:
    return dtype.kind not in "biu"


def number(value: float, dtype: DType) -> np.ndarray[Any, Any]:
    if dtype.kind in "iu" and not -(2**63) <= value < 2**63:
        return np.array(np.iinfo(dtype).max if value > 0 else np.iinfo(dtype).min, dtype)
    with np.errstate(all="ignore"):
        return np.array(int(value) if dtype.kind in "iu" else value).astype(dtype)


@dataclass(frozen=True)
class Tensor:
    ref: Ref
    dtype: DType
    shape: Shape
    # What `ref` holds, if it has yet to be broadcast to `shape`. It may also lack leading axes.
    compact: Shape | None = None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def held(self) -> Shape:
        return self.shape if self.compact is None else self.compact


class Builder:
    def __init__(self, opset: int) -> None:
        self.opset = opset
        self._scope = ""
        self._nodes: list[onnx.NodeProto] = []
        self._results: dict[Any, list[str]] = {}
        self._taken: dict[str, int] = {}
        self._constants: dict[Any, tuple[str, np.ndarray[Any, Any]]] = {}
        # For a value that is a cast of booleans, those booleans.
        self._truths: dict[str, str] = {}
        # A value and its axis that have each size: in the current operator, and anywhere.
        self._nearby: dict[Varying, tuple[str, int]] = {}
        self._anywhere: dict[Varying, tuple[str, int]] = {}
        # Whether the current operator has had a size worked out.
        self.has_formulas = False

    @property
    def _owners(self) -> dict[Varying, tuple[str, int]]:
        """An operator's form rests on its own inputs alone, so that it can be checked alone."""
        return self._nearby or self._anywhere

    def unique(self, name: str) -> str:
        candidate = name
        while candidate in self._taken:
            self._taken[name] += 1
            candidate = f"{name}_{self._taken[name]}"
        self._taken[candidate] = 0
        return candidate

    def begin(self, scope: str, inputs: Iterable[Tensor]) -> None:
        """Start on an operator, whose numbers will be expressed by the sizes of its inputs."""
        self._scope, self._nearby, self.has_formulas = scope, {}, False
        for tensor in inputs:
            self.note(tensor)

    def note(self, tensor: Tensor) -> Tensor:
        for axis, size in enumerate(tensor.shape):
            if isinstance(size, Varying) and tensor.compact is None:
                for owners in self._nearby, self._anywhere:
                    owners.setdefault(size, (tensor.ref, axis))
        return tensor

    def constant(self, values: np.ndarray[Any, Any], name: str | None = None) -> str:
        is_small = (
            name is None and values.nbytes <= _SHARED_BYTES and id(values) not in self._constants
        )
        key = (values.dtype, values.shape, values.tobytes()) if is_small else id(values)
        if key not in self._constants:
            self._constants[key] = self.unique(name or f"{self._scope}/constant"), values
        return self._constants[key][0]

    def _name(self, operand: Any) -> str:
        if isinstance(operand, Tensor):
            return self._name(self.full(operand))
        if isinstance(operand, list | tuple):
            return self._name(self.sizes(operand))
        if operand is None or isinstance(operand, str):
            return operand or ""
        return self.constant(np.asarray(operand))

    def several(self, count: int, operator: str, *operands: Any, **attributes: Any) -> list[str]:
        """Add a node, unless there is one like it. A list is an int64 vector of sizes."""
        operator, operands, attributes = adapted(self, operator, operands, attributes)
        inputs = [self._name(operand) for operand in operands]
        key = (count, operator, *inputs, repr(attributes))
        if key not in self._results or operator.startswith("Random"):
            outputs = [self.unique(f"{self._scope}/{operator}") for _ in range(count)]
            self._nodes.append(
                helper.make_node(operator, inputs, outputs, outputs[0], **attributes)
            )
            self._results[key] = outputs
        return self._results[key]

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        return self.several(1, operator, *operands, **attributes)[0]

    # Sizes

    def size(self, size: Size) -> Ref:
        """As an int64 vector of one element."""
        if not isinstance(size, Varying):
            return np.array([size], INT64)
        self.has_formulas = True
        if size in self._owners:
            owner, axis = self._owners[size]
            return self("Shape", owner, start=axis, end=axis + 1)
        return self._evaluate(formulas.for_integer(size, self._variables()), INT64)

    def sizes(self, sizes: Sequence[Size]) -> Ref:
        if is_fixed(sizes):
            return np.array(sizes, INT64)
        return self.concat([self.size(size) for size in sizes], 0)

    def scalar(self, value: float | Varying, dtype: DType) -> Ref:
        if not isinstance(value, Varying):
            return number(value, dtype)
        if all(float(sample).is_integer() for sample in value.values):
            working: DType = INT64
            result = self.size(Varying(tuple(map(int, value.values))))
        else:
            working = dtype if dtype == np.float64 else FLOAT32
            result = self._evaluate(formulas.for_real(value, self._variables()), working)
        return self.cast(self("Squeeze", result, [0]), working, dtype)

    def _variables(self) -> list[Varying]:
        return list(self._owners)[:8]

    def _evaluate(self, formula: formulas.Formula | None, dtype: DType) -> Ref:
        if formula is None:
            raise Unsupported("it depends on the dynamic sizes in a way that has no simple formula")

        self.has_formulas = True

        def fold(operator: str, operands: Iterable[Ref]) -> Ref:
            return reduce(lambda a, b: self(operator, a, b), operands)

        def apply(operator: str, ref: Ref, value: float, neutral: int) -> Ref:
            return ref if value == neutral else self(operator, ref, number(value, dtype))

        parts = []
        for weight, term in formula.terms:
            value = fold(
                term.operator, (self.cast(self.size(s), INT64, dtype) for s in term.operands)
            )
            parts.append(apply("Mul", value, weight, 1))
        total = apply("Add", fold("Add", parts), formula.offset, 0)
        return apply("Pow", apply("Div", total, formula.divisor, 1), formula.power, 1)

    # Rearrangement. That of constants is done here, so that weights stay initializers.

    def full(self, tensor: Tensor) -> Ref:
        if tensor.compact is None:
            return tensor.ref
        pairs = zip(tensor.shape, tensor.compact, strict=True)
        return self("Expand", tensor.ref, [1 if size == held else size for size, held in pairs])

    def cast(self, ref: Ref, before: DType, after: DType) -> Ref:
        if before == after:
            return ref
        if not isinstance(ref, str):
            with np.errstate(all="ignore"):
                return ref.astype(after)
        truth = ref if before == BOOL else self._truths.get(ref)
        if truth and after == BOOL:
            return truth
        result = self("Cast", truth or ref, to=helper.np_dtype_to_tensor_dtype(after))
        if truth:
            self._truths[result] = truth
        return result

    def as_dtype(self, tensor: Tensor, dtype: DType) -> Ref:
        return self.cast(self.full(tensor), tensor.dtype, dtype)

    def reshape(self, ref: Ref, before: Shape, after: Shape) -> Ref:
        if before == after:
            return ref
        if not isinstance(ref, str) and is_fixed(after):
            return ref.reshape(after)
        if 0 in after:
            return self("Reshape", ref, after, allowzero=1)
        # 0 keeps a size and -1 takes what is left, which spares most arithmetic on sizes.
        target: list[Size] = [
            0 if isinstance(size, Varying) and before[axis : axis + 1] == (size,) else size
            for axis, size in enumerate(after)
        ]
        open_axes = [axis for axis, size in enumerate(target) if isinstance(size, Varying)]
        if open_axes:
            target[max(open_axes, key=lambda axis: target[axis] not in self._owners)] = -1
        return self("Reshape", ref, target)

    def transpose(self, ref: Ref, order: Sequence[int]) -> Ref:
        if list(order) == sorted(order):
            return ref
        return self("Transpose", ref, perm=order) if isinstance(ref, str) else ref.transpose(order)

    def concat(self, refs: Sequence[Ref], axis: int) -> Ref:
        if len(refs) == 1:
            return refs[0]
        if any(isinstance(ref, str) for ref in refs):
            return self("Concat", *refs, axis=axis)
        return np.concatenate(refs, axis)

    def slice(self, ref: Ref, axis: int, begin: int, end: int) -> Ref:
        if isinstance(ref, str):
            return self("Slice", ref, [begin], [end], [axis])
        return ref[(*[np.s_[:]] * axis, np.s_[begin:end])]

    def positions(self, count: Size) -> Ref:
        return self("Range", number(0, INT64), self.scalar(count, INT64), number(1, INT64))

    # Whole graphs

    @contextmanager
    def subgraph(self) -> Iterator["Subgraph"]:
        """Nodes go into the subgraph meanwhile. They may read what lies outside."""
        outside = self._nodes, self._results, self._truths, self._nearby, self._anywhere
        self._nodes = []
        self._results, self._truths, self._nearby, self._anywhere = map(copy, outside[1:])  # type: ignore[assignment]
        try:
            yield Subgraph(self)
        finally:
            self._nodes, self._results, self._truths, self._nearby, self._anywhere = outside

    def nodes_for(self, outputs: dict[str, Tensor]) -> tuple[list[onnx.NodeProto], set[str]]:
        """The nodes that give these outputs under their names, and all the names that they read."""
        sources = {name: self._name(tensor) for name, tensor in outputs.items()}
        computed = {name for node in self._nodes for name in node.output}
        renamed: dict[str, str] = {}
        for name, source in sources.items():
            if source in computed and source not in renamed:
                renamed[source] = name
            else:
                self._nodes.append(helper.make_node("Identity", [source], [name], name))
        for node in all_nodes(self._nodes):
            for names in (node.input, node.output):
                names[:] = [renamed.get(name, name) for name in names]
        return needed_nodes(self._nodes, outputs)

    def finish(
        self, inputs: dict[str, Tensor], outputs: dict[str, Tensor], labels: dict[Size, str]
    ) -> tuple[onnx.ModelProto, Weights]:
        """The model, and the large constants that it lacks. ``labels`` names dynamic sizes."""
        nodes, read = self.nodes_for(outputs)
        small, weights = [], Weights()
        for name, values in self._constants.values():
            if name in read and values.nbytes > _SHARED_BYTES:
                weights[name] = values
            elif name in read:
                small.append(numpy_helper.from_array(values, name))
        declared = (
            [_declare(*pair, labels) for pair in side.items()] for side in (inputs, outputs)
        )
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(
            helper.make_graph(nodes, "model", next(declared), next(declared), small),
            producer_name="mxrt",
            opset_imports=opsets,
            # The oldest that will do, since runtimes refuse any newer than themselves.
            ir_version=helper.find_min_ir_version_for(opsets),
        )
        return model, weights


def _declare(name: str, tensor: Tensor, labels: dict[Size, str]) -> onnx.ValueInfoProto:
    shape = [
        labels.setdefault(size, f"{name}_dim{axis}") if isinstance(size, Varying) else size
        for axis, size in enumerate(tensor.shape)
    ]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(tensor.dtype), shape)


class Subgraph:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._inputs: dict[str, Tensor] = {}

    def input(self, dtype: DType, shape: Shape) -> Tensor:
        name = self._builder.unique("step_input")
        self._inputs[name] = Tensor(name, dtype, shape)
        return self._inputs[name]

    def finish(self, results: Sequence[Tensor]) -> onnx.GraphProto:
        outputs = {self._builder.unique("step_output"): result for result in results}
        inputs, declared = (
            [_declare(*pair, {}) for pair in side.items()] for side in (self._inputs, outputs)
        )
        nodes, _ = self._builder.nodes_for(outputs)
        return helper.make_graph(nodes, self._builder.unique("body"), inputs, declared)
