"""Recurrent layers that take a whole sequence, through the fused ``RNN`` operator."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ... import ndarray as nd
from ... import symbol
from ..._docstrings import shares_arguments
from ..._recurrence import GATES, is_tensor
from ..._typing import DType
from ...initializer import InitializerLike
from ...ndarray import NDArray
from ..block import HybridBlock
from ..nn.basic_layers import declare
from ..parameter import Parameter
from . import rnn_cell
from .base import RecurrentCell, batch_size_for, first_state

if TYPE_CHECKING:
    from ..._typing import Tensor

__all__ = ["GRU", "LSTM", "RNN"]


class _RNNLayer(HybridBlock):
    """Parameters are named by direction (l or r) and layer, as in ``l0_i2h_weight``.

    Args:
        hidden_size: The size of the states.
        num_layers: The number of layers on top of one another.
        layout: "TNC" or "NTC", for time, batch and features.
        dropout: The share of elements to zero between layers in training.
        bidirectional: Also run backwards, and join both outputs.
        input_size: The number of input features. With 0, the first input decides.
        i2h_weight_initializer: For the weights on the input.
        h2h_weight_initializer: For the weights on the last output.
        i2h_bias_initializer, h2h_bias_initializer: For their biases.
        dtype: The type of the parameters and states.
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int,
        layout: str,
        dropout: float,
        bidirectional: bool,
        input_size: int,
        i2h_weight_initializer: InitializerLike | None,
        h2h_weight_initializer: InitializerLike | None,
        i2h_bias_initializer: InitializerLike,
        h2h_bias_initializer: InitializerLike,
        mode: str,
        projection_size: int | None = None,
        h2r_weight_initializer: InitializerLike | None = None,
        lstm_state_clip_min: float | None = None,
        lstm_state_clip_max: float | None = None,
        lstm_state_clip_nan: bool = False,
        dtype: DType = "float32",
        use_sequence_length: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if layout not in ("TNC", "NTC"):
            raise AssertionError(f"layout must be 'TNC' or 'NTC', not {layout!r}")
        self._mode, self._layout, self._dtype, self._dropout = mode, layout, dtype, dropout
        self._input_size, self._hidden_size = input_size, hidden_size
        self._projection_size, self._gates = projection_size or None, len(GATES[mode])
        self._num_layers, self._dir = num_layers, 2 if bidirectional else 1
        self._use_sequence_length, self.skip_states = use_sequence_length, False
        self._clipping = {
            "lstm_state_clip_min": lstm_state_clip_min,
            "lstm_state_clip_max": lstm_state_clip_max,
            "lstm_state_clip_nan": bool(lstm_state_clip_nan),
        }
        units, output_size = self._gates * hidden_size, projection_size or hidden_size
        for layer, side in self._cells():
            inward = output_size * self._dir if layer else input_size
            parts = {
                "i2h_weight": ((units, inward), i2h_weight_initializer),
                "h2h_weight": ((units, output_size), h2h_weight_initializer),
                "i2h_bias": ((units,), i2h_bias_initializer),
                "h2h_bias": ((units,), h2h_bias_initializer),
            }
            if projection_size:
                parts["h2r_weight"] = (projection_size, hidden_size), h2r_weight_initializer
            for part, (shape, init) in parts.items():
                name = f"{side}{layer}_{part}"
                setattr(self, name, declare(self, name, shape, init, dtype=dtype))

    def _complete_inherited_state(self) -> None:
        super()._complete_inherited_state()
        own = vars(self)
        if own.pop("_unfused", None) is not None:  # until 1.2 a stack of cells held the parameters
            self._children = {}
            self._reg_params = {
                n.removeprefix(self.params.prefix): p for n, p in self.params.items()
            }
            own |= self._reg_params
        later = {"_dtype": "float32", "_projection_size": None, "_use_sequence_length": False}
        own |= later | {"skip_states": False} | own
        self._clipping = {
            "lstm_state_clip_min": own.get("_lstm_state_clip_min"),
            "lstm_state_clip_max": own.get("_lstm_state_clip_max"),
            "lstm_state_clip_nan": bool(own.get("_lstm_state_clip_nan")),
        }

    def _cells(self) -> list[tuple[int, str]]:
        return list(itertools.product(range(self._num_layers), "lr"[: self._dir]))

    def __repr__(self) -> str:
        inward = self._reg_params["l0_i2h_weight"].shape[1] or None
        parts = {
            f"{inward} -> {self._hidden_size}, {self._layout}": True,
            f"num_layers={self._num_layers}": self._num_layers != 1,
            f"dropout={self._dropout}": self._dropout,
            "bidirectional": self._dir == 2,
        }
        return f"{type(self).__name__}({', '.join(text for text in parts if parts[text])})"

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        # Files name the parameters as those of the stack of cells that an early version held.
        found = {}
        for name, parameter in self._reg_params.items():
            layer, _, part = name[1:].partition("_")
            cell = f"{layer}.{name[0]}_cell" if self._dir == 2 else layer
            found[f"{prefix and prefix + '.'}_unfused.{cell}.{part}"] = parameter
        return found

    def _convert_saved(self, arrays: dict[str, Any], path: str) -> None:
        if (flat := arrays.pop(f"{path}rnn_param", None)) is None:
            return
        paths = {p: name for name, p in self._collect_params_with_prefix(path[:-1]).items()}
        parts = [self._reg_params[name] for name in self._flat_order() if name in self._reg_params]
        first = [self._reg_params[f"{side}0_i2h_weight"] for side in "lr"[: self._dir]]
        rest = flat.size - sum(math.prod(p.shape) for p in parts if p not in first)
        input_size, surplus = divmod(rest, self._dir * first[0].shape[0])
        if surplus or input_size < 1:
            raise AssertionError(f"{path}rnn_param has {flat.size} values, which do not fit {self}")
        start, flat = 0, flat.as_nd_ndarray()
        for part in parts:
            shape = (part.shape[0], input_size) if part in first else part.shape
            arrays[paths[part]] = flat[start : (start := start + math.prod(shape))].reshape(shape)

    def _flat_order(self) -> list[str]:
        order = itertools.product(("weight", "bias"), self._cells(), ("i2h", "h2h", "h2r"))
        return [f"{side}{layer}_{source}_{kind}" for kind, (layer, side), source in order]

    @shares_arguments(RecurrentCell.state_info)
    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        """Return the ``shape``, ``__layout__`` and ``dtype`` of each state."""
        sizes = [self._projection_size or self._hidden_size]
        if self._mode == "lstm":
            sizes.append(self._hidden_size)
        shapes = ((self._num_layers * self._dir, batch_size, size) for size in sizes)
        return [{"shape": shape, "__layout__": "LNC", "dtype": self._dtype} for shape in shapes]

    @shares_arguments(RecurrentCell.begin_state)
    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = nd.zeros, **kwargs: Any
    ) -> list[Any]:
        """Return the list of first states."""
        infos = enumerate(self.state_info(batch_size_for(func, batch_size)))
        return [first_state(func, f"{self.prefix}h0_{i}", info | kwargs) for i, info in infos]

    def cast(self, dtype: DType) -> None:
        super().cast(dtype)
        self._dtype = dtype

    def _unfuse(self) -> rnn_cell.HybridSequentialRNNCell:
        """Return a stack of cells that has the same parameters, and can go step by step."""
        if self._projection_size or any(self._clipping.values()):
            raise AssertionError("there are no cells for a layer with projection or clipping")

        def cell(prefix: str) -> Any:
            if self._mode.startswith("rnn_"):
                return rnn_cell.RNNCell(self._hidden_size, self._mode[4:], prefix=prefix, **biases)
            kind = rnn_cell.LSTMCell if self._mode == "lstm" else rnn_cell.GRUCell
            return kind(self._hidden_size, prefix=prefix, **biases)

        biases: dict[str, Any] = {"i2h_bias_initializer": None, "h2h_bias_initializer": None}
        stack = rnn_cell.HybridSequentialRNNCell(prefix=self.prefix, params=self.params)
        with stack.name_scope():
            for layer in range(self._num_layers):
                if layer and self._dropout:
                    stack.add(rnn_cell.DropoutCell(self._dropout))
                sides = [cell(f"{side}{layer}_") for side in "lr"[: self._dir]]
                stack.add(rnn_cell.BidirectionalCell(*sides) if self._dir == 2 else sides[0])
        return stack

    def __call__(
        self, inputs: Any, states: Any = None, sequence_length: Tensor | None = None
    ) -> Any:
        """Return the outputs and the last states or, if no states were given, only the outputs."""
        if (sequence_length is not None) != bool(self._use_sequence_length):
            raise ValueError("sequence_length is given if, and only if, use_sequence_length is set")
        if self.skip_states != (states is None):
            self.skip_states = states is None
            self._clear_cached_op()
        if states is None and not isinstance(inputs, symbol.Symbol):
            batch_size = inputs.shape[self._layout.find("N")]
            states = self.begin_state(batch_size, ctx=inputs.context, dtype=inputs.dtype)
        elif states is None:
            states = self.begin_state(0, symbol.zeros)
        lengths = [] if sequence_length is None else [sequence_length]
        return super().__call__(inputs, [states] if is_tensor(states) else states, *lengths)

    def _check_states(self, inputs: NDArray, states: Any) -> None:
        wanted = [info["shape"] for info in self.state_info(inputs.shape[self._layout.find("N")])]
        if (given := [state.shape for state in states]) != wanted:
            raise ValueError(f"{self.name!r} needs states of shapes {wanted}, but got {given}")

    def hybrid_forward(
        self, F: Any, inputs: Any, states: Any, sequence_length: Tensor | None = None, **kwargs: Any
    ) -> Any:
        if F is nd:
            self._check_states(inputs, states)
        outputs, states = self._forward_kernel(F, inputs, states, sequence_length, **kwargs)
        return outputs if self.skip_states else (outputs, states)

    def _forward_kernel(
        self, F: Any, inputs: Any, states: Any, sequence_length: Any, **kwargs: Any
    ) -> tuple[Any, list[Any]]:
        def time_first(x: Any) -> Any:
            return x if self._layout == "TNC" else F.swapaxes(x, 0, 1)

        flat = [F.reshape(kwargs[name], (-1,)) for name in self._flat_order() if name in kwargs]
        options = dict(zip(("state", "state_cell"), states, strict=False)) | self._clipping
        if sequence_length is not None:
            options |= {"use_sequence_length": True, "sequence_length": sequence_length}
        results = F.RNN(
            time_first(inputs),
            F._internal._rnn_param_concat(*flat, dim=0),
            mode=self._mode,
            state_size=self._hidden_size,
            projection_size=self._projection_size,
            num_layers=self._num_layers,
            bidirectional=self._dir == 2,
            p=self._dropout,
            state_outputs=True,
            **options,
        )
        return time_first(results[0]), [results[i + 1] for i in range(len(states))]


class RNN(_RNNLayer):
    """Layers of RNNCell, which take a whole sequence. It is called as LSTM is, with one state.

    Args:
        activation: "relu" or "tanh".
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        activation: str = "relu",
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        i2h_weight_initializer: InitializerLike | None = None,
        h2h_weight_initializer: InitializerLike | None = None,
        i2h_bias_initializer: InitializerLike = "zeros",
        h2h_bias_initializer: InitializerLike = "zeros",
        input_size: int = 0,
        dtype: DType = "float32",
        **kwargs: Any,
    ) -> None:
        if activation not in ("relu", "tanh"):
            raise ValueError(f"the activation of RNN is 'relu' or 'tanh', not {activation!r}")
        form = hidden_size, num_layers, layout, dropout, bidirectional, input_size
        weights = i2h_weight_initializer, h2h_weight_initializer
        biases = i2h_bias_initializer, h2h_bias_initializer
        super().__init__(*form, *weights, *biases, f"rnn_{activation}", dtype=dtype, **kwargs)


class LSTM(_RNNLayer):
    """Layers of LSTMCell, which take a whole sequence.

    ``layer(inputs)`` returns the outputs, and ``layer(inputs, states)`` the outputs and the last
    states. With ``use_sequence_length=True``, a third argument gives each sample's length.

    Args:
        projection_size: Narrows each output to this size, by one more product.
        h2r_weight_initializer: For the weight of that product.
        state_clip_min, state_clip_max: Limits on the memory.
        state_clip_nan: Clip NaN in the memory too.

    Shapes:
        (time, batch, input_size) to (time, batch, directions * hidden_size). The two states, the
        last output and the memory, are (num_layers * directions, batch, hidden_size).

    Example:
        >>> layer = mx.gluon.rnn.LSTM(16, num_layers=2, bidirectional=True)
        >>> layer.initialize()
        >>> outputs, states = layer(mx.nd.ones((7, 4, 10)), layer.begin_state(batch_size=4))
        >>> outputs.shape, states[0].shape
        ((7, 4, 32), (4, 4, 16))
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: InitializerLike | None = None,
        h2h_weight_initializer: InitializerLike | None = None,
        i2h_bias_initializer: InitializerLike = "zeros",
        h2h_bias_initializer: InitializerLike = "zeros",
        projection_size: int | None = None,
        h2r_weight_initializer: InitializerLike | None = None,
        state_clip_min: float | None = None,
        state_clip_max: float | None = None,
        state_clip_nan: bool = False,
        dtype: DType = "float32",
        **kwargs: Any,
    ) -> None:
        form = hidden_size, num_layers, layout, dropout, bidirectional, input_size
        weights = i2h_weight_initializer, h2h_weight_initializer
        biases = i2h_bias_initializer, h2h_bias_initializer
        kwargs |= {
            "projection_size": projection_size,
            "h2r_weight_initializer": h2r_weight_initializer,
        }
        kwargs |= {"lstm_state_clip_min": state_clip_min, "lstm_state_clip_max": state_clip_max}
        kwargs |= {"lstm_state_clip_nan": state_clip_nan}
        super().__init__(*form, *weights, *biases, "lstm", dtype=dtype, **kwargs)


class GRU(_RNNLayer):
    """Layers of GRUCell, which take a whole sequence. It is called as LSTM is, with one state."""

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: InitializerLike | None = None,
        h2h_weight_initializer: InitializerLike | None = None,
        i2h_bias_initializer: InitializerLike = "zeros",
        h2h_bias_initializer: InitializerLike = "zeros",
        dtype: DType = "float32",
        **kwargs: Any,
    ) -> None:
        form = hidden_size, num_layers, layout, dropout, bidirectional, input_size
        weights = i2h_weight_initializer, h2h_weight_initializer
        biases = i2h_bias_initializer, h2h_bias_initializer
        super().__init__(*form, *weights, *biases, "gru", dtype=dtype, **kwargs)
