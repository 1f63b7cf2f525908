"""The walk over a symbol's operators."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

from ..._steps import LOSS_LAYERS, Step, Steps
from ...base import MXNetError
from .._support import Unsupported, is_exportable
from . import control_flow, detection, layers, primitives
from .builder import Builder, DType, Tensor, onnx_dtype, own_dtype
from .merging import merge
from .proof import Emit, prove
from .sizes import at, is_fixed, merged_shape

# Every entry's shape.
Inferred = list[Any]


class Translation:
    """Formulas are fitted to the samples, and checked on the probes."""

    def __init__(
        self, graph: Builder, steps: Steps, samples: list[Inferred], probes: list[Inferred]
    ) -> None:
        self._graph, self._steps, self._shapes, self._probes = graph, steps, samples, probes
        self._tensors: dict[int, Tensor] = {}
        self._proved: set[str] = set()
        self.problems: list[tuple[str, str, str]] = []

    def run(self, variables: dict[str, Tensor]) -> list[Tensor]:
        """Return the outputs, or else note the problems of all operators."""
        self._tensors = {entry: variables[name] for entry, name in self._steps.variables.items()}
        for step in self._steps.steps:
            try:
                self._translate(step)
            except Unsupported as reason:
                self.problems.append((step.operator, step.name, str(reason)))
        return [] if self.problems else [self._tensors[entry] for entry in self._steps.outputs]

    def _lower(self, step: Step, inputs: list[Tensor], sample: int) -> tuple[list[Any], list[int]]:
        types = [([at(size, sample) for size in x.shape], own_dtype(x.dtype)) for x in inputs]
        inferred = self._shapes[sample][step.outputs[0]]
        nodes, outputs, writes = self._steps.lowerer.lower(step.position, types, inferred)
        if writes:
            raise Unsupported("it changes its inputs")
        return nodes, outputs

    def _results(self, step: Step, refs: list[Any], dtypes: list[DType]) -> list[Tensor]:
        results = []
        for entry, ref, dtype in zip(step.outputs, refs, dtypes, strict=True):
            shapes = [sample[entry] for sample in self._shapes]
            if None in shapes or len(set(map(len, shapes))) > 1:
                raise Unsupported("the rank of its result changes with the dynamic sizes")
            results.append(Tensor(ref, dtype, merged_shape(shapes)))
        return results

    def _keep(self, step: Step, results: list[Tensor]) -> None:
        self._tensors.update(zip(step.outputs, results, strict=True))

    def _control_flow(self, step: Step, inputs: list[Tensor]) -> None:
        bodies, dtypes = self._steps.subgraphs(step), list[DType]()

        def call(index: int, given: Sequence[Tensor]) -> list[Tensor]:
            symbol = bodies[index]
            steps = Steps(symbol, self._steps.numpy_shape)
            named = dict(zip(symbol.list_inputs(), given, strict=True))

            def inferred(size_of: Any) -> Inferred:
                return steps.shapes(
                    {name: tuple(map(size_of, x.shape)) for name, x in named.items()}
                )

            samples = [inferred(partial(at, sample=index)) for index in range(len(self._shapes))]
            probes = []
            for probe in self._probes:
                sizes = {
                    size: there
                    for x, entry in zip(inputs, step.inputs, strict=True)
                    for size, there in zip(x.shape, probe[entry] or (), strict=False)
                }
                with suppress(MXNetError):
                    probes.append(inferred(lambda size, sizes=sizes: sizes.get(size, at(size, 0))))
            inner = Translation(self._graph, steps, samples, probes)
            results = inner.run(named)
            self.problems += inner.problems
            if inner.problems:
                raise Unsupported("its body cannot be exported")
            if len(results) == len(step.outputs) and index == len(bodies) - 1:
                dtypes[:] = [y.dtype for y in results]
            self._graph.begin(step.name, inputs)
            return results

        attributes = SimpleNamespace(**step.attributes, numpy_shape=self._steps.numpy_shape)
        refs = control_flow.RULES[step.operator](self._graph, attributes, call, *inputs)
        self._keep(step, self._results(step, refs, dtypes))

    def _prove(self, step: Step, emit: Emit, inputs: list[Tensor]) -> None:
        given = (tuple(probe[entry] for entry in step.inputs) for probe in self._probes)
        probes = sorted({shapes for shapes in given if None not in shapes})
        key = repr((step.operator, step.texts, [x.dtype for x in inputs], probes))
        if probes and key not in self._proved and not all(is_fixed(x.shape) for x in inputs):
            prove(self._steps, step, self._graph.opset, emit, inputs, probes)
            self._proved.add(key)

    def _translate(self, step: Step) -> None:
        if step.is_procedure and step.operator not in control_flow.RULES:
            raise Unsupported("its work depends on values")
        if any(entry not in self._tensors for entry in step.inputs):
            # An earlier failure hides its inputs.
            if not is_exportable(step.operator):
                raise Unsupported("it has no ONNX form")
            return
        graph, inputs = self._graph, [self._tensors[entry] for entry in step.inputs]
        graph.begin(step.name, inputs)
        if step.is_procedure:
            return self._control_flow(step, inputs)
        if step.operator in LOSS_LAYERS:
            lowerings, dtypes = [], [inputs[0].dtype]
        else:
            nodes, outputs = self._lower(step, inputs, 0)
            lowerings, dtypes = [(nodes, outputs)], [onnx_dtype(nodes[i][-1]) for i in outputs]
        # These stand in if it fails, so that the operators after it are still examined.
        expected = self._results(step, [f"{step.name}/missing"] * len(dtypes), dtypes)
        self._keep(step, expected)
        attributes = SimpleNamespace(**step.attributes, result_shape=expected[0].shape)
        rule = inputs and layers.rule_for(step.operator, inputs[0].dtype)

        def as_layer(g: Builder, given: list[Tensor]) -> list[Tensor]:
            refs = rule(g, attributes, *given) if rule else None
            listed = refs if isinstance(refs, list) else [refs]
            return [] if refs is None else self._results(step, listed, dtypes)

        if results := as_layer(graph, inputs):
            if graph.has_formulas:
                self._prove(step, as_layer, inputs)
            return self._keep(step, results)

        if not all(is_fixed(x.shape) for x in inputs + expected):
            lowerings += [self._lower(step, inputs, i) for i in range(1, len(self._shapes))]
        merged, outputs = merge(lowerings)
        routine = detection.ROUTINES.get(step.operator)

        def as_primitives(g: Builder, given: list[Tensor]) -> list[Tensor]:
            made = primitives.emit(g, merged, given, routine and partial(routine, attributes))
            return self._results(step, [g.full(made[output]) for output in outputs], dtypes)

        self._keep(step, as_primitives(graph, inputs))
        if not any(primitive.kind == "random" for primitive in merged):
            self._prove(step, as_primitives, inputs)
