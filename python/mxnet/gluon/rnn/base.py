"""What a recurrent cell is, and how it runs along a sequence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ... import ndarray as nd
from ... import numpy
from ..._recurrence import _format_sequence, activate, is_tensor
from ..._tracing import state
from ...util import in_current_style, is_np_shape
from ..block import Block, HybridBlock
from ..parameter import ParameterDict

if TYPE_CHECKING:
    from ..._typing import Tensor


def _get_begin_state(cell: Any, F: Any, begin_state: Any, inputs: Any, batch_size: int) -> Any:
    if begin_state is not None:
        return begin_state
    if F is not nd:
        return cell.begin_state(func=F.zeros, batch_size=batch_size)
    first = inputs if is_tensor(inputs) else inputs[0]
    with first.context:
        states = cell.begin_state(func=F.zeros, batch_size=batch_size)
    return [state.astype(first.dtype, copy=False) for state in states]


def _mask_sequence_variable_length(
    F: Any, data: Any, length: int, valid_length: Any, time_axis: int, merge: bool | None
) -> Any:
    """Zero the steps beyond each sample's length, and return one tensor or else a list."""
    whole = data if is_tensor(data) else F.stack(*data, axis=time_axis)
    masked = F.SequenceMask(whole, valid_length, use_sequence_length=True, axis=time_axis)
    return _format_sequence(length, masked, "NT" if time_axis else "TN", bool(merge))[0]


def _reverse_sequences(sequences: Sequence[Any], unroll_step: int, valid_length: Any = None) -> Any:
    """Reverse a list of steps. What lies beyond a sample's length stays in its place."""
    if valid_length is None:
        return sequences[::-1]
    whole, _, F, _ = _format_sequence(unroll_step, sequences, "TN", True)
    backwards = F.SequenceReverse(whole, valid_length, use_sequence_length=True)
    return _format_sequence(unroll_step, backwards, "TN", False)[0]


def finish_outputs(
    outputs: Any, length: int, layout: str, merge_outputs: bool | None, valid_length: Tensor | None
) -> Any:
    """Give the outputs of ``unroll`` their form, with zeros beyond each sample's length."""
    if valid_length is not None:
        whole, axis, F, _ = _format_sequence(length, outputs, layout, True)
        outputs = _mask_sequence_variable_length(F, whole, length, valid_length, axis, True)
    return _format_sequence(length, outputs, layout, merge_outputs)[0]


def batch_size_for(func: Callable[..., Any], batch_size: int) -> int:
    """A symbol's 0 stands for an unknown size, which NumPy-shape mode writes as -1."""
    return -1 if batch_size == 0 and is_np_shape() and func is not nd.zeros else batch_size


def first_state(func: Callable[..., Any], name: str, options: dict[str, Any]) -> Any:
    if "device" in options:
        options["ctx"] = options.pop("device")
    if func is nd.zeros and state.trace is not None:
        func = numpy.zeros
    if getattr(func, "__module__", "").startswith("mxnet.numpy"):
        return func(**{key: value for key, value in options.items() if key != "__layout__"})
    made = func(name=name, **options)
    return in_current_style(made) if state.trace is None else made.as_np_ndarray()


class RecurrentCell(Block):
    """One step of a recurrent network.

    Called as ``output, states = cell(input, states)``, where ``input`` is (batch, features) and
    ``states`` is a list, at first from ``begin_state``.
    """

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._modified = False
        self.reset()

    def reset(self) -> None:
        """Forget the steps taken, before another sequence."""
        self._init_counter = self._counter = -1
        for child in self._children.values():
            if isinstance(child, RecurrentCell):
                child.reset()

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        """Return the ``shape`` and the ``__layout__`` of each state.

        Args:
            batch_size: The size of the batch in those shapes.
        """
        raise NotImplementedError(f"{type(self).__name__} must define state_info")

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = nd.zeros, **kwargs: Any
    ) -> list[Any]:
        """Return the list of first states.

        Args:
            batch_size: The number of samples.
            func: Makes each state from its shape: ``mx.nd.zeros``, or ``mx.sym.zeros`` in a graph.
            **kwargs: More keywords for ``func``, such as ``ctx`` and ``dtype``.
        """
        states = []
        for info in self.state_info(batch_size_for(func, batch_size)):
            self._init_counter += 1
            name = f"{self._prefix}begin_state_{self._init_counter}"
            states.append(first_state(func, name, (info or {}) | kwargs))
        return states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Tensor] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Tensor | None = None,
    ) -> tuple[Any, Any]:
        """Run along a sequence, and return the outputs and the last states.

        Args:
            length: The number of steps.
            inputs: One tensor in ``layout``, or a list with one for each step.
            begin_state: The first states. By default zeros.
            layout: "NTC" or "TNC", for batch, time and features.
            merge_outputs: True for one tensor, False for a list, and None for whichever is cheaper.
            valid_length: The length of each sample. Beyond it the outputs are zero, and the states
                do not change.
        """
        self.reset()
        steps, _, F, batch_size = _format_sequence(length, inputs, layout, False)
        states = _get_begin_state(self, F, begin_state, steps, batch_size)
        if valid_length is not None:  # NaN in the padding would reach the weights' gradients
            steps = _mask_sequence_variable_length(F, steps, length, valid_length, 0, False)
        outputs, history = [], []
        for step in steps:
            output, states = self(step, states)
            outputs.append(output)
            if valid_length is not None:
                history.append(states)
        if valid_length is not None:
            tracks = (F.stack(*track, axis=0) for track in zip(*history, strict=True))
            states = [F.SequenceLast(t, valid_length, use_sequence_length=True) for t in tracks]
        return finish_outputs(outputs, length, layout, merge_outputs, valid_length), states

    def _get_activation(self, F: Any, inputs: Any, activation: Any, **kwargs: Any) -> Any:
        if isinstance(activation, Block):
            return activation(inputs)
        return activate(F, inputs, activation, **kwargs)

    def forward(self, inputs: Any, states: Any) -> Any:
        """Take one step.

        Args:
            inputs: This step's input.
            states: The list of states.
        """
        self._counter += 1
        return super().forward(inputs, states)


class HybridRecurrentCell(RecurrentCell, HybridBlock):
    """A cell whose step is a ``hybrid_forward(F, inputs, states, **own_parameters)``."""
