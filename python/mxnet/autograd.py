"""Record computations on arrays, and differentiate them.

Args:
    train_mode: Whether Dropout, BatchNorm and their like behave as in training.
    heads: The results to differentiate: an array, or a list.
    head_grads: Their own gradients. By default ones.
    variables: An array, or a list of them.
    retain_graph: Keep the recorded graph for another call.
"""

from collections.abc import Sequence
from typing import Any

from . import _core
from ._docstrings import explain_functions
from ._kept import keep_attributes
from ._tracing import refuse
from .base import _as_list
from .ndarray import NDArray

Arrays = NDArray | Sequence[NDArray]
Seeds = NDArray | Sequence[NDArray | None] | None


def is_recording() -> bool:
    """Return whether this thread's operations are being recorded."""
    return _core.is_recording()


def is_training() -> bool:
    """Return whether Dropout, BatchNorm and their like behave as in training."""
    return _core.is_training()


def set_recording(is_recording: bool) -> bool:
    """Turn recording on or off, and return the previous setting.

    Args:
        is_recording: The new setting.
    """
    refuse("it turns recording on or off")
    return _core.set_recording(bool(is_recording))


def set_training(train_mode: bool) -> bool:
    """Choose between training and prediction, and return the previous setting."""
    refuse("it switches between training and prediction")
    return _core.set_training(bool(train_mode))


class _RecordingStateScope:
    """Sets either switch for the length of a ``with`` block. None leaves it as it is."""

    def __init__(self, is_record: bool | None, train_mode: bool | None) -> None:
        self._wanted = (is_record, train_mode)
        self._outer: list[tuple[bool | None, bool | None]] = []

    @staticmethod
    def _apply(recording: bool | None, training: bool | None) -> tuple[bool | None, bool | None]:
        return (
            None if recording is None else set_recording(recording),
            None if training is None else set_training(training),
        )

    def __enter__(self) -> None:
        self._outer.append(self._apply(*self._wanted))

    def __exit__(self, *exception: Any) -> None:
        self._apply(*self._outer.pop())


def record(train_mode: bool = True) -> _RecordingStateScope:
    """Return a ``with`` block whose operations can be differentiated.

    Example:
        >>> x = mx.nd.array([3])
        >>> x.attach_grad()
        >>> with mx.autograd.record():
        ...     y = x * x
        >>> y.backward()
        >>> x.grad.asnumpy()
        array([6.], dtype=float32)
    """
    return _RecordingStateScope(True, train_mode)


def pause(train_mode: bool = False) -> _RecordingStateScope:
    """Return a ``with`` block in which nothing is recorded."""
    return _RecordingStateScope(False, train_mode)


def train_mode() -> _RecordingStateScope:
    """Return a ``with`` block for training behaviour, which leaves recording as it is."""
    return _RecordingStateScope(None, True)


def predict_mode() -> _RecordingStateScope:
    """Return a ``with`` block for prediction behaviour, which leaves recording as it is."""
    return _RecordingStateScope(None, False)


def mark_variables(
    variables: Arrays, gradients: Arrays, grad_reqs: str | Sequence[str] = "write"
) -> None:
    """Have ``backward`` put the gradient of each variable in the given buffer.

    Args:
        gradients: A buffer for each.
        grad_reqs: "write", "add" or "null", or a list with one for each.
    """
    arrays = _as_list(variables)
    requests = [grad_reqs] * len(arrays) if isinstance(grad_reqs, str) else grad_reqs
    for variable, buffer, request in zip(arrays, _as_list(gradients), requests, strict=True):
        _core.mark_variable(variable, buffer, request)


def _styled_like(models: Sequence[Any], arrays: list[NDArray]) -> list[NDArray]:
    return list(map(_core.as_numpy, arrays)) if any(map(_core.is_numpy_array, models)) else arrays


class Function:
    """A step with a gradient of its own making. Subclass it, and call an instance once."""

    saved_tensors: tuple[Any, ...] = ()
    _used = False

    def save_for_backward(self, *args: Any) -> None:
        """Keep arrays for ``backward``, which finds them in ``saved_tensors``.

        Args:
            *args: The arrays.
        """
        self.saved_tensors = args

    def forward(self, *inputs: NDArray) -> Any:
        """Return the output or a tuple of them. Nothing in here is recorded.

        Args:
            *inputs: The arrays that the instance was called with.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def backward(self, *output_grads: NDArray) -> Any:
        """Return a gradient for each input.

        Args:
            *output_grads: The gradient of each output.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a backward method")

    def __call__(self, *inputs: NDArray) -> Any:
        if self._used:
            raise AssertionError(f"each {type(self).__name__} can be called once. Make a new one.")
        self._used = True
        with _RecordingStateScope(False, None):
            returned = self.forward(*inputs)
        if not is_recording():
            return returned
        saved = [item for item in self.saved_tensors if isinstance(item, NDArray)]
        restore = keep_attributes(self, [*inputs, *_as_list(returned), *saved])

        def differentiate(seeds: list[NDArray]) -> Any:
            restore()
            return _as_list(self.backward(*_styled_like(inputs, seeds)))

        outputs = _core.record_rule(type(self).__name__, inputs, _as_list(returned), differentiate)
        outputs = _styled_like(inputs, outputs)
        return outputs[0] if isinstance(returned, NDArray) else type(returned)(outputs)


def _seeds(head_grads: Seeds) -> Any:
    return [] if head_grads is None else _as_list(head_grads)


def backward(
    heads: Arrays, head_grads: Seeds = None, retain_graph: bool = False, train_mode: bool = True
) -> None:
    """Fill the gradient buffers of the variables that ``heads`` depend on.

    Args:
        train_mode: What Python operators are told. Others differentiate what they computed.
    """
    _core.backward(_as_list(heads), _seeds(head_grads), bool(retain_graph), bool(train_mode))


def grad(
    heads: Arrays,
    variables: Arrays,
    head_grads: Seeds = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list[NDArray]:
    """Return the gradients of ``heads`` for ``variables``, leaving their buffers alone.

    Args:
        retain_graph: Keep the recorded graph for another call. By default ``create_graph``.
        create_graph: Record the results, so that they can be differentiated in turn.
    """
    retain = create_graph if retain_graph is None else retain_graph
    arrays = _as_list(heads), _seeds(head_grads), _as_list(variables)
    with _RecordingStateScope(None, train_mode):
        return _styled_like(arrays[2], _core.gradients(*arrays, bool(retain), bool(create_graph)))


def get_symbol(x: NDArray) -> Any:
    """Return the recorded computation of an array as a Symbol, with variables var0, var1, ...

    Args:
        x: An array that was computed while recording.
    """
    from .symbol import Symbol  # its executors need this module

    return Symbol(_core.recorded_symbol(x))


explain_functions(globals())
