"""The cells that have weights: plain, LSTM and GRU."""

from __future__ import annotations

from functools import partial
from typing import Any

from .. import symbol
from .._recurrence import GATES, Step, gru_step, lstm_step, plain_step
from ..initializer import LSTMBias
from ..symbol import Symbol
from .base import BaseRNNCell, RNNParams


class GatedCell(BaseRNNCell):
    """A cell whose gates sum a projection of the input (i2h) and one of the last output (h2h).

    The number of its gates says which kind it is.

    Args:
        num_hidden: The size of the states.
        activation: The name of an activation, or a function of symbols.
    """

    _channel_axis = 1

    def __init__(
        self,
        num_hidden: int,
        activation: Any,
        prefix: str,
        params: RNNParams | None,
        initializers: tuple[Any, Any, Any, Any] = (None, None, None, None),
    ) -> None:
        super().__init__(prefix, params)
        self._num_hidden, self._activation = num_hidden, activation
        names = "i2h_weight", "h2h_weight", "i2h_bias", "h2h_bias"
        self._iW, self._hW, self._iB, self._hB = (
            self.params.get(name, init=init) for name, init in zip(names, initializers, strict=True)
        )

    @property
    def _num_gates(self) -> int:
        return len(self._gate_names)

    def _one_state(self) -> dict[str, Any]:
        return {"shape": (0, self._num_hidden), "__layout__": "NC"}

    @property
    def state_info(self) -> list[dict[str, Any]]:
        return [self._one_state() for _ in range(2 if self._gate_names == GATES["lstm"] else 1)]

    def _project(
        self, source: str, data: Symbol, weight: Symbol, bias: Symbol, name: str
    ) -> Symbol:
        units = self._num_gates * self._num_hidden
        return symbol.FullyConnected(data, weight, bias, num_hidden=units, name=name + source)

    def __call__(self, inputs: Symbol, states: Any) -> Step:
        name, axis = self._next_step_name(), self._channel_axis
        i2h = self._project("i2h", inputs, self._iW, self._iB, name=name)
        h2h = self._project("h2h", states[0], self._hW, self._hB, name=name)
        squash = partial(self._get_activation, activation=self._activation)
        if self._gate_names == GATES["lstm"]:
            return lstm_step(symbol, i2h, h2h, states[1], squash, symbol.sigmoid, name, axis)
        if self._gate_names == GATES["gru"]:
            return gru_step(symbol, i2h, h2h, states[0], squash, name, axis)
        return plain_step(i2h, h2h, squash, name)


class RNNCell(GatedCell):
    """Elman's cell: ``activation(i2h(input) + h2h(state))`` is the output and the next state."""

    _gate_names = GATES["rnn_tanh"]

    def __init__(
        self,
        num_hidden: int,
        activation: Any = "tanh",
        prefix: str = "rnn_",
        params: RNNParams | None = None,
    ) -> None:
        super().__init__(num_hidden, activation, prefix, params)


class LSTMCell(GatedCell):
    """Long short-term memory. The states are the last output and the memory.

    Args:
        forget_bias: The first bias of the forget gate.
    """

    _gate_names = GATES["lstm"]

    def __init__(
        self,
        num_hidden: int,
        prefix: str = "lstm_",
        params: RNNParams | None = None,
        forget_bias: float = 1.0,
    ) -> None:
        super().__init__(
            num_hidden, "tanh", prefix, params, (None, None, LSTMBias(forget_bias), None)
        )


class GRUCell(GatedCell):
    """A gated recurrent unit, whose reset gate acts after the product with ``h2h_weight``."""

    _gate_names = GATES["gru"]

    def __init__(
        self, num_hidden: int, prefix: str = "gru_", params: RNNParams | None = None
    ) -> None:
        super().__init__(num_hidden, "tanh", prefix, params)
