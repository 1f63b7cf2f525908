"""HybridBlock: a block that can be traced into a graph, and then runs as one operation."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from ... import _core, symbol
from ... import ndarray as nd
from ..._checkpoints import checkpoint_files
from ..._files import together
from ..._hooks import MXNetValueError
from ..._locks import lock_of
from ...base import MXNetError, _as_list
from ...context import Context
from ...ndarray import NDArray
from ...symbol import Symbol
from ...util import np_shape
from ..parameter import DeferredInitializationError, Parameter, ParameterDict
from ..utils import _brief_print_list
from .base import Block
from .nesting import ONE, _flatten, _regroup, tensors_in, without_trailing_none

# What these back ends of 1.9.1 fuse, every graph gets here.
_BACKENDS = ("default", "MKLDNN", "ONEDNN")


def _is_for_numpy(tensor: Any) -> bool:
    return _core.is_numpy_array(tensor) or type(tensor) is Symbol.numpy_class


def _shape_mode_for(args: Sequence[Any]) -> AbstractContextManager[None]:
    return np_shape() if any(map(_is_for_numpy, tensors_in(args))) else nullcontext()


def _in_style(tensor: Any, for_numpy: bool) -> Any:
    return tensor.as_np_ndarray() if for_numpy else tensor.as_nd_ndarray()


class _CompiledGraph:
    """A CachedOp, and where each of its inputs comes from."""

    def __init__(
        self, inputs: list[Symbol], output: Symbol, parameters: ParameterDict, flags: list[Any]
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


class HybridBlock(Block):
    """A block whose ``hybrid_forward(F, x, ..., **own_parameters)`` suits arrays and symbols alike.

    ``F`` is ``mx.nd`` or ``mx.sym``. After ``hybridize`` the method runs only once, on symbols, so
    it must not depend on values or shapes.
    """

    # The callback of register_op_hook, and whether it sees inputs too.
    _op_hook: tuple[Callable[..., Any], bool] | None = None
    # Which outputs are arrays of mx.np, if the graph has to do with any.
    _out_styles: list[bool] | None = None

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._active = False
        self._flags: list[tuple[str, Any]] = []
        # The input variables and the output symbol, once traced.
        self._cached_graph: Any = ()
        self._in_format: Any = None
        self._out_format: Any = None
        self._cached_op: _CompiledGraph | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cached_op": None}

    def _complete_inherited_state(self) -> None:
        super()._complete_inherited_state()
        self._active = getattr(self, "_active", False)  # some layers were plain blocks once
        self._flags = list(dict(getattr(self, "_flags", ())).items())
        self._clear_cached_op()

    def _clear_cached_op(self) -> None:
        self._cached_graph, self._cached_op = (), None

    def register_child(self, block: Block, name: str | None = None) -> None:
        if not isinstance(block, HybridBlock):
            raise ValueError(
                f"a HybridBlock cannot have a {type(block).__name__} as a child, which is not "
                "one. In place of Sequential, use HybridSequential."
            )
        super().register_child(block, name)
        self._clear_cached_op()

    def hybridize(
        self,
        active: bool = True,
        backend: str | None = None,
        clear: bool = True,
        static_alloc: bool = False,
        static_shape: bool = False,
        inline_limit: int = 2,
        forward_bulk_size: int | None = None,
        backward_bulk_size: int | None = None,
        **kwargs: Any,
    ) -> None:
        """Run as a compiled graph from the next call on, or eagerly again.

        Without ``clear``, a graph that was traced already is kept. With ``recompute=True``, the
        backward pass computes most activations again, so that they need not be kept. ``backend``
        and the other arguments are 1.9.1's tuning hints: every graph is fused, and has its memory
        planned.
        """
        if backend not in (None, *_BACKENDS):
            raise NotImplementedError(
                f"there is no backend {backend!r}: every graph is fused without being asked"
            )
        kwargs |= {"static_alloc": static_alloc, "static_shape": static_shape}
        kwargs |= {"inline_limit": inline_limit, "forward_bulk_size": forward_bulk_size}
        kwargs |= {"backward_bulk_size": backward_bulk_size}
        self._active = active
        self._flags = [(name, value) for name, value in kwargs.items() if value is not None]
        if clear:
            self._clear_cached_op()
        children = self._children.values()
        if active and any(child._forward_hooks or child._forward_pre_hooks for child in children):
            warnings.warn(f"hooks inside {self.name!r} will run once, on symbols", stacklevel=2)
        super().hybridize(active, **kwargs)

    def optimize_for(
        self, x: Any, *args: Any, backend: str | None = None, clear: bool = False, **kwargs: Any
    ) -> None:
        """Hybridize and trace the block for example inputs, so that ``export`` can follow."""
        if backend is None:
            raise ValueError(f"optimize_for needs a backend: one of {_BACKENDS}")
        self.hybridize(True, backend, clear, **kwargs)
        self._finish_initialization(self._build_cache(x, *args).parameters, (x, *args))

    def register_op_hook(self, callback: Callable[..., Any], monitor_all: bool = False) -> None:
        self._op_hook, self._cached_op = (callback, monitor_all), None
        super().register_op_hook(callback, monitor_all)

    def cast(self, dtype: Any) -> None:
        self._clear_cached_op()
        super().cast(dtype)

    def _trace(self, *args: Any) -> Any:
        with self.name_scope():
            variables = {name: parameter.var() for name, parameter in self._reg_params.items()}
            return self.hybrid_forward(symbol, *args, **variables)

    def _get_graph(self, *args: Any) -> tuple[list[Symbol], Symbol]:
        with lock_of(self), _shape_mode_for(args):
            if not self._cached_graph:
                leaves, self._in_format = _flatten(args, "inputs")
                suffixes = [""] if len(leaves) == 1 else map(str, range(len(leaves)))
                inputs = [symbol.var(f"data{suffix}") for suffix in suffixes]
                styled = map(_in_style, inputs, map(_is_for_numpy, leaves))
                traced = self._trace(*_regroup(styled, self._in_format))
                outputs, self._out_format = _flatten(traced, "outputs")
                styles = list(map(_is_for_numpy, outputs))
                self._out_styles = styles if any(map(_is_for_numpy, leaves + outputs)) else None
                self._cached_graph = inputs, symbol.Group(outputs)
            return self._cached_graph

    def _flat_arguments(self, args: Sequence[Any]) -> list[Any]:
        leaves, layout = _flatten(args, "inputs")
        traced = self._in_format
        if layout != traced and without_trailing_none(layout) != without_trailing_none(traced):
            raise ValueError(
                f"{self.name!r} was traced with arguments nested as {traced}, but now gets "
                f"{layout} (0 is an array, -1 is None). Call hybridize() to trace it again."
            )
        return leaves

    def _infer(
        self, attribute: str, method: str, args: Sequence[Any]
    ) -> list[tuple[Parameter, Any]]:
        """Pair the parameters of the graph with the shape or dtype that the arguments imply."""
        inputs, output = self._get_graph(*args)
        names = output.list_arguments() + output.list_auxiliary_states()
        given = {
            variable.name: getattr(array, attribute)
            for variable, array in zip(inputs, self._flat_arguments(args), strict=True)
            if variable.name in names
        }
        arguments, _, auxiliary = getattr(output, method)(**given)
        parameters = self.collect_params()
        found = zip(names, arguments + auxiliary, strict=True)
        return [(parameters[name], value) for name, value in found if value and name in parameters]

    def infer_shape(self, *args: Any) -> None:
        """Fill in the unknown sizes of the parameters from example arguments."""
        for parameter, shape in self._infer("shape", "infer_shape_partial", args):
            parameter.shape = shape

    def infer_type(self, *args: Any) -> None:
        """Set the dtypes of the parameters from example arguments."""
        for parameter, dtype in self._infer("dtype", "infer_type_partial", args):
            parameter.dtype = dtype

    def _finish_initialization(self, parameters: Any, args: Sequence[Any]) -> None:
        with lock_of(self), _shape_mode_for(args):
            try:
                self.infer_shape(*args)
            except MXNetError as error:
                raise MXNetValueError(f"{self.name!r} cannot infer its shapes: {error}") from None
            for parameter in parameters:
                parameter._finish_deferred_init()

    def _build_cache(self, *args: Any) -> _CompiledGraph:
        with lock_of(self):
            if self._cached_op is None:
                inputs, output = self._get_graph(*args)
                self._cached_op = _CompiledGraph(inputs, output, self.collect_params(), self._flags)
                if self._op_hook is not None:
                    self._cached_op.operator._register_op_hook(*self._op_hook)
            return self._cached_op

    def _call_cached_op(self, *args: Any) -> Any:
        graph = self._cached_op or self._build_cache(*args)
        arrays = self._flat_arguments(args)
        ctx = arrays[0].context
        for other in arrays[1:]:
            if other.context != ctx and other.context._computing != ctx._computing:
                raise ValueError(f"{self.name!r} got arrays on both {ctx} and {other.context}")
        try:
            outputs = graph(arrays, ctx)
        except DeferredInitializationError:
            outputs = None
        if outputs is None:  # outside the handler, so that a shape error is reported alone
            self._finish_initialization(graph.parameters, args)
            outputs = graph(arrays, ctx)
        if self._out_styles:
            outputs = list(map(_in_style, _as_list(outputs), self._out_styles))
        if isinstance(outputs, NDArray):
            if self._out_format == ONE:
                return outputs
            outputs = [outputs]
        return _regroup(outputs, self._out_format)

    def _first_tensor(self, args: Sequence[Any]) -> Any:
        tensors = list(tensors_in(args))
        if len({isinstance(tensor, Symbol) for tensor in tensors}) != 1:
            kinds = ", ".join(type(arg).__name__ for arg in args)
            raise ValueError(f"{self.name!r} takes either NDArrays or Symbols, but got ({kinds})")
        return tensors[0]

    def forward(self, x: Any, *args: Any) -> Any:
        """Run ``hybrid_forward`` on arrays or symbols, or the graph that was traced from it."""
        first = x
        for arg in (x, *args):
            if not isinstance(arg, NDArray):
                first = self._first_tensor((x, *args))
                if isinstance(first, Symbol):
                    return self._trace(x, *args)
                break
        if self._active:
            return self._call_cached_op(x, *args)
        own = self._reg_params
        if not own:
            return self.hybrid_forward(nd, x, *args)
        ctx = first.context
        try:
            values = {name: parameter.data(ctx) for name, parameter in own.items()}
        except DeferredInitializationError:
            values = None
        if values is None:
            self._finish_initialization(own.values(), (x, *args))
            values = {name: parameter.data(ctx) for name, parameter in own.items()}
        return self.hybrid_forward(nd, x, *args, **values)

    def hybrid_forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the output with the operators of ``F``, the first argument."""
        raise NotImplementedError(f"{type(self).__name__} must define hybrid_forward")

    def export(self, path: Any, epoch: int = 0, remove_amp_cast: bool = True) -> None:
        """Write ``path-symbol.json`` and ``path-0000.params``, for ``SymbolBlock.imports``."""
        if not self._cached_graph:
            raise RuntimeError("there is no graph to export: call hybridize(), then run a batch")
        output = self._cached_graph[1]
        kinds = dict.fromkeys(output.list_arguments(), "arg")
        kinds |= dict.fromkeys(output.list_auxiliary_states(), "aux")
        parameters = self.collect_params().items()
        values = {f"{kinds[name]}:{name}": p._reduce() for name, p in parameters if name in kinds}
        graph_file, values_file = checkpoint_files(path, epoch)
        with together(graph_file, values_file):
            nd.save(values_file, values)
            output.save(graph_file, remove_amp_cast=remove_amp_cast)
