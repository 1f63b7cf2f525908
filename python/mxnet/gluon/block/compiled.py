"""The graphs that a hybridized block runs."""

from __future__ import annotations

import random
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import _core, autograd, symbol
from ... import ndarray as nd
from ..._locks import lock_of
from ..._tracing import Untraceable
from ...base import _as_list
from ...context import Context
from ...ndarray import NDArray
from ...symbol import Symbol
from ...util import np_shape
from ..utils import _brief_print_list
from .nesting import _flatten, _regroup
from .trace import TensorType, Trace

_MOST_GRAPHS = 256


class CompiledGraph:
    """A CachedOp, and where each of its inputs comes from."""

    def __init__(
        self, inputs: list[Symbol], output: Symbol, parameters: Any, flags: list[Any]
    ) -> None:
        argument_by_name = {variable.name: i for i, variable in enumerate(inputs)}
        names = output.list_inputs()
        if unknown := [n for n in names if n not in argument_by_name and n not in parameters]:
            raise AssertionError(
                f"the graph needs {_brief_print_list(unknown)}, which is neither an argument nor "
                "a parameter made by self.params.get"
            )
        if unused := sorted({*argument_by_name, *parameters} - set(names)):
            warnings.warn(f"the graph does not use {_brief_print_list(unused)}", stacklevel=6)
        self.arguments = {
            slot: argument_by_name[n] for slot, n in enumerate(names) if n in argument_by_name
        }
        slots = [slot for slot in range(len(names)) if slot not in self.arguments]
        self.parameters = [parameters[names[slot]] for slot in slots]
        indices = [("data_indices", list(self.arguments)), ("param_indices", slots)]
        self.operator = nd.CachedOp(output, indices + flags)

    def __call__(self, arrays: Sequence[NDArray], ctx: Context) -> Any:
        inputs = [parameter.data(ctx) for parameter in self.parameters]
        for slot, position in self.arguments.items():
            inputs.insert(slot, arrays[position])
        return self.operator(*inputs)


class Signature(NamedTuple):
    """All about a call that a ``forward`` can see."""

    layout: str
    types: tuple[TensorType, ...]
    ctx: Context
    training: bool
    recording: bool

    def without_shapes(self) -> Signature:
        return self._replace(types=tuple(((), dtype) for _, dtype in self.types))


class Traced(NamedTuple):
    trace: Trace
    output: Symbol
    out_format: Any
    graph: CompiledGraph


def _random_states() -> Any:
    _, words, *rest = np.random.get_state()
    return random.getstate(), np.asarray(words).tobytes(), rest, _core.random_state()


class ForwardGraphs:
    """The graphs of a tree in which some block has a ``forward`` of its own.

    One serves inputs of any size, unless ``forward`` reads a shape. Then each size has its own.
    """

    def __init__(self) -> None:
        self._graphs: dict[Signature, Traced] = {}
        self._latest: tuple[Signature, Any] | None = None

    def call(self, block: Any, args: Sequence[Any]) -> Any:
        if block._obstacle is not None:
            return block._run_eagerly(args)
        try:
            traced, arrays = self.find(block, args)
        except Untraceable as error:
            culprit, reason = error.block or block, str(error)
        else:
            outputs = _as_list(traced.graph(arrays, arrays[0].context))
            return _regroup(outputs, traced.out_format)
        result = block._run_eagerly(args)
        known: list[str | None] = []  # the eager run has traced the children on their own
        culprit.apply(lambda inner: known.append(inner._obstacle))
        if not any(known):
            who = f"{type(culprit).__name__}.forward"
            warnings.warn(f"{who} cannot be hybridized, and runs eagerly: {reason}", stacklevel=4)
        block._obstacle = culprit._obstacle = reason
        return result

    def find(self, block: Any, args: Sequence[Any]) -> tuple[Traced, list[NDArray]]:
        """Return the graph for some arguments, and the arrays among those."""
        try:
            arrays, layout = _flatten(args, "inputs")
        except ValueError as error:
            raise Untraceable(str(error)) from None
        if not all(map(_core.is_numpy_array, arrays)):
            raise Untraceable("only some of its inputs are arrays of mx.np")
        types = tuple((array.shape, array.dtype) for array in arrays)
        modes = _core.is_training(), _core.is_recording()
        signature = Signature(str(layout), types, arrays[0].context, *modes)
        self._latest = signature, layout
        return self._graphs.get(signature) or self._build(block, signature, layout), arrays

    def for_export(self, block: Any) -> Traced | None:
        """The graph of a prediction on the latest inputs."""
        if self._latest is None:
            return None
        signature, layout = self._latest
        with autograd.pause():
            return self._build(block, signature._replace(training=False, recording=False), layout)

    def _build(self, block: Any, signature: Signature, layout: Any) -> Traced:
        with lock_of(block):
            found = self._graphs.get(signature) or self._graphs.get(signature.without_shapes())
            if found and (signature in self._graphs or not found.trace.has_read_shapes):
                return found
            traced = self._trace(block, signature, layout)
            if len(self._graphs) >= _MOST_GRAPHS:
                del self._graphs[next(iter(self._graphs))]
            if not traced.trace.has_read_shapes:
                self._graphs[signature.without_shapes()] = traced
            self._graphs[signature] = traced
            return traced

    @staticmethod
    def _trace(block: Any, signature: Signature, layout: Any) -> Traced:
        # The first run may draw random numbers to initialize parameters.
        for _ in range(2):
            trace, before = Trace(block, signature.types, signature.ctx), _random_states()
            inputs = [variable.as_nd_ndarray().as_np_ndarray() for variable in trace.inputs]
            result = trace.run(_regroup(inputs, layout))
            if _random_states() == before:
                break
        else:
            raise Untraceable("it draws random numbers other than those of mx.np and mx.npx")
        try:
            outputs, out_format = _flatten(result, "outputs")
        except ValueError as error:
            raise Untraceable(str(error)) from None
        if not outputs or not all(isinstance(output, Symbol) for output in outputs):
            raise Untraceable("it returns an array that it has not computed")
        with np_shape():
            output = symbol.Group(outputs)
            trace.complete(output)
            graph = CompiledGraph(trace.inputs, output, trace.parameters, block._flags)
        if block._op_hook is not None:
            graph.operator._register_op_hook(*block._op_hook)
        return Traced(trace, output, out_format, graph)
