"""One run of a ``forward`` in the style of MXNet 2.0 on symbols, which know their shapes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ... import _core, symbol
from ..._tracing import Untraceable, state
from ...base import MXNetError
from ...context import Context
from ...symbol import Symbol
from ...util import np_shape
from ..parameter import Constant, Parameter
from ..utils import shape_is_known

# A shape and a dtype.
TensorType = tuple[tuple[int, ...], Any]


@contextmanager
def _tracing(trace: Trace | None, in_forward: bool) -> Iterator[None]:
    outer, symbolic = (state.trace, state.forward), _core.set_symbolic(trace is not None)
    state.trace, state.forward = trace, trace if in_forward else None
    try:
        yield
    finally:
        state.trace, state.forward = outer
        _core.set_symbolic(symbolic)


class Trace:
    """Its variables are named as in 2.0: "data", or a parameter's path of attributes."""

    def __init__(self, root: Any, types: Sequence[TensorType], ctx: Context) -> None:
        self.ctx = ctx
        # Whether the graph may depend on the sizes of the inputs.
        self.has_read_shapes = False
        self.in_subgraph = False
        self.parameters: dict[str, Parameter] = {}
        self._root = root
        self._paths = {p: path for path, p in root._collect_params_with_prefix().items()}
        self._variables: dict[Parameter, Symbol] = {}
        names = ["data"] if len(types) == 1 else [f"data{i}" for i in range(len(types))]
        self._types = dict(zip(names, types, strict=True))
        self.inputs = [symbol.var(name).as_np_ndarray() for name in names]
        self._shapes: dict[_core.Symbol, tuple[int, ...]] = {}
        # Values that may share memory with another, had they been arrays.
        self.viewed: set[_core.Symbol] = set()

    def run(self, args: Sequence[Any]) -> Any:
        """Return the root's outputs for symbols."""
        root = self._root
        with np_shape():
            return (self.run_forward if root._has_own_forward else self.run_layer)(root, args)

    def run_forward(self, block: Any, args: Sequence[Any]) -> Any:
        try:
            if block._obstacle is not None:
                raise Untraceable(block._obstacle)
            if block._infers_own_shapes():
                self._settle_shapes(block, args)
            with _tracing(self, in_forward=True):
                return block.forward(*args)
        except Untraceable as error:
            error.block = error.block or block
            raise
        except Exception as error:  # if it is the program's own, the eager run raises it again
            obstacle = Untraceable(f"tracing raised {type(error).__name__}: {error}")
            obstacle.block = block
            raise obstacle from None

    def run_layer(self, block: Any, args: Sequence[Any]) -> Any:
        """Run a ``hybrid_forward``."""
        with _tracing(self, in_forward=False):
            self._settle_shapes(block, args)
            return block._trace(*args)

    def _settle_shapes(self, block: Any, args: Sequence[Any]) -> None:
        unknown = [p for p in block._reg_params.values() if not shape_is_known(p.shape)]
        if unknown:
            with _tracing(None, in_forward=False):
                block._finish_initialization(unknown, self._stand_ins(args))

    def _stand_ins(self, nested: Any) -> Any:
        if isinstance(nested, list | tuple):
            return [self._stand_ins(item) for item in nested]
        if not isinstance(nested, Symbol):
            return nested
        return _core.as_numpy(_core.empty(self.shape_of(nested), self.dtype_of(nested), self.ctx))

    def variable_of(self, parameter: Parameter) -> Symbol:
        if parameter not in self._variables:
            with _tracing(None, in_forward=False):
                parameter._finish_deferred_init()
            name = self._paths.get(parameter, f"constant{len(self._variables)}")
            name += "_" * (name in self._types)
            self.parameters[name], self._types[name] = parameter, (parameter.shape, parameter.dtype)
            variable = symbol.var(name, **parameter._variable_attributes())
            self._variables[parameter] = variable.as_np_ndarray()
        return self._variables[parameter].as_nd_ndarray().as_np_ndarray()

    @contextmanager
    def subgraph(self) -> Iterator[None]:
        """For a branch or a loop's body, which runs any number of times but is traced once."""
        outer, self.in_subgraph = self.in_subgraph, True
        try:
            yield
        finally:
            self.in_subgraph = outer

    def declare(self, name: str, own: TensorType) -> None:
        """Give the type of a variable that is an argument of a loop's body."""
        self._types[name] = own

    def constant(self, make: Any) -> Symbol:
        """Return a variable for the array that ``make()`` gives, which the graph then keeps."""
        with _tracing(None, in_forward=False):
            parameter = Constant(make())
            parameter.initialize(ctx=self.ctx)
        return self.variable_of(parameter)

    def _infer(self, graph: _core.Symbol, method: str, field: int) -> list[Any]:
        given = {n: self._types[n][field] for n in graph.input_names() if n in self._types}
        try:
            with np_shape():
                return getattr(graph, method)(given)[1]
        except MXNetError as error:
            raise Untraceable(str(error)) from None

    def shape_of(self, value: Symbol) -> tuple[int, ...]:
        if value.handle not in self._shapes:
            (shape,) = self._infer(value.handle, "infer_shape", 0)
            if shape is None or -1 in shape:
                raise Untraceable("it reads a shape that depends on values")
            self._shapes[value.handle] = tuple(shape)
        return self._shapes[value.handle]

    def dtype_of(self, value: Symbol) -> Any:
        return self._infer(value.handle, "infer_type", 1)[0]

    def complete(self, output: Symbol) -> None:
        """Check the graph, and find the parameters that a SymbolBlock has brought into it."""
        if missing := set(output.list_inputs()) - set(self._types):
            by_name = {p.name: p for p in self._paths}
            if unknown := missing - set(by_name):
                raise Untraceable(f"an operator lacks its input {min(unknown)!r}")
            self.parameters |= {name: by_name[name] for name in missing}
        self._infer(output.handle, "infer_shape", 0)
        used = set(output.list_inputs())
        self.parameters = {name: p for name, p in self.parameters.items() if name in used}
