"""Cells that combine or alter other cells."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

from .. import symbol
from .._recurrence import Step, _format_sequence, is_tensor, share_out, zoneout
from ..ndarray import NDArray
from ..symbol import Symbol
from .base import Arrays, BaseRNNCell, RNNParams


class _Composite(BaseRNNCell):
    """Its states and weights are those of ``_cells``, in order."""

    def __init__(self, params: RNNParams | None = None) -> None:
        super().__init__("", params)
        self._cells: list[Any] = []

    def _adopt(self, cell: BaseRNNCell) -> None:
        self._cells.append(cell)
        if not self._own_params:
            cell.params._params.update(self.params._params)
        self.params._params.update(cell.params._params)

    @property
    def state_info(self) -> list[dict[str, Any]]:
        return [info for cell in self._cells for info in cell.state_info]

    def begin_state(self, *args: Any, **kwargs: Any) -> list[Symbol]:
        return [state for cell in self._cells for state in cell.begin_state(*args, **kwargs)]

    def unpack_weights(self, args: Arrays) -> dict[str, NDArray]:
        return reduce(lambda arrays, cell: cell.unpack_weights(arrays), self._cells, dict(args))

    def pack_weights(self, args: Arrays) -> dict[str, NDArray]:
        return reduce(lambda arrays, cell: cell.pack_weights(arrays), self._cells, dict(args))

    def _with_states(self, states: Any) -> Iterator[tuple[Any, list[Symbol]]]:
        states = self.begin_state() if states is None else states
        counts = [len(cell.state_info) for cell in self._cells]
        return zip(self._cells, share_out(states, counts), strict=True)


class SequentialRNNCell(_Composite):
    """Cells on top of one another: the output of each is the input of the next."""

    def add(self, cell: BaseRNNCell) -> None:
        """Put a cell on top.

        Args:
            cell: It takes the output of the last one added.
        """
        self._adopt(cell)

    def __call__(self, inputs: Symbol, states: Any) -> Step:
        new_states = []
        for cell, own in self._with_states(states):
            inputs, own = cell(inputs, own)
            new_states += own
        return inputs, new_states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Symbol] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, Any]:
        last_states = []
        for position, (cell, own) in enumerate(self._with_states(begin_state), 1):
            merge = merge_outputs if position == len(self._cells) else None
            inputs, own = cell.unroll(length, inputs, own, layout, merge)
            last_states += own
        return inputs, last_states


class BidirectionalCell(_Composite):
    """Unrolls two cells in opposite directions, and joins their outputs.

    Args:
        l_cell: Runs forwards.
        r_cell: Runs backwards.
        output_prefix: What the names of the outputs start with.
    """

    def __init__(
        self,
        l_cell: BaseRNNCell,
        r_cell: BaseRNNCell,
        params: RNNParams | None = None,
        output_prefix: str = "bi_",
    ) -> None:
        super().__init__(params)
        self._output_prefix = output_prefix
        self._adopt(l_cell)
        self._adopt(r_cell)

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Symbol] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, Any]:
        steps = _format_sequence(length, inputs, layout, False)[0]
        (left, left_states), (right, right_states) = self._with_states(begin_state)
        ahead, left_states = left.unroll(length, steps, left_states, layout, merge_outputs)
        back, right_states = right.unroll(length, steps[::-1], right_states, layout, False)
        back, name = (
            _format_sequence(length, back[::-1], layout, is_tensor(ahead))[0],
            self._output_prefix,
        )
        outputs: Any
        if is_tensor(ahead):
            outputs = symbol.concat(ahead, back, dim=2, name=f"{name}out")
        else:
            pairs = enumerate(zip(ahead, back, strict=True))
            outputs = [symbol.concat(*pair, dim=1, name=f"{name}t{i}") for i, pair in pairs]
        # 1.9.1 gives a list for each direction here, unlike its Gluon.
        return outputs, [left_states, right_states]


class DropoutCell(BaseRNNCell):
    """Dropout as a cell without states.

    Args:
        dropout: The share of elements to zero in training.
    """

    def __init__(
        self, dropout: float, prefix: str = "dropout_", params: RNNParams | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.dropout = float(dropout)

    @property
    def state_info(self) -> list[dict[str, Any]]:
        return []

    def __call__(self, inputs: Symbol, states: Any) -> Step:
        return symbol.Dropout(inputs, p=self.dropout) if self.dropout else inputs, states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Symbol] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, Any]:
        inputs = _format_sequence(length, inputs, layout, merge_outputs)[0]
        return self(inputs, []) if is_tensor(inputs) else super().unroll(length, inputs, [], layout)


class ModifierCell(_Composite):
    """The base of cells that wrap another, whose states and weights they take as their own.

    Args:
        base_cell: The cell to wrap.
    """

    def __init__(self, base_cell: BaseRNNCell) -> None:
        super().__init__(base_cell.params)
        self.base_cell, self._cells, base_cell._modified = base_cell, [base_cell], True

    def begin_state(self, init_sym: Callable[..., Any] = symbol.zeros, **kwargs: Any) -> Any:  # type: ignore[override]
        """Return the first states of the wrapped cell.

        Args:
            init_sym: Makes each. It may be given as ``func``.
            **kwargs: For that function.
        """
        return self.base_cell.begin_state(**({"func": init_sym} | kwargs))


class ZoneoutCell(ModifierCell):
    """In training, keeps a random share of the outputs and states at their previous values.

    Args:
        zoneout_outputs: The share of the outputs.
        zoneout_states: The share of the states.
    """

    def __init__(
        self, base_cell: BaseRNNCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        if type(base_cell).__call__ is BaseRNNCell.__call__:
            raise AssertionError(f"zoneout goes step by step, unlike {type(base_cell).__name__}")
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def reset(self) -> None:
        super().reset()
        self.prev_output: Any = None

    def __call__(self, inputs: Symbol, states: Any) -> Step:
        output, new_states = self.base_cell(inputs, states)
        self.prev_output = zoneout(symbol, output, self.prev_output, self.zoneout_outputs)
        pairs = zip(new_states, states, strict=True)
        return self.prev_output, [zoneout(symbol, *pair, self.zoneout_states) for pair in pairs]


def _plus_input(output: Symbol, skipped: Symbol) -> Symbol:
    return symbol.elemwise_add(output, skipped, name=f"{output.name}_plus_residual")


class ResidualCell(ModifierCell):
    """Adds the input to the wrapped cell's output."""

    def __call__(self, inputs: Symbol, states: Any) -> Step:
        output, states = self.base_cell(inputs, states)
        return _plus_input(output, inputs), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Symbol] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, Any]:
        outputs, states = self.base_cell.unroll(length, inputs, begin_state, layout, merge_outputs)
        skipped = _format_sequence(length, inputs, layout, is_tensor(outputs))[0]
        if is_tensor(outputs):
            return _plus_input(outputs, skipped), states
        return list(map(_plus_input, outputs, skipped)), states
