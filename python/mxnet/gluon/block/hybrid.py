"""HybridBlock: a block that can be traced into a graph, and then runs as one operation."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from ... import _core, symbol
from ... import ndarray as nd
from ..._checkpoints import checkpoint_files
from ..._docstrings import shares_arguments
from ..._files import together
from ..._hooks import MXNetValueError
from ..._locks import lock_of
from ..._tracing import Untraceable, state
from ..._typing import DType, FileName
from ...base import MXNetError, _as_list
from ...ndarray import NDArray
from ...symbol import Symbol
from ...util import np_shape
from ..parameter import DeferredInitializationError, Parameter, ParameterDict
from ..utils import shape_is_known
from .base import Block
from .compiled import CompiledGraph, ForwardGraphs
from .nesting import ONE, _flatten, _regroup, tensors_in, without_trailing_none
from .trace import Trace

# What these back ends of 1.9.1 fuse, every graph gets here.
_BACKENDS = ("default", "MKLDNN", "ONEDNN")


def _is_for_numpy(tensor: Any) -> bool:
    return _core.is_numpy_array(tensor) or type(tensor) is Symbol.numpy_class


def _shape_mode_for(args: Sequence[Any]) -> AbstractContextManager[None]:
    return np_shape() if any(map(_is_for_numpy, tensors_in(args))) else nullcontext()


def _in_style(tensor: Any, for_numpy: bool) -> Any:
    return tensor.as_np_ndarray() if for_numpy else tensor.as_nd_ndarray()


def _is_ours(method: Any) -> bool:
    return str(getattr(inspect.unwrap(method), "__module__", "")).startswith("mxnet.")


def _has_numpy_arrays(args: Sequence[Any]) -> bool:
    return any(map(_core.is_numpy_array, tensors_in(args)))


class HybridBlock(Block):
    """A block that runs eagerly or, after ``hybridize``, as one compiled graph.

    A subclass defines ``hybrid_forward(F, x, ..., **own_parameters)``, where ``F`` is ``mx.nd`` or
    ``mx.sym``. After ``hybridize`` the method runs only once, on symbols, so it must not depend on
    values or shapes.

    As in MXNet 2.0, a subclass may instead define ``forward(x, ...)`` with ``mx.np``. That is
    traced too, and may read shapes. If it reads a value, it says so once and runs eagerly.

    Example:
        >>> class Scale(mx.gluon.HybridBlock):
        ...     def __init__(self):
        ...         super().__init__()
        ...         self.gain = self.params.get("gain", shape=(1,), init=mx.init.Constant(3))
        ...     def hybrid_forward(self, F, x, gain):
        ...         return F.broadcast_mul(x, gain)
        >>> net = Scale()
        >>> net.initialize()
        >>> net.hybridize()
        >>> net(mx.nd.array([1, 2])).asnumpy()
        array([3., 6.], dtype=float32)
    """

    _forward_graphs: ForwardGraphs | None = None
    # Why `forward` cannot be traced, once that is known.
    _obstacle: str | None = None
    # The callback of register_op_hook, and whether it sees inputs too.
    _op_hook: tuple[Callable[..., Any], bool] | None = None
    # Which outputs are arrays of mx.np, if the graph has to do with any.
    _out_styles: list[bool] | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._has_own_forward = not _is_ours(cls.forward) and _is_ours(cls.hybrid_forward)

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._active = False
        self._flags: list[tuple[str, Any]] = []
        # The input variables and the output symbol, once traced.
        self._cached_graph: Any = ()
        self._in_format: Any = None
        self._out_format: Any = None
        self._cached_op: CompiledGraph | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cached_op": None, "_forward_graphs": None}

    def _complete_inherited_state(self) -> None:
        super()._complete_inherited_state()
        self._active = getattr(self, "_active", False)  # some layers were plain blocks once
        self._flags = list(dict(getattr(self, "_flags", ())).items())
        self._clear_cached_op()

    def _clear_cached_op(self) -> None:
        self._cached_graph, self._cached_op = (), None
        self._forward_graphs = self._obstacle = None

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

        Args:
            active: False goes back to running eagerly.
            backend: None, "default", "MKLDNN" or "ONEDNN". They are alike, since every graph is
                fused.
            clear: Forget a graph that was traced already.
            static_alloc, static_shape: Accepted, and not needed: every graph has its memory
                planned.
            inline_limit, forward_bulk_size, backward_bulk_size: Accepted, and ignored.
            **kwargs: With ``recompute=True``, the backward pass computes most activations again, so
                that they need not be kept.
        """
        if backend not in (None, *_BACKENDS):
            raise NotImplementedError(
                f"there is no backend {backend!r}: every graph is fused without being asked"
            )
        kwargs.pop("partition_if_dynamic", None)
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

    @shares_arguments(hybridize)
    def optimize_for(
        self, x: Any, *args: Any, backend: str | None = None, clear: bool = False, **kwargs: Any
    ) -> None:
        """Hybridize and trace the block for example inputs, so that ``export`` can follow.

        Args:
            x: The first input.
            *args: The other inputs.
            backend: "default", "MKLDNN" or "ONEDNN".
        """
        if backend is None:
            raise ValueError(f"optimize_for needs a backend: one of {_BACKENDS}")
        self.hybridize(True, backend, clear, **kwargs)
        if graphs := self._graphs_for((x, *args)):
            graphs.find(self, (x, *args))
        else:
            self._finish_initialization(self._build_cache(x, *args).parameters, (x, *args))

    def register_op_hook(self, callback: Callable[..., Any], monitor_all: bool = False) -> None:
        self._op_hook, self._cached_op = (callback, monitor_all), None
        self._forward_graphs = None
        super().register_op_hook(callback, monitor_all)

    def cast(self, dtype: DType) -> None:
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
        """Fill in the unknown sizes of the parameters from example arguments.

        A block that defines ``forward`` overrides this for the parameters that it declares itself.

        Args:
            *args: The inputs of a call.
        """
        is_open = any(not shape_is_known(p.shape) for p in self._reg_params.values())
        if not is_open and self._graphs_for(args):
            types = [(array.shape, array.dtype) for array in tensors_in(args)]
            trace = Trace(self, types, next(tensors_in(args)).context)
            with suppress(Untraceable):  # the first call settles the rest
                trace.run(_regroup(trace.inputs, _flatten(args, "inputs")[1]))
            return
        for parameter, shape in self._infer("shape", "infer_shape_partial", args):
            parameter.shape = shape

    def infer_type(self, *args: Any) -> None:
        """Set the dtypes of the parameters from example arguments.

        Args:
            *args: The inputs of a call.
        """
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

    def _build_cache(self, *args: Any) -> CompiledGraph:
        with lock_of(self):
            if self._cached_op is None:
                inputs, output = self._get_graph(*args)
                self._cached_op = CompiledGraph(inputs, output, self.collect_params(), self._flags)
                if self._op_hook is not None:
                    self._cached_op.operator._register_op_hook(*self._op_hook)
            return self._cached_op

    def _graphs_for(self, args: Sequence[Any]) -> ForwardGraphs | None:
        """None if the tree has no ``forward`` to trace. With ``mx.nd``, 1.9.1 traces none."""
        if self._forward_graphs is None and not self._tree_has_own_forward():
            return None
        if not _has_numpy_arrays(args):
            return None
        self._forward_graphs = self._forward_graphs or ForwardGraphs()
        return self._forward_graphs

    def _infers_own_shapes(self) -> bool:
        return not _is_ours(type(self).infer_shape)

    def _call_own_forward(self, args: Sequence[Any]) -> Any:
        if (trace := state.trace) is not None:
            return trace.run_forward(self, args)
        if self._active and (graphs := self._graphs_for(args)):
            return graphs.call(self, args)
        return self._run_eagerly(args)

    def _run_eagerly(self, args: Sequence[Any]) -> Any:
        if not self._has_own_forward:
            return self._run_hybrid_forward(next(tensors_in(args)), *args)
        waiting = [p for p in self._reg_params.values() if p._deferred_init]
        if waiting and self._infers_own_shapes():
            self._finish_initialization(waiting, args)
        return self.forward(*args)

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
        """Run ``hybrid_forward`` on arrays or symbols, or the graph that was traced from it.

        Args:
            x: The first input.
            *args: The other inputs.
        """
        if state.trace is not None:
            return state.trace.run_layer(self, (x, *args))
        first = x
        for arg in (x, *args):
            if not isinstance(arg, NDArray):
                first = self._first_tensor((x, *args))
                if isinstance(first, Symbol):
                    return self._trace(x, *args)
                break
        if self._active:
            if self._cached_op is not None or not (graphs := self._graphs_for((x, *args))):
                return self._call_cached_op(x, *args)
            if not self._has_own_forward:  # which would be what has called this
                return graphs.call(self, (x, *args))
        return self._run_hybrid_forward(first, x, *args)

    def _run_hybrid_forward(self, first: NDArray, x: Any, *args: Any) -> Any:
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
        """Compute the output. A subclass defines it.

        Args:
            *args: ``F``, which is ``mx.nd`` or ``mx.sym``, and then the inputs.
            **kwargs: The block's own parameters, by the names of their attributes.
        """
        raise NotImplementedError(f"{type(self).__name__} must define hybrid_forward")

    def _exported_graph(self) -> tuple[list[Symbol], Symbol, dict[str, Parameter]]:
        """The inputs, the output, and the parameters by the names of their variables."""
        try:
            if self._obstacle is not None:
                raise Untraceable(self._obstacle)
            if self._forward_graphs and (traced := self._forward_graphs.for_export(self)):
                return traced.trace.inputs, traced.output, traced.trace.parameters
        except Untraceable as error:
            raise RuntimeError(
                f"{type(self).__name__} runs eagerly, and has no graph: {error}"
            ) from None
        if not self._cached_graph:
            hint = " of mx.np arrays" if self._has_own_forward else ""
            raise RuntimeError(
                f"there is no graph to export: call hybridize(), then run a batch{hint}"
            )
        inputs, output = self._cached_graph
        used = set(output.list_inputs())
        return inputs, output, {n: p for n, p in self.collect_params().items() if n in used}

    def export(
        self, path: FileName | None, epoch: int = 0, remove_amp_cast: bool = True
    ) -> tuple[Any, Any]:
        """Write the graph and the weights, for ``SymbolBlock.imports``, a Module or the C API.

        The block must have been hybridized, and have run a batch since.

        Args:
            path: The files are ``<path>-symbol.json`` and ``<path>-0000.params``. None writes
                nothing.
            epoch: The number in the second name.
            remove_amp_cast: Leave out the casts that mixed precision has added.

        Returns:
            The names of the two files or, if ``path`` is None, the symbol and a dict of arrays.
        """
        _, output, parameters = self._exported_graph()
        states = set(output.list_auxiliary_states())
        values = {
            f"{'aux' if n in states else 'arg'}:{n}": p._reduce() for n, p in parameters.items()
        }
        if path is None:
            return output, values
        graph_file, values_file = checkpoint_files(path, epoch)
        with (
            together(graph_file, values_file),
            np_shape() if self._forward_graphs else nullcontext(),
        ):
            nd.save(values_file, values)
            output.save(graph_file, remove_amp_cast=remove_amp_cast)
        return graph_file, values_file
