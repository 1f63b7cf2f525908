"""What a symbolic cell is."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from .. import ndarray as nd
from .. import symbol
from .._docstrings import Documented
from .._recurrence import Step, _format_sequence, activate
from ..ndarray import NDArray
from ..symbol import Symbol

Arrays = Mapping[str, NDArray]


class RNNParams:
    """Variables by name. Cells that are given the same one share their weights.

    Args:
        prefix: What the names start with.
    """

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._params: dict[str, Symbol] = {}

    def get(self, name: str, **kwargs: Any) -> Symbol:
        """Return a variable, which is made if it is new.

        Args:
            name: Its name, without the prefix.
            **kwargs: For ``mx.sym.var``.
        """
        if (name := self._prefix + name) not in self._params:
            self._params[name] = symbol.var(name, **kwargs)
        return self._params[name]


class BaseRNNCell(Documented):
    """Called with the symbols of an input and of the states, returns the output and new states.

    Args:
        prefix: What the names of its variables start with.
        params: Another cell's ``params``, to share its weights.
    """

    _gate_names: Sequence[str] = ()
    _num_hidden: int

    def __init__(self, prefix: str = "", params: RNNParams | None = None) -> None:
        self._prefix, self._params = prefix, params or RNNParams(prefix)
        self._own_params, self._modified = params is None, False
        self.reset()

    def reset(self) -> None:
        """Number the steps from 0 again, before building another graph."""
        self._init_counter = self._counter = -1

    def _next_step_name(self) -> str:
        self._counter += 1
        return f"{self._prefix}t{self._counter}_"

    def __call__(self, inputs: Symbol, states: Any) -> Step:
        raise NotImplementedError(f"{type(self).__name__} cannot take single steps: call unroll")

    @property
    def params(self) -> RNNParams:
        """The cell's variables."""
        return self._params

    @property
    def state_info(self) -> list[dict[str, Any]]:
        """The ``shape`` and the ``__layout__`` of each state."""
        raise NotImplementedError(f"{type(self).__name__} must define state_info")

    @property
    def state_shape(self) -> list[tuple[int, ...]]:
        """The shape of each state, with 0 for the batch size."""
        return [info["shape"] for info in self.state_info]

    def begin_state(self, func: Callable[..., Any] = symbol.zeros, **kwargs: Any) -> list[Symbol]:
        """Return the list of first states.

        Args:
            func: Makes each. With ``mx.sym.var`` they are inputs of the graph.
            **kwargs: For ``func``.
        """
        states = []
        for info in self.state_info:
            self._init_counter += 1
            name = f"{self._prefix}begin_state_{self._init_counter}"
            states.append(func(name=name, **(kwargs | (info or {}))))
        return states

    def _gate_arrays(self) -> Iterator[tuple[str, list[str]]]:
        """The name of each weight or bias, and the names of its gates' parts."""
        for source, kind in itertools.product(("i2h", "h2h"), ("weight", "bias")):
            parts = [f"{self._prefix}{source}{gate}_{kind}" for gate in self._gate_names]
            if parts:
                yield f"{self._prefix}{source}_{kind}", parts

    def unpack_weights(self, args: Arrays) -> dict[str, NDArray]:
        """Return the arrays with the cell's cut by gate, a form that all cells of a kind share.

        Args:
            args: A dict of arrays by name.
        """
        arrays, size = dict(args), getattr(self, "_num_hidden", 0)
        for name, parts in self._gate_arrays():
            whole = arrays.pop(name)
            arrays |= {p: whole[i * size : (i + 1) * size].copy() for i, p in enumerate(parts)}
        return arrays

    def pack_weights(self, args: Arrays) -> dict[str, NDArray]:
        """Undo ``unpack_weights``.

        Args:
            args: A dict of arrays by name.
        """
        arrays = dict(args)
        for name, parts in self._gate_arrays():
            arrays[name] = nd.concat(*map(arrays.pop, parts), dim=0)
        return arrays

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Symbol] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, Any]:
        """Run along a sequence, and return the outputs and the last states.

        Args:
            length: The number of steps.
            inputs: One symbol in ``layout``, or a list with one for each step.
            begin_state: The first states. By default zeros.
            layout: "NTC" or "TNC", for batch, time and features.
            merge_outputs: True for one symbol, False for a list, and None for whichever is cheaper.
        """
        self.reset()
        states, outputs = self.begin_state() if begin_state is None else begin_state, []
        for step in _format_sequence(length, inputs, layout, False)[0]:
            output, states = self(step, states)
            outputs.append(output)
        return _format_sequence(length, outputs, layout, merge_outputs)[0], states

    def _get_activation(self, inputs: Symbol, activation: Any, **kwargs: Any) -> Symbol:
        return activate(symbol, inputs, activation, **kwargs)
