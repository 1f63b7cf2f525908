"""Variational dropout, the projected LSTM, and unrolling for any length."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...._recurrence import _format_sequence, lstm_step
from ....initializer import InitializerLike
from ...nn.basic_layers import declare
from ...parameter import ParameterDict
from ...rnn.base import RecurrentCell, finish_outputs
from ...rnn.gated import DenseCell
from ...rnn.modifiers import ModifierCell
from ...rnn.stacks import require_steps

if TYPE_CHECKING:
    from ...._typing import Tensor

__all__ = ["LSTMPCell", "VariationalDropoutCell"]


class VariationalDropoutCell(ModifierCell):
    """Drops the same elements at every step (Gal and Ghahramani, 2016), until ``reset``.

    Args:
        drop_inputs: The share of the input to drop.
        drop_states: The share of the first state.
        drop_outputs: The share of the output.
    """

    def __init__(
        self,
        base_cell: RecurrentCell,
        drop_inputs: float = 0.0,
        drop_states: float = 0.0,
        drop_outputs: float = 0.0,
    ) -> None:
        if drop_states:
            require_steps(base_cell, "drop_states")
        super().__init__(base_cell)
        self.drop_inputs, self.drop_states, self.drop_outputs = (
            drop_inputs,
            drop_states,
            drop_outputs,
        )

    def _alias(self) -> str:
        return "vardrop"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p_out = {self.drop_outputs}, p_state = {self.drop_states})"

    def reset(self) -> None:
        super().reset()
        self.drop_inputs_mask = self.drop_states_mask = self.drop_outputs_mask = None

    def _dropped(self, F: Any, x: Any, role: str) -> Any:
        if not (rate := getattr(self, role)):
            return x
        # A mask that an earlier trace left is no use to arrays, nor the reverse.
        if type(getattr(self, f"{role}_mask")) is not type(x):
            setattr(self, f"{role}_mask", F.Dropout(F.ones_like(x), p=rate))
        return x * getattr(self, f"{role}_mask")

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        states = [self._dropped(F, state, "drop_states") for state in states[:1]] + list(states[1:])
        output, states = self.base_cell(self._dropped(F, inputs, "drop_inputs"), states)
        return self._dropped(F, output, "drop_outputs"), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Tensor] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Tensor | None = None,
    ) -> tuple[Any, Any]:
        if self.drop_states:
            return super().unroll(length, inputs, begin_state, layout, merge_outputs, valid_length)
        self.reset()
        inputs, axis, F, _ = _format_sequence(length, inputs, layout, True)
        inputs = _drop_along(F, inputs, self.drop_inputs, axis)
        outputs, states = self.base_cell.unroll(
            length, inputs, begin_state, layout, True, valid_length
        )
        outputs = _drop_along(F, outputs, self.drop_outputs, axis)
        return finish_outputs(outputs, length, layout, merge_outputs, None), states


def _drop_along(F: Any, sequence: Any, rate: float, time_axis: int) -> Any:
    return F.Dropout(sequence, p=rate, axes=(time_axis,)) if rate else sequence


class LSTMPCell(DenseCell):
    """An LSTMCell whose output is narrowed by one more product.

    Args:
        hidden_size: The size of the memory.
        projection_size: The size of the output.
        h2r_weight_initializer: For the weight of that product.
    """

    def __init__(
        self,
        hidden_size: int,
        projection_size: int,
        i2h_weight_initializer: InitializerLike | None = None,
        h2h_weight_initializer: InitializerLike | None = None,
        h2r_weight_initializer: InitializerLike | None = None,
        i2h_bias_initializer: InitializerLike = "zeros",
        h2h_bias_initializer: InitializerLike = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        weights = i2h_weight_initializer, h2h_weight_initializer
        initializers = *weights, i2h_bias_initializer, h2h_bias_initializer
        super().__init__(hidden_size, 4, input_size, projection_size, initializers, prefix, params)
        self._projection_size = projection_size
        shape = projection_size, hidden_size
        self.h2r_weight = declare(self, "h2r_weight", shape, h2r_weight_initializer)

    def _alias(self) -> str:
        return "lstmp"

    def _sizes(self) -> str:
        return f"{super()._sizes()} -> {self._projection_size}"

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        sizes = self._projection_size, self._hidden_size
        return [{"shape": (batch_size, size), "__layout__": "NC"} for size in sizes]

    def hybrid_forward(
        self,
        F: Any,
        inputs: Any,
        states: Any,
        i2h_weight: Tensor,
        h2h_weight: Tensor,
        h2r_weight: Tensor,
        i2h_bias: Tensor,
        h2h_bias: Tensor,
    ) -> Any:
        name = self._step_name
        parts = self._project(F, inputs, states[0], (i2h_weight, i2h_bias), (h2h_weight, h2h_bias))
        _, (wide, memory) = lstm_step(F, *parts, states[1], F.tanh, F.sigmoid, name, 1, "hidden")
        output = F.FullyConnected(
            wide, h2r_weight, num_hidden=self._projection_size, no_bias=True, name=f"{name}out"
        )
        return output, [output, memory]


def dynamic_unroll(
    cell: RecurrentCell,
    inputs: Any,
    begin_state: Sequence[Tensor],
    drop_inputs: float = 0,
    drop_outputs: float = 0,
    layout: str = "TNC",
    valid_length: Tensor | None = None,
) -> tuple[Any, Any]:
    """Like ``cell.unroll``, but as a loop in the graph, so that the length need not be known.

    Args:
        cell: The cell to run.
        inputs: The sequence, as one tensor.
        begin_state: The list of first states.
        drop_inputs, drop_outputs: Rates of dropout, with the same elements dropped at every step.
        layout: "TNC" or "NTC", for time, batch and features.
        valid_length: The length of each sample. Beyond it the outputs are zero.

    Returns:
        The outputs, and the last states.
    """
    inputs, axis, F, _ = _format_sequence(None, inputs, layout, True)

    def time_first(x: Any) -> Any:
        return F.swapaxes(x, 0, axis) if axis else x

    def step_within_length(step: Any, carried: list[Any]) -> tuple[Any, list[Any]]:
        *old, remaining = carried
        output, new = cell(step, old)
        kept = [F.where(remaining > 0, a, b) for a, b in zip(new, old, strict=True)]
        return output, [*kept, remaining - 1]

    steps = time_first(_drop_along(F, inputs, drop_inputs, axis))
    if valid_length is None:
        outputs, states = F.contrib.foreach(cell, steps, list(begin_state))
    else:
        steps = F.SequenceMask(steps, valid_length, use_sequence_length=True)
        outputs, (*states, _) = F.contrib.foreach(
            step_within_length, steps, [*begin_state, valid_length]
        )
        outputs = F.SequenceMask(outputs, valid_length, use_sequence_length=True)
    return _drop_along(F, time_first(outputs), drop_outputs, axis), states
