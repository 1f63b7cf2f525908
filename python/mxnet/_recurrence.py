"""What the recurrent cells of ``mx.rnn`` and of Gluon share. ``F`` is ``mx.nd`` or ``mx.sym``."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from . import ndarray as nd
from . import symbol
from .base import _as_list
from .ndarray import NDArray
from .symbol import Symbol

# Takes a tensor and the keyword `name`.
Activate = Callable[..., Any]
Step = tuple[Any, list[Any]]

# The parts of a weight, in the order in which they are stacked, for each mode of the RNN operator.
GATES = {
    "rnn_relu": ("",),
    "rnn_tanh": ("",),
    "lstm": ("_i", "_f", "_c", "_o"),
    "gru": ("_r", "_z", "_o"),
}


def is_tensor(value: Any) -> bool:
    return isinstance(value, NDArray | Symbol)


def activate(F: Any, x: Any, activation: Any, **kwargs: Any) -> Any:
    """Apply a function, or the activation of that name."""
    if isinstance(activation, str):
        return F.Activation(x, act_type=activation, **kwargs)
    return activation(x, **kwargs)


def plain_step(i2h: Any, h2h: Any, squash: Activate, name: str) -> Step:
    output = squash(i2h + h2h, name=f"{name}out")
    return output, [output]


def lstm_step(
    F: Any,
    i2h: Any,
    h2h: Any,
    memory: Any,
    squash: Activate,
    gate: Activate,
    name: str,
    axis: int = 1,
    output_name: str = "out",
) -> Step:
    parts = F.split(i2h + h2h, num_outputs=4, axis=axis, name=f"{name}slice")
    admit, keep, emit = (gate(parts[i], name=name + "ifco"[i]) for i in (0, 1, 3))
    news = squash(parts[2], name=f"{name}c")
    memory = F.elemwise_add(keep * memory, admit * news, name=f"{name}state")
    output = F.elemwise_mul(
        emit, squash(memory, name=f"{name}activation0"), name=name + output_name
    )
    return output, [output, memory]


def gru_step(
    F: Any, i2h: Any, h2h: Any, previous: Any, squash: Activate, name: str, axis: int = 1
) -> Step:
    outer = F.split(i2h, num_outputs=3, axis=axis, name=f"{name}i2h_slice")
    inner = F.split(h2h, num_outputs=3, axis=axis, name=f"{name}h2h_slice")
    recall, keep = (F.sigmoid(outer[i] + inner[i], name=f"{name}{'rz'[i]}_act") for i in (0, 1))
    news = squash(outer[2] + recall * inner[2], name=f"{name}h_act")
    output = F.elemwise_add((1 - keep) * news, keep * previous, name=f"{name}out")
    return output, [output]


def zoneout(F: Any, new: Any, old: Any, rate: float) -> Any:
    """In training, a share ``rate`` of the elements keep their old values, by default zeros."""
    if not rate:
        return new
    changed = F.Dropout(F.ones_like(new), p=rate)
    return F.where(changed, new, F.zeros_like(new) if old is None else old)


def same_padding(kernel: Sequence[int], dilation: Sequence[int]) -> tuple[int, ...]:
    """The padding with which a state keeps its size."""
    if any(size % 2 == 0 for size in kernel):
        raise AssertionError(f"h2h_kernel must have odd sizes, not {kernel}")
    return tuple(gap * (size // 2) for size, gap in zip(kernel, dilation, strict=True))


def share_out(states: Sequence[Any], counts: Sequence[int]) -> Iterator[list[Any]]:
    """Cut the states of a stack into those of its cells."""
    if len(states) != sum(counts):
        raise ValueError(f"the cells have {sum(counts)} states, but got {len(states)}")
    remaining = iter(states)
    return ([next(remaining) for _ in range(count)] for count in counts)


def _format_sequence(
    length: int | None, inputs: Any, layout: str, merge: bool | None, in_layout: str | None = None
) -> tuple[Any, int, Any, int]:
    """Return the sequence, its time axis, ``F`` and the batch size, which for symbols is 0.

    ``merge`` asks for one tensor or for a list of steps. With None, the form stays as it is.
    """
    if "T" not in layout or "N" not in layout:
        raise ValueError(f"a layout such as 'NTC' names the axes T and N, unlike {layout!r}")
    if inputs is None:
        raise AssertionError("unroll needs its inputs")
    axis, given = layout.find("T"), in_layout or layout
    whole = is_tensor(inputs)
    first = inputs if whole else inputs[0]
    F: Any = symbol if isinstance(first, Symbol) else nd
    batch_axis = (given if whole else given.replace("T", "")).find("N")
    batch_size = first.shape[batch_axis] if F is nd else 0
    steps = len(inputs) if not whole else inputs.shape[given.find("T")] if F is nd else length
    if length not in (None, steps) and (merge is False or not whole):
        raise AssertionError(f"the length is {length}, but the sequence has {steps} steps")
    if not whole:
        inputs = F.stack(*inputs, axis=axis) if merge else inputs
    elif merge is False:
        parts = F.split(inputs, num_outputs=steps, axis=given.find("T"), squeeze_axis=True)
        inputs = list(parts if F is symbol else _as_list(parts))
    elif given.find("T") != axis:
        inputs = F.swapaxes(inputs, axis, given.find("T"))
    return inputs, axis, F, batch_size
