"""The cell of the fused ``RNN`` operator, whose weights are all in one vector."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from .. import initializer, symbol
from .. import ndarray as nd
from .._recurrence import GATES, _format_sequence
from ..ndarray import NDArray
from .base import Arrays, BaseRNNCell, RNNParams
from .gated import GRUCell, LSTMCell, RNNCell
from .wrappers import BidirectionalCell, DropoutCell, SequentialRNNCell

if TYPE_CHECKING:
    from ..symbol import Symbol


class FusedRNNCell(BaseRNNCell):
    """Several layers in one operator, which is faster than a stack but can only be unrolled.

    Args:
        num_hidden: The size of the states.
        num_layers: The number of layers.
        mode: "lstm", "gru", "rnn_tanh" or "rnn_relu".
        bidirectional: Also run backwards, and join both outputs.
        dropout: The share of elements to zero between layers in training.
        get_next_state: Have ``unroll`` return the last states, and not an empty list.
        forget_bias: The first bias of an LSTM's forget gate.
    """

    def __init__(
        self,
        num_hidden: int,
        num_layers: int = 1,
        mode: str = "lstm",
        bidirectional: bool = False,
        dropout: float = 0.0,
        get_next_state: bool = False,
        forget_bias: float = 1.0,
        prefix: str | None = None,
        params: RNNParams | None = None,
    ) -> None:
        if mode not in GATES:
            raise ValueError(f"mode must be one of {list(GATES)}, not {mode!r}")
        super().__init__(f"{mode}_" if prefix is None else prefix, params)
        self._num_hidden, self._num_layers, self._mode = num_hidden, num_layers, mode
        self._bidirectional, self._directions = bidirectional, "lr" if bidirectional else "l"
        self._dropout, self._get_next_state = dropout, get_next_state
        self._gate_names = GATES[mode]
        fill = initializer.FusedRNN(None, num_hidden, num_layers, mode, bidirectional, forget_bias)
        self._parameter = self.params.get("parameters", init=fill)

    @property
    def state_info(self) -> list[dict[str, Any]]:
        shape = len(self._directions) * self._num_layers, 0, self._num_hidden
        return [{"shape": shape, "__layout__": "LNC"} for _ in range(1 + (self._mode == "lstm"))]

    def _parts(self, input_size: int) -> Iterator[tuple[str, tuple[int, ...]]]:
        """The name and shape of each gate's matrix and bias, in the order of the vector."""
        hidden, layers = self._num_hidden, range(self._num_layers)
        for kind, layer, side, source, gate in itertools.product(
            ("weight", "bias"), layers, self._directions, ("i2h", "h2h"), self._gate_names
        ):
            inward = len(self._directions) * hidden if layer else input_size
            matrix = hidden, inward if source == "i2h" else hidden
            name = f"{self._prefix}{side}{layer}_{source}{gate}_{kind}"
            yield name, matrix if kind == "weight" else (hidden,)

    def unpack_weights(self, args: Arrays) -> dict[str, NDArray]:
        arrays = dict(args)
        vector = arrays.pop(self._parameter.name)
        fixed, with_one = (sum(math.prod(shape) for _, shape in self._parts(n)) for n in (0, 1))
        input_size, excess = divmod(vector.size - fixed, with_one - fixed)
        if excess or input_size < 1:
            raise AssertionError(f"{vector.size} numbers do not fit {self._parameter.name!r}")
        start = 0
        for name, shape in self._parts(input_size):
            arrays[name] = vector[start : start + math.prod(shape)].reshape(shape).copy()
            start += math.prod(shape)
        return arrays

    def pack_weights(self, args: Arrays) -> dict[str, NDArray]:
        arrays = dict(args)
        parts = [arrays.pop(name).reshape(-1) for name, _ in self._parts(0)]
        return arrays | {self._parameter.name: nd.concat(*parts, dim=0)}

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Symbol] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Any, Any]:
        self.reset()
        states = self.begin_state() if begin_state is None else begin_state
        results = symbol.RNN(
            _format_sequence(length, inputs, "TNC", True, layout)[0],
            self._parameter,
            states[0],
            states[1] if len(states) > 1 else None,
            mode=self._mode,
            state_size=self._num_hidden,
            num_layers=self._num_layers,
            bidirectional=self._bidirectional,
            p=self._dropout,
            state_outputs=self._get_next_state,
            name=f"{self._prefix}rnn",
        )
        outputs, *last_states = results
        return _format_sequence(length, outputs, layout, merge_outputs, "TNC")[0], last_states

    def unfuse(self) -> SequentialRNNCell:
        """Return a stack of the same form that can take single steps.

        Its weights are ``stack.pack_weights(self.unpack_weights(arrays))``.
        """

        def cell(prefix: str) -> BaseRNNCell:
            if self._mode.startswith("rnn_"):
                return RNNCell(self._num_hidden, self._mode.removeprefix("rnn_"), prefix)
            return (LSTMCell if self._mode == "lstm" else GRUCell)(self._num_hidden, prefix)

        stack = SequentialRNNCell()
        for layer in range(self._num_layers):
            if layer and self._dropout:
                stack.add(DropoutCell(self._dropout, f"{self._prefix}_dropout{layer - 1}_"))
            own = cell(f"{self._prefix}l{layer}_")
            if self._bidirectional:
                back = cell(f"{self._prefix}r{layer}_")
                own = BidirectionalCell(own, back, output_prefix=f"{self._prefix}bi_l{layer}_")
            stack.add(own)
        return stack
