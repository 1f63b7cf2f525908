"""ONNX's recurrent layers: as the operator RNN where that has the cell, and else as a loop."""

from collections.abc import Sequence
from typing import Any

from .... import symbol as sym
from ..._support import Unsupported
from .. import arrays
from ..arrays import concat, flat, narrow, squeeze, unsqueeze
from ..elementwise import apply, cast, clamp, where
from ..node import Node, Rule
from ..tensor import INT64, Tensor, like
from .control_flow import scan
from .idioms import dense
from .indexing import reversed_within

# Where each of MXNet's gates is in ONNX's order, and the usual activations.
_CELLS = {
    "LSTM": ((0, 2, 3, 1), ["Sigmoid", "Tanh", "Tanh"]),
    "GRU": ((1, 0, 2), ["Sigmoid", "Tanh"]),
    "RNN": ((0,), ["Tanh"]),
}
_ACTIVATIONS = {"Sigmoid", "Tanh", "Relu", "Softsign"}


def _parts(x: Tensor, count: int, axis: int = 0) -> list[Tensor]:
    size = x.shape[axis] // count
    return [narrow(x, axis, index * size, size) for index in range(count)]


def _each_direction(x: Tensor) -> list[Tensor]:
    return [squeeze(part, 0) for part in _parts(x, x.size(0))]


class _Layer:
    """The states have axes (direction, batch, units), and x has (time, batch, features)."""

    def __init__(self, node: Node, x: Tensor, of_input: Tensor, of_state: Tensor) -> None:
        node.ignore("hidden_size", "output_sequence")
        self.node, self.x = node, x
        self.order, usual = _CELLS[node.operator]
        self.directions, self.units = of_state.size(0), of_state.size(2)
        self.activations = (node.get("activations") or usual * 2)[: len(usual) * self.directions]
        if unknown := set(self.activations) - _ACTIVATIONS:
            raise Unsupported(f"the activation {min(unknown)} is not supported")
        bias = node.input(3) or arrays.full([self.directions, 2 * of_state.shape[1]], 0, x.dtype)
        self.weights = list(zip(*map(_each_direction, (of_input, of_state)), strict=True))
        self.biases = [_parts(both, 2) for both in _each_direction(bias)]
        self.lengths = node.input(4)

    def mode(self) -> str | None:
        """For the operator RNN, if that can do it."""
        node = self.node
        if node.get("clip") or node.get("input_forget") or node.input(7):
            return None
        if node.get("direction") == "reverse" or not node.get("linear_before_reset", 1):
            return None
        if node.operator == "RNN" and set(self.activations) in ({"Tanh"}, {"Relu"}):
            return f"rnn_{self.activations[0].lower()}"
        is_usual = self.activations == _CELLS[node.operator][1] * self.directions
        return (
            node.operator.lower()
            if is_usual and (node.operator != "GRU" or node.get("linear_before_reset"))
            else None
        )

    def fused(self, mode: str, states: list[Tensor]) -> list[Tensor]:
        arranged = [
            _parts(array, len(self.order)) for pair in self.weights + self.biases for array in pair
        ]
        packed = concat([flat(gates[index]) for gates in arranged for index in self.order], 0)
        y, *last = sym.RNN(
            self.x.symbol,
            packed.symbol,
            state=states[0].symbol,
            state_cell=states[1].symbol if mode == "lstm" else None,
            sequence_length=self.lengths and self.lengths.symbol,
            use_sequence_length=bool(self.lengths),
            state_size=self.units,
            num_layers=1,
            bidirectional=self.directions == 2,
            mode=mode,
            state_outputs=True,
        )
        joined = Tensor(y, self.x.dtype, [*self.x.shape[:2], self.directions * self.units])
        apart = arrays.reshape(joined, [*self.x.shape[:2], self.directions, self.units])
        return [arrays.move_axis(apart, 2, 1), *map(like, states, last)]

    def _cell(self, direction: int, projected: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
        node, gates, hidden = self.node, len(self.order), states[0]
        weight, bias = self.weights[direction][1], self.biases[direction][1]
        names = self.activations[direction * len(self.activations) // self.directions :]

        def activated(index: int, y: Tensor) -> Tensor:
            limit = node.get("clip")
            return apply(names[index].lower(), clamp(y, -limit, limit) if limit else y)

        given, fed_back = _parts(projected, gates, 1), _parts(dense(hidden, weight, bias), gates, 1)
        sums = [a + b for a, b in zip(given, fed_back, strict=True)]
        if node.operator == "RNN":
            return [activated(0, sums[0])]
        if node.operator == "GRU":
            update, reset = activated(0, sums[0]), activated(0, sums[1])
            if node.get("linear_before_reset"):
                recalled = reset * fed_back[2]
            else:
                recalled = dense(reset * hidden, _parts(weight, 3)[2], _parts(bias, 3)[2])
            return [(1 - update) * activated(1, given[2] + recalled) + update * hidden]
        peepholes = node.input(7)
        peep: Any = _parts(_each_direction(peepholes)[direction], 3) if peepholes else [0] * 3
        admit = activated(0, sums[0] + states[1] * peep[0])
        keep = (
            1 - admit if node.get("input_forget") else activated(0, sums[2] + states[1] * peep[2])
        )
        cell = keep * states[1] + admit * activated(1, sums[3])
        return [activated(0, sums[1] + cell * peep[1]) * apply(names[2].lower(), cell), cell]

    def _one_way(self, direction: int, states: list[Tensor]) -> list[Tensor]:
        time, batch = self.x.shape[:2]
        lengths = cast(self.lengths, INT64) if self.lengths else arrays.full([batch], time, INT64)
        is_backward = direction == 1 or self.node.get("direction") == "reverse"
        x = reversed_within(self.x, lengths, 0, 1) if is_backward else self.x

        def step(inputs: Sequence[Tensor]) -> list[Tensor]:
            *old, projected, is_inside = inputs
            new = self._cell(direction, projected, old)
            return [
                *(where(is_inside, *pair) for pair in zip(new, old, strict=True)),
                where(is_inside, new[0], 0),
            ]

        projected = dense(x, self.weights[direction][0], self.biases[direction][0])
        *last, y = scan(step, [projected, arrays.positions(x, 0) < unsqueeze(lengths, 1)], states)
        y = reversed_within(y, lengths, 0, 1) if is_backward else y
        return [unsqueeze(y, 1), *(unsqueeze(state, 0) for state in last)]

    def stepwise(self, states: list[Tensor]) -> list[Tensor]:
        starts = zip(*map(_each_direction, states), strict=True)
        ways = [self._one_way(direction, list(start)) for direction, start in enumerate(starts)]
        return [
            concat(parts, 0 if index else 1) for index, parts in enumerate(zip(*ways, strict=True))
        ]


def _recurrent(node: Node, x: Tensor, of_input: Tensor, of_state: Tensor, *_: Any) -> list[Tensor]:
    node.require("direction", "forward", "reverse", "bidirectional")
    batch_first = node.get("layout")

    def turned(y: Tensor) -> Tensor:
        return arrays.move_axis(y, 0, 1) if batch_first else y

    layer = _Layer(node, turned(x), of_input, of_state)
    zeros = arrays.full([layer.directions, layer.x.shape[1], layer.units], 0, x.dtype)
    given = [node.input(index) for index in ((5, 6) if node.operator == "LSTM" else (5,))]
    states = [arrays.reshape(turned(state), zeros.shape) if state else zeros for state in given]
    mode = layer.mode()
    y, *last = layer.fused(mode, states) if mode else layer.stepwise(states)
    return [arrays.move_axis(y, 2, 0) if batch_first else y, *map(turned, last)]


RULES: dict[str, Rule] = dict.fromkeys(_CELLS, _recurrent)
