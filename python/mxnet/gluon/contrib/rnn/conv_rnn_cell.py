"""Recurrent cells whose inputs and states are feature maps, and whose products are convolutions."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from .... import _recurrence
from ....initializer import InitializerLike
from ...nn.basic_layers import declare
from ...nn.window import Sizes, checked_layout, per_axis
from ...parameter import ParameterDict
from ...rnn.base import HybridRecurrentCell

if TYPE_CHECKING:
    from ...._typing import Tensor
    from ...block import Block

__all__ = [
    "Conv1DGRUCell",
    "Conv1DLSTMCell",
    "Conv1DRNNCell",
    "Conv2DGRUCell",
    "Conv2DLSTMCell",
    "Conv2DRNNCell",
    "Conv3DGRUCell",
    "Conv3DLSTMCell",
    "Conv3DRNNCell",
]


class _BaseConvRNNCell(HybridRecurrentCell):
    """The input's convolution decides the size of the state, which the state's own then keeps.

    Args:
        input_shape: That of one sample at one step, in ``conv_layout`` without its N.
        hidden_channels: The channels of the states.
        i2h_kernel: The window of the input's convolution.
        h2h_kernel: The window of the state's, in odd sizes.
        i2h_pad: The zeros added on both sides of the input.
        i2h_dilate, h2h_dilate: The step between the elements of each window.
        i2h_weight_initializer, h2h_weight_initializer: For the two weights.
        i2h_bias_initializer, h2h_bias_initializer: For their biases.
        conv_layout: The order of the axes: channels first, which is the default, or last.
        activation: A name that ``nn.Activation`` takes, or a block.
    """

    _kind: ClassVar[tuple[str, int]]

    def __init__(
        self,
        input_shape: tuple[int, ...],
        hidden_channels: int,
        i2h_kernel: Sizes,
        h2h_kernel: Sizes,
        i2h_pad: Sizes = 0,
        i2h_dilate: Sizes = 1,
        h2h_dilate: Sizes = 1,
        i2h_weight_initializer: InitializerLike | None = None,
        h2h_weight_initializer: InitializerLike | None = None,
        i2h_bias_initializer: InitializerLike = "zeros",
        h2h_bias_initializer: InitializerLike = "zeros",
        conv_layout: str | None = None,
        activation: str | Block = "tanh",
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        method, rank = self._kind
        self._hidden_channels, self._input_shape = hidden_channels, input_shape
        self._conv_layout, self._activation = checked_layout(conv_layout, rank), activation
        self._channel_axis = self._conv_layout.find("C")
        self._filters = hidden_channels * len(_recurrence.GATES.get(method, [""]))
        i2h = {"kernel": i2h_kernel, "pad": i2h_pad, "dilate": i2h_dilate}
        h2h = {"kernel": h2h_kernel, "dilate": h2h_dilate}
        self._i2h = {key: per_axis(f"i2h_{key}", sizes, rank) for key, sizes in i2h.items()}
        self._h2h = {key: per_axis(f"h2h_{key}", sizes, rank) for key, sizes in h2h.items()}
        self._h2h["pad"] = _recurrence.same_padding(self._h2h["kernel"], self._h2h["dilate"])

        extent = list(per_axis("input_shape", input_shape, rank + 1))
        self._in_channels = extent.pop(self._channel_axis - 1)
        windows = zip(extent, *self._i2h.values(), strict=True)
        sizes = [n and n + 2 * pad - gap * (kernel - 1) for n, kernel, pad, gap in windows]
        self._state_shape = self._with_channels(hidden_channels, sizes)

        def weight(name: str, channels: int, window: dict[str, Any], init: Any) -> Any:
            shape = self._filters, *self._with_channels(channels, window["kernel"])
            return declare(self, name, shape, init)

        self.i2h_weight = weight("i2h_weight", self._in_channels, self._i2h, i2h_weight_initializer)
        self.h2h_weight = weight("h2h_weight", hidden_channels, self._h2h, h2h_weight_initializer)
        self.i2h_bias = declare(self, "i2h_bias", self._filters, i2h_bias_initializer)
        self.h2h_bias = declare(self, "h2h_bias", self._filters, h2h_bias_initializer)

    def _with_channels(self, channels: int, sizes: Any) -> tuple[int, ...]:
        return (channels, *sizes) if self._channel_axis == 1 else (*sizes, channels)

    def _alias(self) -> str:
        return f"conv_{self._kind[0]}"

    def __repr__(self) -> str:
        sizes = f"{self.i2h_weight.shape[self._channel_axis] or None} -> {self._filters}"
        return f"{type(self).__name__}({sizes}, {self._activation}, {self._conv_layout})"

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        info = {"shape": (batch_size, *self._state_shape), "__layout__": self._conv_layout}
        return [dict(info) for _ in range(2 if self._kind[0] == "lstm" else 1)]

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
        name, axis = f"t{self._counter}_", self._channel_axis
        convolve = partial(F.Convolution, num_filter=self._filters, layout=self._conv_layout)
        i2h = convolve(inputs, i2h_weight, i2h_bias, **self._i2h, name=f"{name}i2h")
        h2h = convolve(states[0], h2h_weight, h2h_bias, **self._h2h, name=f"{name}h2h")
        squash = partial(self._get_activation, F, activation=self._activation)
        if self._kind[0] == "lstm":
            return _recurrence.lstm_step(F, i2h, h2h, states[1], squash, F.sigmoid, name, axis)
        if self._kind[0] == "gru":
            return _recurrence.gru_step(F, i2h, h2h, states[0], squash, name, axis)
        return _recurrence.plain_step(i2h, h2h, squash, name)


class Conv1DRNNCell(_BaseConvRNNCell):
    """An RNNCell that convolves sequences, by default of layout NCW."""

    _kind = "rnn", 1


class Conv2DRNNCell(_BaseConvRNNCell):
    """An RNNCell that convolves images, by default of layout NCHW."""

    _kind = "rnn", 2


class Conv3DRNNCell(_BaseConvRNNCell):
    """An RNNCell that convolves volumes, by default of layout NCDHW."""

    _kind = "rnn", 3


class Conv1DLSTMCell(_BaseConvRNNCell):
    """An LSTMCell that convolves sequences, by default of layout NCW."""

    _kind = "lstm", 1


class Conv2DLSTMCell(_BaseConvRNNCell):
    """An LSTMCell that convolves images, by default of layout NCHW."""

    _kind = "lstm", 2


class Conv3DLSTMCell(_BaseConvRNNCell):
    """An LSTMCell that convolves volumes, by default of layout NCDHW."""

    _kind = "lstm", 3


class Conv1DGRUCell(_BaseConvRNNCell):
    """A GRUCell that convolves sequences, by default of layout NCW."""

    _kind = "gru", 1


class Conv2DGRUCell(_BaseConvRNNCell):
    """A GRUCell that convolves images, by default of layout NCHW."""

    _kind = "gru", 2


class Conv3DGRUCell(_BaseConvRNNCell):
    """A GRUCell that convolves volumes, by default of layout NCDHW."""

    _kind = "gru", 3
