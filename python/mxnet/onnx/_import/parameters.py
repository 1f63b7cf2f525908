"""The variables of an imported symbol, whose values are read only once it is complete."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from ... import symbol as sym
from ..._dtypes import as_dtype
from ...context import cpu
from ...ndarray.creation import array
from ...ndarray.ndarray import NDArray
from ...symbol.symbol import Symbol

Array = np.ndarray[Any, Any]
DType = np.dtype[Any]


class Parameters:
    def __init__(self, reserved: set[str]) -> None:
        self._readers: dict[str, tuple[Callable[[], Array], bool]] = {}
        self._reserved = reserved
        # For each variable that is a constant, the node that marks it as an auxiliary state.
        self.held: dict[str, Symbol] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._readers

    def add(
        self,
        name: str,
        shape: Sequence[int],
        dtype: DType,
        read: Callable[[], Array],
        transposed: bool = False,
    ) -> Symbol:
        """Return a variable of that shape, under a name of its own."""
        while name in self._readers or name in self._reserved:
            name += f"_{len(self._readers)}"
        self._readers[name] = read, transposed
        return sym.var(name, shape=tuple(shape) or (1,), dtype=dtype.name)

    def load(self, name: str) -> NDArray:
        read, transposed = self._readers[name]
        values = np.atleast_1d(read())
        dtype = as_dtype(values.dtype.name)
        loaded = array(values.view(dtype), cpu(), dtype)
        return loaded.T if transposed else loaded


# Those of the import that is under way.
current: ContextVar[Parameters] = ContextVar("parameters")
