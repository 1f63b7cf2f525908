"""Cells made of several others."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ..._recurrence import _format_sequence, is_tensor, share_out
from .base import (
    HybridRecurrentCell,
    RecurrentCell,
    _get_begin_state,
    _reverse_sequences,
    finish_outputs,
)

if TYPE_CHECKING:
    from ..._typing import Tensor


def _cells_state_info(cells: Iterable[Any], batch_size: int) -> list[dict[str, Any]]:
    return [info for cell in cells for info in cell.state_info(batch_size)]


def _cells_begin_state(cells: Iterable[Any], **kwargs: Any) -> list[Any]:
    return [state for cell in cells for state in cell.begin_state(**kwargs)]


def require_steps(cell: RecurrentCell, purpose: str) -> None:
    if isinstance(cell, BidirectionalCell):
        raise AssertionError(f"{purpose} goes step by step: apply it inside the BidirectionalCell")


class _Composite(RecurrentCell):
    """Its states are those of its children, in order."""

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return _cells_state_info(self._children.values(), batch_size)

    def begin_state(self, batch_size: int = 0, *args: Any, **kwargs: Any) -> list[Any]:
        kwargs |= dict(zip(["func"], args, strict=False), batch_size=batch_size)
        return _cells_begin_state(self._children.values(), **kwargs)

    def _with_states(self, states: Any) -> Iterator[tuple[Any, list[Any]]]:
        cells = self._children.values()
        return zip(cells, share_out(states, [len(c.state_info()) for c in cells]), strict=True)


class _Stack(_Composite):
    def add(self, cell: RecurrentCell) -> None:
        """Put a cell on top.

        Args:
            cell: It takes the output of the last one added.
        """
        self.register_child(cell)

    def __len__(self) -> int:
        return len(self._children)

    def __getitem__(self, i: int) -> Any:
        return list(self._children.values())[i]

    def forward(self, inputs: Any, states: Any) -> Any:
        self._counter += 1
        new_states = []
        for cell, own in self._with_states(states):
            inputs, own = cell(inputs, own)
            new_states += own
        return inputs, new_states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Tensor] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Tensor | None = None,
    ) -> tuple[Any, Any]:
        self.reset()
        inputs, _, F, batch_size = _format_sequence(length, inputs, layout, None)
        states, last_states = _get_begin_state(self, F, begin_state, inputs, batch_size), []
        for position, (cell, own) in enumerate(self._with_states(states), 1):
            inputs, own = cell.unroll(
                length,
                inputs=inputs,
                begin_state=own,
                layout=layout,
                merge_outputs=merge_outputs if position == len(self) else None,
                valid_length=valid_length,
            )
            last_states += own
        return inputs, last_states


class SequentialRNNCell(_Stack):
    """Cells on top of one another: the output of each is the input of the next."""


class HybridSequentialRNNCell(_Stack, HybridRecurrentCell):
    """A SequentialRNNCell of hybrid cells, which can be part of a HybridBlock."""

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        return _Stack.forward(self, inputs, states)


class BidirectionalCell(_Composite, HybridRecurrentCell):
    """Unrolls two cells in opposite directions, and joins their outputs. It has no single step.

    Args:
        l_cell: Runs forwards.
        r_cell: Runs backwards.
        output_prefix: What the names of the outputs start with in a graph.
    """

    def __init__(
        self, l_cell: RecurrentCell, r_cell: RecurrentCell, output_prefix: str = "bi_"
    ) -> None:
        super().__init__(prefix="")
        self.register_child(l_cell, "l_cell")
        self.register_child(r_cell, "r_cell")
        self._output_prefix = output_prefix

    def __repr__(self) -> str:
        forward, backward = self._children.values()
        return f"{type(self).__name__}(forward={forward}, backward={backward})"

    def forward(self, inputs: Any, states: Any) -> Any:
        raise NotImplementedError("a BidirectionalCell needs the whole sequence: call unroll")

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Tensor] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Tensor | None = None,
    ) -> tuple[Any, Any]:
        self.reset()
        steps, _, F, batch_size = _format_sequence(length, inputs, layout, False)
        states = _get_begin_state(self, F, begin_state, steps, batch_size)
        (left, left_states), (right, right_states) = self._with_states(states)
        ahead, left_states = left.unroll(
            length, steps, left_states, layout, merge_outputs, valid_length
        )
        backwards = _reverse_sequences(steps, length, valid_length)
        back, right_states = right.unroll(
            length, backwards, right_states, layout, False, valid_length
        )
        back = _reverse_sequences(back, length, valid_length)
        if is_tensor(ahead):
            back = finish_outputs(back, length, layout, True, None)
            outputs = F.concat(ahead, back, dim=2, name=f"{self._output_prefix}out")
        else:
            pairs = enumerate(zip(ahead, back, strict=True))
            outputs = [
                F.concat(*pair, dim=1, name=f"{self._output_prefix}t{i}") for i, pair in pairs
            ]
        return outputs, [*left_states, *right_states]
