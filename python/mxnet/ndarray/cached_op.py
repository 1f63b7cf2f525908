"""Calling a symbol on arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from .. import _core
from .._handles import lend
from .._hooks import attribute_text
from ..base import _as_list
from .ndarray import NDArray

if TYPE_CHECKING:
    from ..symbol.symbol import Symbol

__all__ = ["CachedOp"]


class CachedOp:
    """A symbol as one function on arrays, compiled once for each set of shapes and dtypes.

    It is called with arrays in the order of the symbol's ``list_inputs()``.

    Args:
        sym: The graph.
        flags: (name, value) pairs. "data_indices" and "param_indices" say which inputs are
            parameters, so that work on those alone is kept until they are written. "static_alloc"
            and 1.9.1's other tuning flags have no effect.
    """

    __slots__ = ("handle",)

    def __init__(self, sym: Symbol, flags: Iterable[tuple[str, Any]] = ()) -> None:
        handle = getattr(sym, "handle", None)
        if not isinstance(handle, _core.Symbol):
            raise TypeError(f"CachedOp takes a Symbol, not {type(sym).__name__}")
        spelled = {name: attribute_text(value) for name, value in dict(flags).items()}
        self.handle = _core.CachedOp(handle, spelled)

    def _register_op_hook(
        self, callback: Callable[[bytes, bytes, Any], Any], monitor_all: bool = False
    ) -> None:
        """Run the operators one by one, and call back with each output's name, operator and handle.

        ``monitor_all`` adds the inputs.
        """

        def show(name: str, operator: str, array: NDArray) -> None:
            lend(array, lambda handle: callback(name.encode(), operator.encode(), handle))

        self.handle.set_monitor(show, bool(monitor_all))

    def __call__(self, *args: NDArray, out: NDArray | Sequence[NDArray] | None = None) -> Any:
        """Take arrays in the order of ``list_inputs()``, and return one array or a list."""
        if out is not None:
            self.handle.call(args, tuple(_as_list(out)))
            return out
        results = self.handle.call(args, ())
        return results[0] if len(results) == 1 else results
