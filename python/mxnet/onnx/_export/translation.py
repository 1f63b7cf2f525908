"""The walk over a symbol's operators."""

from types import SimpleNamespace
from typing import Any

from ..._steps import LOSS_LAYERS, Step, Steps
from .._support import Unsupported, is_exportable, refusal
from . import layers, primitives
from .builder import Builder, DType, Tensor, onnx_dtype, own_dtype
from .merging import merge
from .sizes import at, is_fixed, merged_shape


class Translation:
    """``shapes`` has every entry's shape in each sample."""

    def __init__(self, graph: Builder, steps: Steps, shapes: list[list[Any]]) -> None:
        self._graph, self._steps, self._shapes = graph, steps, shapes
        self._tensors: dict[int, Tensor] = {}

    def run(self, variables: dict[str, Tensor]) -> list[Tensor]:
        """Return the outputs, or raise one error for all the operators that fail."""
        self._tensors = {entry: variables[name] for entry, name in self._steps.variables.items()}
        problems = []
        for step in self._steps.steps:
            try:
                self._translate(step)
            except Unsupported as reason:
                problems.append((step.operator, step.name, str(reason)))
        if problems:
            raise refusal("exported", problems)
        return [self._tensors[entry] for entry in self._steps.outputs]

    def _lower(self, step: Step, inputs: list[Tensor], sample: int) -> tuple[list[Any], list[int]]:
        types = [([at(size, sample) for size in x.shape], own_dtype(x.dtype)) for x in inputs]
        inferred = self._shapes[sample][step.outputs[0]]
        nodes, outputs, writes = self._steps.lowerer.lower(step.position, types, inferred)
        if writes:
            raise Unsupported("it changes its inputs")
        return nodes, outputs

    def _keep(self, step: Step, refs: list[Any], dtypes: list[DType]) -> None:
        for entry, ref, dtype in zip(step.outputs, refs, dtypes, strict=True):
            shapes = [sample[entry] for sample in self._shapes]
            if None in shapes or len(set(map(len, shapes))) > 1:
                raise Unsupported("the rank of its result changes with the dynamic sizes")
            self._tensors[entry] = Tensor(ref, dtype, merged_shape(shapes))

    def _translate(self, step: Step) -> None:
        if step.is_procedure:
            raise Unsupported("its work depends on values")
        if any(entry not in self._tensors for entry in step.inputs):
            # An earlier failure hides its inputs.
            if not is_exportable(step.operator):
                raise Unsupported("it has no ONNX form")
            return
        graph, inputs = self._graph, [self._tensors[entry] for entry in step.inputs]
        graph.begin(step.name, inputs)
        if step.operator in LOSS_LAYERS:
            lowerings, dtypes = [], [inputs[0].dtype]
        else:
            nodes, outputs = self._lower(step, inputs, 0)
            lowerings, dtypes = [(nodes, outputs)], [onnx_dtype(nodes[i][-1]) for i in outputs]
        # These stand in if it fails, so that the operators after it are still examined.
        self._keep(step, [f"{step.name}/missing"] * len(dtypes), dtypes)

        if rule := inputs and layers.rule_for(step.operator, inputs[0].dtype):
            shape = self._tensors[step.outputs[0]].shape
            refs = rule(graph, SimpleNamespace(**step.attributes, result_shape=shape), *inputs)
            if refs is not None:
                return self._keep(step, refs if isinstance(refs, list) else [refs], dtypes)

        involved = inputs + [self._tensors[entry] for entry in step.outputs]
        if not all(is_fixed(x.shape) for x in involved):
            lowerings += [self._lower(step, inputs, i) for i in range(1, len(self._shapes))]
        merged, outputs = merge(lowerings)
        results = primitives.emit(graph, merged, inputs)
        self._keep(step, [graph.full(results[output]) for output in outputs], dtypes)
