"""The Symbol class."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .. import _core, _operators
from .._docstrings import shares_arguments
from .._files import drafting
from .._typing import FileName, GradReq
from ..attribute import require_strings
from ..base import NotImplementedForSymbol
from ..context import Context, current_context
from ..executor import Executor
from ..ndarray.ndarray import NDArray, _reflected
from . import arithmetic, binding, inference, old_pooling, op
from .base import SymbolBase
from .register import compose


def _needs_values(name: str) -> _operators.Function:
    def method(self: Symbol, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedForSymbol(name)

    method.__doc__ = f"Not supported: ``{name}`` needs values, and a symbol has none."
    return method


class Symbol(SymbolBase):
    """The outputs of a graph of operators, whose inputs are named variables.

    Start from ``mx.sym.var``, apply the functions of ``mx.sym``, and run the result with ``eval``,
    ``bind`` or ``simple_bind``.

    Args:
        handle: Another symbol's ``handle``.

    Example:
        >>> total = mx.sym.var("a") * 2 + mx.sym.var("b")
        >>> total.eval(a=mx.nd.array([1, 2]), b=mx.nd.array([10, 10]))[0].asnumpy()
        array([12., 14.], dtype=float32)
    """

    __slots__ = ()
    # Has NumPy leave an expression such as ``np.float32(2) * symbol`` to this class.
    __array_priority__ = 1000.0

    @property
    def name(self) -> Any:
        """The name of the node that makes the outputs, or None for a group."""
        return self.handle.name()

    def _repr_html_(self) -> str | None:
        from ..notebook import _display

        return _display.of_symbol(self)

    def __repr__(self) -> str:
        if self.name is not None:
            return f"<{type(self).__name__} {self.name}>"
        return f"<{type(self).__name__} group [{', '.join(output.name for output in self)}]>"

    def __len__(self) -> int:
        return self.handle.output_count()

    def __iter__(self) -> Iterator[Symbol]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: int | str | slice) -> Symbol:
        """Return an output by its position or its name, or a group of them for a slice."""
        if isinstance(index, slice):
            chosen = [self.handle.output(i) for i in range(len(self))[index]]
            if not chosen:
                raise IndexError(f"{index} chooses none of the symbol's {len(self)} outputs")
            return Symbol(_core.Symbol.group(chosen))
        if isinstance(index, str):
            names = self.list_outputs()
            if names.count(index) != 1:
                raise ValueError(f"the symbol has {names.count(index)} outputs called '{index}'")
            index = names.index(index)
        if not isinstance(index, int | np.integer):
            raise TypeError(f"outputs are chosen by number, name or slice, not by {index!r}")
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no output {index} in a symbol of {len(self)}")
        return Symbol(self.handle.output(int(index) % len(self)))

    def __call__(self, *args: Symbol, name: str | None = None, **kwargs: Symbol) -> Symbol:
        """Return the graph with other symbols in the place of variables, by name or in order."""
        if (args and kwargs) or not all(isinstance(x, Symbol) for x in (*args, *kwargs.values())):
            raise TypeError("give the replacements as Symbols, all by name or all by position")
        if len(args) > len(names := self.list_inputs() if args else []):
            raise TypeError(f"the symbol has {len(names)} inputs, but {len(args)} are given")
        kwargs |= dict(zip(names, args, strict=False))
        handle = self.handle.substitute({key: value.handle for key, value in kwargs.items()})
        return Symbol(handle.renamed(name) if name else handle)

    def __copy__(self) -> Symbol:
        return Symbol(self.handle.copy())

    def __deepcopy__(self, memo: Any) -> Symbol:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        # The form of 1.9.1, so that pickles pass both ways.
        return type(self), (None,), {"handle": self.tojson(remove_amp_cast=False)}

    def __setstate__(self, state: dict[str, str]) -> None:
        self.handle, _ = _core.symbol_from_json(state["handle"])

    __add__ = __radd__ = arithmetic.add
    __mul__ = __rmul__ = arithmetic.multiply
    __sub__ = arithmetic.subtract
    __truediv__ = __div__ = arithmetic.divide
    __mod__ = arithmetic.modulo
    __pow__ = arithmetic.power
    __rsub__ = _reflected(arithmetic.subtract)
    __rtruediv__ = __rdiv__ = _reflected(arithmetic.divide)
    __rmod__ = _reflected(arithmetic.modulo)
    __rpow__ = _reflected(arithmetic.number_to_the_power)
    __eq__ = arithmetic.equal
    __ne__ = arithmetic.not_equal
    __gt__ = arithmetic.greater
    __ge__ = arithmetic.greater_equal
    __lt__ = arithmetic.lesser
    __le__ = arithmetic.lesser_equal

    def __neg__(self) -> Symbol:
        return self * -1.0

    def __abs__(self) -> Symbol:
        return op.abs(self)

    def astype(self, *args: Any, **kwargs: Any) -> Symbol:
        """Return the symbol cast to another dtype.

        Args:
            *args: The dtype.
            **kwargs: The same, as ``dtype``.
        """
        return op.cast(self, *args, **kwargs)

    def as_nd_ndarray(self) -> Symbol:
        """Return the same graph, with ``mx.nd`` arrays as its results."""
        return self

    def as_np_ndarray(self) -> Any:
        """Return the same graph, with ``mx.np`` arrays as its results."""
        return self.numpy_class(self.handle)

    def attr(self, key: str) -> str | None:
        """Return an attribute of the node that makes the outputs, or None.

        Args:
            key: The name of the attribute.
        """
        return self.handle.attribute(key)

    def list_attr(self, recursive: bool = False) -> dict[str, str]:
        """Return the attributes of the node that makes the outputs.

        Args:
            recursive: Only False. For every node, call ``attr_dict``.
        """
        if recursive:
            raise DeprecationWarning("list_attr(recursive=True) is gone. Call attr_dict().")
        return self.handle.attributes()

    def attr_dict(self) -> dict[str, dict[str, str]]:
        """Return the attributes of every node that has any, by the node's name."""
        return self.handle.all_attributes()

    def _set_attr(self, **kwargs: str) -> None:
        require_strings(kwargs)
        self.handle.annotate(kwargs)

    def get_internals(self) -> Symbol:
        """Return a group of the outputs of every node, variables included."""
        return Symbol(self.handle.internals())

    def get_children(self) -> Symbol | None:
        """Return a group of the inputs of the last nodes, or None if they have none."""
        children = self.handle.children()
        return Symbol(children) if children.output_count() > 0 else None

    def list_arguments(self) -> list[str]:
        """Return the names of the variables, apart from auxiliary states, in order of first use."""
        return self.handle.argument_names()

    def list_auxiliary_states(self) -> list[str]:
        """Return the names of the variables that operators update, such as running means."""
        return self.handle.auxiliary_names()

    def list_inputs(self) -> list[str]:
        """Return the names of all variables, in order of first use."""
        return self.handle.input_names()

    def list_outputs(self) -> list[str]:
        """Return the names of the outputs."""
        return self.handle.output_names()

    def infer_shape(self, *args: Any, **kwargs: Any) -> inference.Inferred:
        """Return the shapes of the arguments, outputs and auxiliary states, given some of them.

        If any remains unknown, this warns and returns three Nones.

        Args:
            *args: Shapes in the order of ``list_arguments``, with None for those that are unknown.
            **kwargs: Shapes by name.

        Example:
            >>> layer = mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=10)
            >>> layer.infer_shape(x=(32, 100))
            ([(32, 100), (10, 100), (10,)], [(32, 10)], [])
        """
        old_pooling.settle(self, kwargs)
        shapes = inference.shapes(self.handle, args, kwargs)
        return inference.all_or_nothing(self.handle, shapes, "shape", inference.is_known_shape)

    @shares_arguments(infer_shape)
    def infer_shape_partial(self, *args: Any, **kwargs: Any) -> inference.Inferred:
        """Like ``infer_shape``, with 0 for an unknown size and () for an unknown rank.

        In NumPy-shape mode those are -1 and None.
        """
        return inference.shapes(self.handle, args, kwargs)

    def infer_type(self, *args: Any, **kwargs: Any) -> inference.Inferred:
        """Like ``infer_shape``, for dtypes.

        Args:
            *args: Dtypes in the order of ``list_arguments``, with None for those that are unknown.
            **kwargs: Dtypes by name.
        """
        dtypes = inference.dtypes(self.handle, args, kwargs)
        return inference.all_or_nothing(self.handle, dtypes, "type", inference.is_known_dtype)

    @shares_arguments(infer_type)
    def infer_type_partial(self, *args: Any, **kwargs: Any) -> inference.Inferred:
        """Like ``infer_type``, with None for each dtype that is unknown."""
        return inference.dtypes(self.handle, args, kwargs)

    def debug_str(self) -> str:
        """Return the nodes of the graph, for a person to read."""
        return self.handle.describe()

    def _to_save(self, remove_amp_cast: bool) -> _core.Symbol:
        return self.handle.without_amp_casts() if remove_amp_cast else self.handle

    def tojson(self, remove_amp_cast: bool = True) -> str:
        """Return the text that ``save`` writes.

        Args:
            remove_amp_cast: Leave out the casts that mixed precision has added.
        """
        return _core.symbol_to_json(self._to_save(remove_amp_cast))

    @shares_arguments(tojson)
    def save(self, fname: FileName, remove_amp_cast: bool = True) -> None:
        """Write the graph as JSON. A failure leaves the old file intact.

        Args:
            fname: The file.
        """
        with drafting(fname) as draft:
            _core.write_symbol(draft, self._to_save(remove_amp_cast))

    def bind(
        self,
        ctx: Context,
        args: Any,
        args_grad: Any = None,
        grad_req: GradReq = "write",
        aux_states: Any = None,
        group2ctx: Any = None,
        shared_exec: Executor | None = None,
    ) -> Executor:
        """Return an Executor on given arrays, which come as lists in order or as dicts by name.

        Args:
            ctx: The device to run on.
            args: The arguments.
            args_grad: The buffers for their gradients.
            grad_req: "write", "add" or "null"; or a list or dict of those.
            aux_states: The auxiliary states.
            group2ctx: The device for each ``ctx_group``.
            shared_exec: An executor whose compiled work for the same parameters is used again.
        """
        return binding.bind(
            self, ctx, args, args_grad, grad_req, aux_states, group2ctx or {}, shared_exec
        )

    @shares_arguments(bind)
    def simple_bind(
        self,
        ctx: Context,
        grad_req: GradReq = "write",
        type_dict: Mapping[str, Any] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        group2ctx: Any = None,
        shared_arg_names: list[str] | None = None,
        shared_exec: Executor | None = None,
        shared_buffer: Any = None,
        **kwargs: Any,
    ) -> Executor:
        """Like ``bind``, on new arrays of zeros.

        Args:
            type_dict, stype_dict: Dtypes and storage types by name. The others are inferred.
            shared_arg_names: The arguments to take from ``shared_exec``.
            shared_exec: An executor whose auxiliary states are used instead of new ones.
            shared_buffer: A dict of arrays whose memory the other arguments use, where it is large
                enough. Otherwise the dict gets the new array.
            **kwargs: Shapes by name. The others are inferred.
        """
        old_pooling.settle(self, kwargs)
        known = (kwargs, type_dict or {}, stype_dict or {})
        arrays = binding.allocate(self, ctx, known, grad_req, group2ctx or {})
        if shared_exec is not None:
            arrays.take_from(shared_exec, set(shared_arg_names or ()))
        if shared_buffer is not None:
            arrays.pool_with(shared_buffer, set(shared_arg_names or ()))
        return self.bind(
            ctx, arrays.arguments, arrays.gradients, grad_req, arrays.states, group2ctx, shared_exec
        )

    def optimize_for(
        self,
        backend: str,
        args: Any = None,
        aux: Any = None,
        ctx: Context | None = None,
        shape_dict: Any = None,
        type_dict: Any = None,
        stype_dict: Any = None,
        skip_infer: bool = False,
        **kwargs: Any,
    ) -> Symbol:
        """Return a copy. Every graph is fused when it runs, so there is nothing to do ahead.

        Args:
            backend: The name of one of 1.9.1's back ends, such as "MKLDNN". "MKLDNN_QUANTIZE" does
                fuse layers, which ``contrib.quantization`` then treats as one.
            args, aux, ctx, shape_dict, type_dict, stype_dict, skip_infer: Accepted, and not needed.
            **kwargs: Likewise.
        """
        return Symbol(self.handle.for_backend(backend))

    @shares_arguments(optimize_for)
    def get_backend_symbol(self, backend: str) -> Symbol:
        """Return ``optimize_for(backend)``."""
        return self.optimize_for(backend)

    def _gen_atomic_symbol(self) -> Symbol:
        """The last operator alone, on new variables."""
        nodes = json.loads(self.tojson(remove_amp_cast=False))["nodes"]
        return compose(nodes[-1]["op"], "", name=self.name, **nodes[-1].get("attrs", {}))

    def eval(self, ctx: Context | None = None, **kwargs: NDArray) -> list[NDArray]:
        """Run the graph once, and return the list of outputs.

        Args:
            ctx: The device. By default the current one.
            **kwargs: An array for each variable, by name.
        """
        return self.bind(ctx or current_context(), kwargs, aux_states=kwargs).forward()


# NDArray has its own versions of these, which can make views.
_ON_VALUES = ("as_in_context", "asnumpy", "asscalar", "backward", "copy", "detach", "wait_to_read")

for _name in _operators.SYMBOL_METHODS:
    if hasattr(op, _name):
        setattr(Symbol, _name, getattr(op, _name))
for _name in ("__bool__", "__iadd__", "__isub__", "__imul__", "__itruediv__", *_ON_VALUES):
    setattr(Symbol, _name, _needs_values(_name))
SymbolBase.result_class = Symbol
