"""The cells that have weights: plain, LSTM and GRU."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from ... import _recurrence
from ...initializer import InitializerLike
from ..nn.basic_layers import declare
from ..parameter import ParameterDict
from .base import HybridRecurrentCell

if TYPE_CHECKING:
    from ..._typing import Tensor
    from ..block import Block


class DenseCell(HybridRecurrentCell):
    """A cell whose gates sum a projection of the input (i2h) and one of the last output (h2h).

    Args:
        hidden_size: The size of the states.
        input_size: The number of input features. With 0, the first input decides.
        i2h_weight_initializer: For the weight on the input.
        h2h_weight_initializer: For the weight on the last output.
        i2h_bias_initializer, h2h_bias_initializer: For their biases.
    """

    def __init__(
        self,
        hidden_size: int,
        gates: int,
        input_size: int,
        output_size: int,
        initializers: tuple[Any, Any, Any, Any],
        prefix: str | None,
        params: ParameterDict | None,
    ) -> None:
        super().__init__(prefix, params)
        self._hidden_size, self._input_size = hidden_size, input_size
        self._gate_units = units = gates * hidden_size
        self.i2h_weight = declare(self, "i2h_weight", (units, input_size), initializers[0])
        self.h2h_weight = declare(self, "h2h_weight", (units, output_size), initializers[1])
        self.i2h_bias = declare(self, "i2h_bias", units, initializers[2])
        self.h2h_bias = declare(self, "h2h_bias", units, initializers[3])

    def _sizes(self) -> str:
        return f"{self.i2h_weight.shape[1] or None} -> {self._gate_units}"

    def _complete_inherited_state(self) -> None:
        super()._complete_inherited_state()
        self._gate_units = self.i2h_weight.shape[0]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._sizes()})"

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return [{"shape": (batch_size, self._hidden_size), "__layout__": "NC"}]

    @property
    def _step_name(self) -> str:
        return f"t{self._counter}_"

    def _project(
        self, F: Any, inputs: Any, previous: Any, i2h: tuple[Any, Any], h2h: tuple[Any, Any]
    ) -> tuple[Any, Any]:
        units, name = self._gate_units, self._step_name
        return (
            F.FullyConnected(inputs, *i2h, num_hidden=units, name=f"{name}i2h"),
            F.FullyConnected(previous, *h2h, num_hidden=units, name=f"{name}h2h"),
        )


class RNNCell(DenseCell):
    """Elman's cell: ``activation(i2h(input) + h2h(state))`` is the output and the next state.

    Args:
        activation: A name that ``nn.Activation`` takes, or a block.
    """

    def __init__(
        self,
        hidden_size: int,
        activation: str | Block = "tanh",
        i2h_weight_initializer: InitializerLike | None = None,
        h2h_weight_initializer: InitializerLike | None = None,
        i2h_bias_initializer: InitializerLike = "zeros",
        h2h_bias_initializer: InitializerLike = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        weights = i2h_weight_initializer, h2h_weight_initializer
        initializers = *weights, i2h_bias_initializer, h2h_bias_initializer
        super().__init__(hidden_size, 1, input_size, hidden_size, initializers, prefix, params)
        self._activation = activation

    def _alias(self) -> str:
        return "rnn"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._sizes()}, {self._activation})"

    def hybrid_forward(
        self,
        F: Any,
        inputs: Any,
        states: Any,
        i2h_weight: Tensor,
        h2h_weight: Tensor,
        i2h_bias: Tensor,
        h2h_bias: Tensor,
    ) -> Any:
        parts = self._project(F, inputs, states[0], (i2h_weight, i2h_bias), (h2h_weight, h2h_bias))
        squash = partial(self._get_activation, F, activation=self._activation)
        return _recurrence.plain_step(*parts, squash, self._step_name)


class LSTMCell(DenseCell):
    """Long short-term memory. The states are the last output and the memory.

    The weights stack the input gate, the forget gate, the candidate and the output gate.

    Args:
        activation: Applied to the candidate and to the memory.
        recurrent_activation: Applied to the gates.

    Example:
        >>> cell = mx.gluon.rnn.LSTMCell(8)
        >>> cell.initialize()
        >>> outputs, states = cell.unroll(5, mx.nd.ones((2, 5, 3)), merge_outputs=True)
        >>> outputs.shape, [state.shape for state in states]
        ((2, 5, 8), [(2, 8), (2, 8)])
    """

    # For the pickles of MXNet 1.1.
    _activation: Any = "tanh"
    _recurrent_activation: Any = "sigmoid"

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: InitializerLike | None = None,
        h2h_weight_initializer: InitializerLike | None = None,
        i2h_bias_initializer: InitializerLike = "zeros",
        h2h_bias_initializer: InitializerLike = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
        activation: str | Block = "tanh",
        recurrent_activation: str | Block = "sigmoid",
    ) -> None:
        weights = i2h_weight_initializer, h2h_weight_initializer
        initializers = *weights, i2h_bias_initializer, h2h_bias_initializer
        super().__init__(hidden_size, 4, input_size, hidden_size, initializers, prefix, params)
        self._activation, self._recurrent_activation = activation, recurrent_activation

    def _alias(self) -> str:
        return "lstm"

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return DenseCell.state_info(self, batch_size) + DenseCell.state_info(self, batch_size)

    def hybrid_forward(
        self,
        F: Any,
        inputs: Any,
        states: Any,
        i2h_weight: Tensor,
        h2h_weight: Tensor,
        i2h_bias: Tensor,
        h2h_bias: Tensor,
    ) -> Any:
        parts = self._project(F, inputs, states[0], (i2h_weight, i2h_bias), (h2h_weight, h2h_bias))
        squash = partial(self._get_activation, F, activation=self._activation)
        gate = partial(self._get_activation, F, activation=self._recurrent_activation)
        return _recurrence.lstm_step(F, *parts, states[1], squash, gate, self._step_name)


class GRUCell(DenseCell):
    """A gated recurrent unit, whose reset gate acts after the product with ``h2h_weight``.

    The weights stack the reset gate, the update gate and the candidate.
    """

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: InitializerLike | None = None,
        h2h_weight_initializer: InitializerLike | None = None,
        i2h_bias_initializer: InitializerLike = "zeros",
        h2h_bias_initializer: InitializerLike = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        weights = i2h_weight_initializer, h2h_weight_initializer
        initializers = *weights, i2h_bias_initializer, h2h_bias_initializer
        super().__init__(hidden_size, 3, input_size, hidden_size, initializers, prefix, params)

    def _alias(self) -> str:
        return "gru"

    def hybrid_forward(
        self,
        F: Any,
        inputs: Any,
        states: Any,
        i2h_weight: Tensor,
        h2h_weight: Tensor,
        i2h_bias: Tensor,
        h2h_bias: Tensor,
    ) -> Any:
        parts = self._project(F, inputs, states[0], (i2h_weight, i2h_bias), (h2h_weight, h2h_bias))
        return _recurrence.gru_step(F, *parts, states[0], F.tanh, self._step_name)
