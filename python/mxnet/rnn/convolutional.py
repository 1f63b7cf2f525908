"""Cells whose inputs and states are images, and whose products are convolutions."""

from __future__ import annotations

from typing import Any, ClassVar

from .. import symbol
from .._recurrence import GATES, same_padding
from ..initializer import InitializerLike
from ..symbol import Symbol
from .base import RNNParams
from .gated import GatedCell

Pair = tuple[int, int]


def _leaky_relu(x: Symbol, **kwargs: Any) -> Symbol:
    return symbol.LeakyReLU(x, act_type="leaky", slope=0.2, **kwargs)


class BaseConvRNNCell(GatedCell):
    """The base of cells whose products are convolutions.

    The input's convolution decides the size of the state, which the state's own then keeps.

    Args:
        input_shape: That of a batch at one step.
        num_hidden: The channels of the states.
        h2h_kernel, h2h_dilate: The window of the state's convolution, in odd sizes, and its
            dilation.
        i2h_kernel, i2h_stride, i2h_pad, i2h_dilate: The window of the input's convolution, and its
            stride, padding and dilation.
        i2h_weight_initializer, h2h_weight_initializer: For the two weights.
        i2h_bias_initializer, h2h_bias_initializer: For their biases.
        conv_layout: The order of the axes.
    """

    _default_prefix: ClassVar[str] = ""

    def __init__(
        self,
        input_shape: tuple[int, ...],
        num_hidden: int,
        h2h_kernel: Pair = (3, 3),
        h2h_dilate: Pair = (1, 1),
        i2h_kernel: Pair = (3, 3),
        i2h_stride: Pair = (1, 1),
        i2h_pad: Pair = (1, 1),
        i2h_dilate: Pair = (1, 1),
        i2h_weight_initializer: InitializerLike | None = None,
        h2h_weight_initializer: InitializerLike | None = None,
        i2h_bias_initializer: InitializerLike = "zeros",
        h2h_bias_initializer: InitializerLike = "zeros",
        activation: Any = _leaky_relu,
        prefix: str | None = None,
        params: RNNParams | None = None,
        conv_layout: str = "NCHW",
    ) -> None:
        weights = i2h_weight_initializer, h2h_weight_initializer
        initializers = *weights, i2h_bias_initializer, h2h_bias_initializer
        prefix = self._default_prefix if prefix is None else prefix
        super().__init__(num_hidden, activation, prefix, params, initializers)
        self._conv_layout, self._channel_axis = conv_layout, conv_layout.find("C")
        h2h_pad = same_padding(h2h_kernel, h2h_dilate)
        self._windows: dict[str, dict[str, Any]] = {
            "i2h": {
                "kernel": i2h_kernel,
                "stride": i2h_stride,
                "pad": i2h_pad,
                "dilate": i2h_dilate,
            },
            "h2h": {"kernel": h2h_kernel, "pad": h2h_pad, "dilate": h2h_dilate},
        }
        probe = self._convolve("i2h", symbol.var("data"), num_filter=num_hidden, name="probe")
        self._state_shape = (0, *probe.infer_shape(data=input_shape)[1][0][1:])

    def _convolve(self, source: str, data: Symbol, **options: Any) -> Symbol:
        options |= self._windows[source]
        return symbol.Convolution(data, layout=self._conv_layout, **options)

    def _project(
        self, source: str, data: Symbol, weight: Symbol, bias: Symbol, name: str
    ) -> Symbol:
        filters = self._num_gates * self._num_hidden
        return self._convolve(
            source, data, weight=weight, bias=bias, num_filter=filters, name=name + source
        )

    def _one_state(self) -> dict[str, Any]:
        return {"shape": self._state_shape, "__layout__": self._conv_layout}


class ConvRNNCell(BaseConvRNNCell):
    """An RNNCell that convolves."""

    _gate_names, _default_prefix = GATES["rnn_tanh"], "ConvRNN_"


class ConvLSTMCell(BaseConvRNNCell):
    """An LSTMCell that convolves (Shi et al., 2015)."""

    _gate_names, _default_prefix = GATES["lstm"], "ConvLSTM_"


class ConvGRUCell(BaseConvRNNCell):
    """A GRUCell that convolves."""

    _gate_names, _default_prefix = GATES["gru"], "ConvGRU_"
