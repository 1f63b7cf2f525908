"""An ONNX graph under construction."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..._dtypes import as_dtype, bfloat16
from .._support import Unsupported
from . import formulas
from .sizes import Shape, Size, Varying, is_fixed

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
        # A value and its axis that have each size.
        self._owners: dict[Varying, tuple[str, int]] = {}
        self._nearby: list[Varying] = []

    def unique(self, name: str) -> str:
        candidate = name
        while candidate in self._taken:
            self._taken[name] += 1
            candidate = f"{name}_{self._taken[name]}"
        self._taken[candidate] = 0
        return candidate

    def begin(self, scope: str, inputs: Iterable[Tensor]) -> None:
        """Start on an operator, whose numbers will be expressed by the sizes of its inputs."""
        self._scope, self._nearby = scope, []
        for tensor in inputs:
            self.note(tensor)

    def note(self, tensor: Tensor) -> Tensor:
        for axis, size in enumerate(tensor.shape):
            if isinstance(size, Varying) and tensor.compact is None:
                self._owners.setdefault(size, (tensor.ref, axis))
                if size not in self._nearby:
                    self._nearby.append(size)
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
        return (self._nearby or list(self._owners))[:8]

    def _evaluate(self, formula: formulas.Formula | None, dtype: DType) -> Ref:
        if formula is None:
            raise Unsupported("it depends on the dynamic sizes in a way that has no simple formula")

        def fold(operator: str, operands: Iterable[Ref]) -> Ref:
            return reduce(lambda a, b: self(operator, a, b), operands)

        def apply(operator: str, ref: Ref, value: float, neutral: int) -> Ref:
            return ref if value == neutral else self(operator, ref, number(value, dtype))

        parts = []
        for weight, term in formula.terms:
            value = self.cast(fold(term.operator, map(self.size, term.operands)), INT64, dtype)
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

    def finish(self, graph: onnx.GraphProto, outputs: dict[str, Tensor]) -> None:
        """Move what the outputs need into the graph."""
        computed = {name for node in self._nodes for name in node.output}
        renamed: dict[str, str] = {}
        for name, tensor in outputs.items():
            source = self._name(tensor)
            if source in computed and source not in renamed:
                renamed[source] = name
            else:
                self._nodes.append(helper.make_node("Identity", [source], [name], name))
        needed, kept = {*outputs}, []
        for node in reversed(self._nodes):
            for names in (node.input, node.output):
                names[:] = [renamed.get(name, name) for name in names]
            if not needed.isdisjoint(node.output):
                needed.update(node.input)
                kept.append(node)
        constants = [pair for pair in self._constants.values() if pair[0] in needed]
        total = sum(values.nbytes for _, values in constants)
        if total >= onnx.checker.MAXIMUM_PROTOBUF:
            raise Unsupported(f"its weights take {total / 2**30:.1f} GiB, and a file holds under 2")
        graph.node.extend(reversed(kept))
        graph.initializer.extend(
            numpy_helper.from_array(values, name) for name, values in constants
        )
