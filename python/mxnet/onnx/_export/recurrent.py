"""The operator RNN as ONNX's recurrent layers."""

import math
from types import SimpleNamespace as Attributes
from typing import Any

import numpy as np

from .builder import Builder, Ref, Tensor, number
from .sizes import at

# ONNX's operator, and where each of its gates is in MXNet's order.
_CELLS = {
    "lstm": ("LSTM", (0, 3, 1, 2)),
    "gru": ("GRU", (1, 0, 2)),
    "rnn_tanh": ("RNN", (0,)),
    "rnn_relu": ("RNN", (0,)),
}
_INT32 = np.dtype(np.int32)


class _Cursor:
    """Hands out the packed parameters in turn, each with a leading axis for its direction."""

    def __init__(self, g: Builder, a: Attributes, packed: Ref, start: int) -> None:
        self._g, self._packed, self._next = g, packed, start
        self._units, self._order = a.state_size, _CELLS[a.mode][1]

    def take(self, *columns: int) -> Ref:
        g, size = self._g, self._units * math.prod(columns)
        starts = [self._next + gate * size for gate in self._order]
        self._next += len(starts) * size
        gates = g.concat([g.slice(self._packed, 0, start, start + size) for start in starts], 0)
        return g.reshape(gates, (len(starts) * size,), (1, len(starts) * self._units, *columns))


def recurrent_layers(g: Builder, a: Attributes, x: Tensor, packed: Any, *states: Tensor) -> Ref:
    if a.projection_size is not None or a.lstm_state_clip_min is not None:
        return None
    operator, order = _CELLS[a.mode]
    units, directions = a.state_size, 2 if a.bidirectional else 1
    lengths = None
    if a.use_sequence_length:
        limits = number(0, _INT32), g.scalar(x.shape[0], _INT32)
        states, lengths = states[:-1], g("Clip", g.as_dtype(states[-1], _INT32), *limits)
    settings = {
        "hidden_size": units,
        "direction": "bidirectional" if a.bidirectional else "forward",
    }
    if a.mode == "gru":
        settings["linear_before_reset"] = 1
    if a.mode == "rnn_relu":
        settings["activations"] = ["Relu"] * directions
    bias_count = a.num_layers * directions * 2 * len(order) * units
    weights = _Cursor(g, a, packed.ref, 0)
    biases = _Cursor(g, a, packed.ref, packed.shape[0] - bias_count)

    y, last_states = x.ref, []
    for layer in range(a.num_layers):
        width = directions * units if layer else at(x.shape[2], 0)
        sets = [
            (weights.take(width), weights.take(units), g.concat([biases.take(), biases.take()], 1))
            for _ in range(directions)
        ]
        parameters = [g.concat(kind, 0) for kind in zip(*sets, strict=True)]
        first = [g.slice(s.ref, 0, layer * directions, (layer + 1) * directions) for s in states]
        y, *last = g.several(1 + len(first), operator, y, *parameters, lengths, *first, **settings)
        if lengths:
            # A runtime gives zeros for a sequence without steps, which must keep its states.
            has_steps = g("Unsqueeze", g("Greater", lengths, number(0, _INT32)), [1])
            last = [g("Where", has_steps, *pair) for pair in zip(last, first, strict=True)]
        last_states.append(last)
        if a.bidirectional:
            y = g("Reshape", g.transpose(y, (0, 2, 1, 3)), [0, 0, 2 * units])
        else:
            y = g("Squeeze", y, [1])
    if not a.state_outputs:
        return y
    return [y, *(g.concat(kind, 0) for kind in zip(*last_states, strict=True))]
