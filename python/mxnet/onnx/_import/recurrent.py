"""ONNX's recurrent layers as the operator RNN."""

from typing import Any

import numpy as np

from ... import symbol as sym
from ...symbol.symbol import Symbol
from .._support import Unsupported
from .values import Array, Node, Rule, Value, zeros

# Where each of MXNet's gates is in ONNX's order, and the usual activations.
_CELLS = {
    "LSTM": ((0, 2, 3, 1), ["Sigmoid", "Tanh", "Tanh"]),
    "GRU": ((1, 0, 2), ["Sigmoid", "Tanh"]),
    "RNN": ((0,), ["Tanh"]),
}


def _packed(order: tuple[int, ...], of_input: Array, of_state: Array, biases: Array) -> Array:
    def gates(array: Array) -> Array:
        return array.reshape(len(order), -1)[list(order)].ravel()

    weights = [gates(array) for pair in zip(of_input, of_state, strict=True) for array in pair]
    return np.concatenate([*weights, *map(gates, biases.reshape(2 * len(biases), -1))])


def _mode(node: Node, directions: int) -> str:
    usual = _CELLS[node.operator][1] * directions
    if node.operator == "RNN":
        activations = node.require("activations", usual, ["Relu"] * directions)
        return f"rnn_{activations[0].lower()}"
    node.require("activations", usual)
    if node.operator == "GRU" and not node.get("linear_before_reset"):
        raise Unsupported("only linear_before_reset=1 is supported")
    return node.operator.lower()


def _recurrent(node: Node, x: Value, of_input: Value, of_state: Value, *_: Value) -> list[Symbol]:
    for name, default in (("clip", None), ("input_forget", 0), ("layout", 0)):
        node.require(name, default)
    if node.input(7):
        raise Unsupported("peepholes are not supported")
    directions = 1 + (node.require("direction", "forward", "bidirectional") == "bidirectional")
    bias, lengths, units = node.input(3), node.input(4), of_state.size(2)
    biases = bias.values if bias else np.zeros((directions, 2 * of_state.size(1)), x.dtype)
    packed = _packed(_CELLS[node.operator][0], of_input.values, of_state.values, biases)
    states: dict[str, Any] = {}
    for index, name in enumerate(("state", "state_cell")[: 1 + (node.operator == "LSTM")], 5):
        given = node.input(index)
        states[name] = given.symbol if given else zeros([directions, x.shape[1], units], x.dtype)
    y, *last = sym.RNN(
        x.symbol,
        of_input.parameter(packed),
        **states,
        sequence_length=lengths and lengths.symbol,
        use_sequence_length=lengths is not None,
        state_size=units,
        num_layers=1,
        bidirectional=directions == 2,
        mode=_mode(node, directions),
        state_outputs=True,
    )
    return [sym.swapaxes(sym.reshape(y, (0, 0, directions, units)), 1, 2), *last]


RULES: dict[str, Rule] = dict.fromkeys(_CELLS, _recurrent)
