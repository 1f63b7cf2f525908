"""ONNX's Fourier transforms. The last axis holds a real number, or a complex one's parts."""

from .... import symbol as sym
from .. import arrays
from ..arrays import arange, concat, narrow, reshape
from ..elementwise import apply, cast, widened
from ..node import Node, Rule
from ..sizes import Size, product
from ..tensor import Tensor


def _conjugate(x: Tensor) -> Tensor:
    return (
        x
        if x.size(-1) == 1
        else concat([narrow(x, -1, 0, 1), apply("negative", narrow(x, -1, 1, 1))], -1)
    )


def _spectrum(x: Tensor) -> Tensor:
    """Along the last axis but one."""
    *lines, length, _ = x.shape

    def of_part(index: int) -> Tensor:
        rows = reshape(widened(narrow(x, -1, index, 1)), [product(lines), length])
        pairs = Tensor(sym.contrib.fft(rows.symbol), rows.dtype, [rows.shape[0], 2 * length])
        return reshape(pairs, [*lines, length, 2])

    # Multiplying by i exchanges the parts of the conjugate.
    y = of_part(0) if x.size(-1) == 1 else of_part(0) + arrays.flip(_conjugate(of_part(1)), -1)
    return cast(y, x.dtype)


def _one_side(node: Node, y: Tensor, length: Size) -> Tensor:
    return narrow(y, -2, 0, length // 2 + 1) if node.get("onesided") else y


def _transform(node: Node, x: Tensor, length_input: Tensor | None = None, *_: Tensor) -> Tensor:
    axis = x.axis(node.setting("axis", 2, -2))
    y = arrays.move_axis(x, axis, -2)
    (length,) = length_input.sizes() if length_input else y.shape[-2:-1]
    y = arrays.pad(y, [], [length - y.shape[-2], 0])
    if node.get("inverse"):
        node.require("onesided", 0)
        return arrays.move_axis(_conjugate(_spectrum(_conjugate(y))) / length, -2, axis)
    return arrays.move_axis(_one_side(node, _spectrum(y), length), -2, axis)


def _short_time(node: Node, x: Tensor, step_input: Tensor, *_: Tensor | None) -> Tensor:
    window, length_input = node.input(2), node.input(3)
    (step,) = step_input.sizes()
    (length,) = length_input.sizes() if length_input else window.shape if window else x.shape[1:2]
    starts = arange((x.shape[1] - length) // step + 1) * step
    frames = arrays.take(
        x if x.rank == 3 else arrays.unsqueeze(x, 2),
        arrays.unsqueeze(starts, 1) + arange(length),
        1,
    )
    return _one_side(
        node, _spectrum(frames * arrays.unsqueeze(window, 1) if window else frames), length
    )


RULES: dict[str, Rule] = {"DFT": _transform, "STFT": _short_time}
