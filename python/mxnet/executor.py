"""Symbols that are bound to arrays."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, autograd
from ._handles import lend
from .base import _as_list
from .context import Context
from .ndarray.ndarray import NDArray

if TYPE_CHECKING:
    from .symbol.symbol import Symbol


def _by_name(names: list[str], arrays: Sequence[Any]) -> dict[str, Any]:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(f"the symbol uses these names more than once: {', '.join(repeated)}")
    return dict(zip(names, arrays, strict=True))


def checked_shapes(shapes: Mapping[str, Any]) -> Mapping[str, Any]:
    for name, shape in shapes.items():
        if not isinstance(shape, tuple | list) or not all(isinstance(n, Integral) for n in shape):
            raise TypeError(f"the shape of '{name}' must be a tuple of integers, not {shape!r}")
    return shapes


def _assign(name: str, target: NDArray, source: Any) -> None:
    if source.shape != target.shape:
        raise ValueError(f"'{name}' is bound with shape {target.shape}, but got {source.shape}")
    with autograd.pause():
        target[:] = source


class Executor:
    """Runs a symbol and its gradient on fixed arrays. ``Symbol.bind`` and ``simple_bind`` make one.

    ``arg_arrays``, ``grad_arrays`` and ``aux_arrays`` follow the order of the symbol's lists.
    ``outputs`` holds the arrays that every ``forward`` writes.

    Args:
        symbol: The graph.
        ctx: The device.
        placement: The device for each ``ctx_group``.
        bindings: The library's record of the arrays.
        arrays: The caller's own objects for the arguments, gradients and states.
        sibling: An executor whose compiled work is used again.
    """

    handle: _core.Executor
    arg_arrays: list[Any]
    grad_arrays: list[Any] | None
    aux_arrays: list[Any]

    def __init__(
        self,
        symbol: Symbol,
        ctx: Context,
        placement: Mapping[str, Context],
        bindings: _core.Bindings,
        arrays: tuple[list[Any], list[Any] | None, list[Any]] | None = None,
        sibling: Executor | None = None,
    ) -> None:
        """``arrays`` holds the caller's own objects for the arguments, gradients and states."""
        self._symbol = symbol
        self._ctx = ctx
        self._group2ctx = placement
        self._monitor: tuple[Any, bool] = (None, False)
        self.handle = _core.Executor(
            symbol.handle, ctx, bindings, placement, None if sibling is None else sibling.handle
        )
        self.arg_arrays, self.grad_arrays, self.aux_arrays = arrays or (
            bindings.arguments(),
            bindings.gradients(),
            bindings.auxiliary(),
        )
        self.outputs = self.handle.outputs()

    @cached_property
    def arg_dict(self) -> dict[str, NDArray]:
        """The arguments, by name."""
        return _by_name(self._symbol.list_arguments(), self.arg_arrays)

    @cached_property
    def grad_dict(self) -> dict[str, NDArray | None]:
        """Their gradients, by name."""
        return _by_name(
            self._symbol.list_arguments(), self.grad_arrays or [None] * len(self.arg_arrays)
        )

    @cached_property
    def aux_dict(self) -> dict[str, NDArray]:
        """The auxiliary states, by name."""
        return _by_name(self._symbol.list_auxiliary_states(), self.aux_arrays)

    @cached_property
    def output_dict(self) -> dict[str, NDArray]:
        """The outputs, by name."""
        return _by_name(self._symbol.list_outputs(), self.outputs)

    def forward(self, is_train: bool = False, **kwargs: Any) -> list[NDArray]:
        """Run the graph, and return ``outputs``.

        Args:
            is_train: Behave as in training.
            **kwargs: Arrays to copy into the arguments of those names first.
        """
        if kwargs:
            self.handle.release_forward()  # or it would get copies of the old arguments
        for name, array in kwargs.items():
            if not isinstance(array, NDArray | np.ndarray):
                raise ValueError(
                    f"'{name}' must be an NDArray or a NumPy array, not {type(array).__name__}"
                )
            if name not in self.arg_dict:
                raise TypeError(f"the symbol has no argument called '{name}'")
            _assign(name, self.arg_dict[name], array)
        if self.handle.forward(bool(is_train)):
            self.outputs = self.handle.outputs()
            vars(self).pop("output_dict", None)
        return self.outputs

    def backward(self, out_grads: Any = None, is_train: bool = True) -> None:
        """Fill ``grad_arrays`` with the gradient of the last ``forward``, in that pass's mode.

        Args:
            out_grads: The gradients of the outputs: an array, a list, or a dict by name. Those left
                out count as ones.
            is_train: What Python operators are told.
        """
        if isinstance(out_grads, Mapping):
            out_grads = [out_grads[name] for name in self._symbol.list_outputs()]
        seeds = [] if out_grads is None else _as_list(out_grads)
        for seed in seeds:
            if not isinstance(seed, NDArray):
                raise TypeError(f"out_grads must hold NDArrays, not {type(seed).__name__}")
        if len(seeds) > len(self.outputs):
            count = len(self.outputs)
            warnings.warn(f"only {count} of the {len(seeds)} out_grads have outputs", stacklevel=2)
        self.handle.backward(seeds[: len(self.outputs)], bool(is_train))

    def copy_params_from(
        self,
        arg_params: Mapping[str, NDArray],
        aux_params: Mapping[str, NDArray] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copy arrays into the arguments and the auxiliary states of the same names.

        Args:
            arg_params, aux_params: The two dicts of arrays.
            allow_extra_params: Pass over names that the graph does not have.
        """
        for role, targets, sources in (
            ("argument", self.arg_dict, arg_params),
            ("auxiliary state", self.aux_dict, aux_params or {}),
        ):
            for name, source in sources.items():
                if name in targets:
                    _assign(name, targets[name], source)
                elif not allow_extra_params:
                    raise ValueError(
                        f"the symbol has no {role} called '{name}'. "
                        "To skip such arrays, pass allow_extra_params=True."
                    )

    def reshape(
        self, partial_shaping: bool = False, allow_up_sizing: bool = False, **kwargs: Any
    ) -> Executor:
        """Return an executor for other input shapes, which shares memory wherever it fits.

        Args:
            partial_shaping: Let arrays that are not named change shape too.
            allow_up_sizing: Let arrays grow, into new memory.
            **kwargs: The new shapes, by name.
        """
        bindings = self.handle.reshaped(
            checked_shapes(kwargs), bool(partial_shaping), bool(allow_up_sizing)
        )
        executor = Executor(self._symbol, self._ctx, self._group2ctx, bindings, sibling=self)
        executor.set_monitor_callback(*self._monitor)
        return executor

    def set_monitor_callback(
        self, callback: Callable[[bytes, Any], Any] | None, monitor_all: bool = False
    ) -> None:
        """Run the operators one by one from now on, and report each output.

        Args:
            callback: Called as ``callback(name, handle)``. ``NDArray(handle)`` gives the array.
            monitor_all: Report the inputs too.
        """

        def show(name: str, operator: str, array: NDArray) -> None:
            assert callback is not None
            lend(array, partial(callback, name.encode()))

        self._monitor = (callback, monitor_all)
        self.handle.set_monitor(None if callback is None else show, bool(monitor_all))

    def get_optimized_symbol(self) -> Symbol:
        """Return the symbol. mxrt optimizes the primitives that it becomes, not its nodes."""
        return self._symbol

    def debug_str(self) -> str:
        """Return the nodes of the graph, and the memory that its outputs and temporaries take."""
        return self.handle.describe()
