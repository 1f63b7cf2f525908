"""ONNX's convolutions and pooling."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from .... import symbol as sym
from ..._support import Unsupported
from .. import arrays
from ..elementwise import apply, cast, equal, where, widened
from ..node import Node, Rule
from ..sizes import Size, at_least, at_most, ceil_div, is_fixed, product, sized
from ..tensor import INT64, Tensor
from .indexing import put


class _Window:
    """Each member has an entry for each spatial axis."""

    def __init__(self, node: Node, x: Tensor, kernel: Sequence[int]) -> None:
        rank = len(kernel)
        self.image, self.kernel = x.shape[2:], tuple(kernel)
        self.stride = tuple(node.get("strides") or [1] * rank)
        self.dilate = tuple(node.get("dilations") or [1] * rank)
        self.extent = [(size - 1) * gap + 1 for size, gap in zip(kernel, self.dilate, strict=True)]
        self.mode = node.require("auto_pad", "NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER")
        pads = node.get("pads") or [0] * rank
        # MXNet's first exporters wrote one margin for both sides.
        self.before: list[Size] = pads[:rank]
        self.after: list[Size] = pads[-rank:]
        if self.mode.startswith("SAME"):
            last_steps = [
                1 if step == 1 else (size - 1) % step + 1 for size, step in self._with(self.stride)
            ]
            self.share([at_least(a - b, 0) for a, b in zip(self.extent, last_steps, strict=True)])

    def _with(self, *columns: Sequence[Size]) -> Any:
        return zip(self.image, *columns, strict=True)

    def share(self, totals: list[Size]) -> None:
        """Spread margins over both sides."""
        halves = [total // 2 for total in totals], [total - total // 2 for total in totals]
        self.before, self.after = halves if self.mode == "SAME_UPPER" else halves[::-1]

    def is_symmetric(self) -> bool:
        return is_fixed(*self.before) and self.before == self.after and min(self.before) >= 0

    def counts(self, rounds_up: bool = False) -> list[Size]:
        counts = []
        for size, extent, step, before, after in self._with(
            self.extent, self.stride, self.before, self.after
        ):
            room = size + before + after - extent
            # A last window must not start past the image.
            reaching = at_most(ceil_div(room, step) + 1, ceil_div(size + before, step))
            counts.append(reaching if rounds_up else room // step + 1)
        return counts

    def spanned(self) -> list[Size]:
        """The sizes from which there would be as many windows as the image has pixels."""
        return [
            (size - 1) * step + extent
            for size, step, extent in self._with(self.stride, self.extent)
        ]

    def settings(self) -> dict[str, Any]:
        return {"kernel": self.kernel, "stride": self.stride, "dilate": self.dilate}

    def pool(self, kind: str, x: Tensor, before: Sequence[Size], counts: list[Size]) -> Tensor:
        y = sized("pool", [x.symbol], [*before, *counts], pool_type=kind, **self.settings())
        return Tensor(y, x.dtype, [*x.shape[:2], *counts])


def _filters(node: Node, x: Tensor, weight: Tensor) -> _Window:
    node.ignore("kernel_shape")
    return _Window(node, x, [weight.size(axis) for axis in range(2, weight.rank)])


def _weights(node: Node, weight: Tensor, bias: Tensor | None) -> dict[str, Any]:
    given = {"weight": weight.weight.symbol, "bias": bias and bias.weight.symbol}
    return {**given, "no_bias": not bias, "num_group": node.get("group")}


def _convolution(node: Node, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    window = _filters(node, x, weight)
    settings = window.settings() | _weights(node, weight, bias)
    settings["num_filter"] = weight.size(0)
    if window.is_symmetric():
        y = sym.Convolution(x.symbol, pad=tuple(window.before), **settings)
    else:
        y = sym.Convolution(arrays.pad(x, window.before, window.after).symbol, **settings)
    return Tensor(y, x.dtype, [x.shape[0], weight.shape[0], *window.counts()])


def _transposed_convolution(node: Node, x: Tensor, weight: Tensor, bias: Any = None) -> Tensor:
    window, filters = _filters(node, x, weight), weight.size(1) * node.get("group")
    extra = node.get("output_padding") or [0] * len(window.kernel)
    whole = [size + more for size, more in zip(window.spanned(), extra, strict=True)]
    target = node.get("output_shape", [])[-len(whole) :]
    if not target and window.mode.startswith("SAME"):
        target = [size * step for size, step in zip(window.image, window.stride, strict=True)]
    if target:
        window.share([at_least(a - b, 0) for a, b in zip(whole, target, strict=True)])
    target = target or [
        a - b - c for a, b, c in zip(whole, window.before, window.after, strict=True)
    ]
    settings = window.settings() | {"num_filter": filters}
    is_plain = "output_shape" not in node.attributes and not window.mode.startswith("SAME")
    if is_plain and window.is_symmetric() and all(map(int.__lt__, extra, window.stride)):
        settings |= {"pad": tuple(window.before), "adj": tuple(extra)}
        y = sym.Deconvolution(x.symbol, **settings, **_weights(node, weight, bias))
        return Tensor(y, x.dtype, [x.shape[0], filters, *target])
    y = sym.Deconvolution(x.symbol, **settings, **_weights(node, weight, None))
    after = [a + b - c for a, b, c in zip(target, window.before, window.spanned(), strict=True)]
    uncut = Tensor(y, x.dtype, [x.shape[0], filters, *window.spanned()])
    result = arrays.pad(uncut, [-margin for margin in window.before], after)
    return result + arrays.along(bias.weight, 1, x.rank) if bias else result


def _places_of_maxima(node: Node, window: _Window, x: Tensor, maxima: Tensor) -> Tensor:
    """Those of the first in each window, in the flattened array."""
    order = [0, 1, *range(2, x.rank)[:: -1 if node.get("storage_order") else 1]]
    numbered = arrays.reshape(arrays.arange(product(x.shape)), [x.shape[axis] for axis in order])
    after = [margin + step for margin, step in zip(window.after, window.stride, strict=True)]
    values = arrays.pad(widened(x), window.before, after, -math.inf)
    places = arrays.pad(arrays.transpose(numbered, order), window.before, after, -1)
    found = arrays.full([], -1, INT64)
    for offsets in reversed([*itertools.product(*map(range, window.kernel))]):
        starts = (offset * gap for offset, gap in zip(offsets, window.dilate, strict=True))
        cuts = dict(enumerate(zip(starts, window.stride, maxima.shape[2:], strict=True), 2))
        here = arrays.region(places, cuts)
        found = where(
            equal(arrays.region(values, cuts), widened(maxima)) & (here >= 0), here, found
        )
    return found


def _pool(node: Node, x: Tensor) -> Any:
    node.ignore("storage_order")
    window, counts_margins = (
        _Window(node, x, node.get("kernel_shape")),
        node.get("count_include_pad"),
    )
    rounds_up = node.get("ceil_mode") and window.mode in ("NOTSET", "")
    counts, is_max = window.counts(rounds_up), node.operator == "MaxPool"
    if node.operator == "LpPool":
        powers = apply("power", apply("abs", widened(x)), node.get("p"))
        total = window.pool("sum", powers, window.before, counts)
        return cast(apply("power", total, 1 / node.get("p")), x.dtype)
    if rounds_up and counts_margins and set(window.dilate) != {1}:
        raise Unsupported("runtimes disagree on ceil_mode with count_include_pad and dilations")
    # MXNet keeps a last window that starts past the image.
    may_differ = rounds_up and any(
        map(int.__gt__, map(int.__add__, window.after, window.stride), window.kernel)
    )
    if window.is_symmetric() and set(window.dilate) == {1} and not may_differ:
        symbol = sym.Pooling(
            x.symbol,
            kernel=window.kernel,
            stride=window.stride,
            pad=tuple(window.before),
            pool_type="max" if is_max else "avg",
            pooling_convention="full" if rounds_up else "valid",
            count_include_pad=bool(counts_margins),
        )
        y = Tensor(symbol, x.dtype, [*x.shape[:2], *counts])
    elif is_max:
        y = window.pool("max", x, window.before, counts)
    else:
        wide = widened(x)
        ones = arrays.full([1, 1, *window.image], 1, wide.dtype)
        counted = arrays.pad(ones, window.before, window.after, bool(counts_margins))
        divisor = window.pool("sum", counted, [0] * len(counts), counts)
        y = cast(window.pool("sum", wide, window.before, counts) / divisor, x.dtype)
    return [y, _places_of_maxima(node, window, x, y)] if node.wants(1) else y


def _global_pool(node: Node, x: Tensor) -> Tensor:
    axes = range(2, x.rank)
    if node.operator == "GlobalLpPool":
        total = arrays.reduce("sum", apply("power", apply("abs", widened(x)), node.get("p")), axes)
        return cast(apply("power", total, 1 / node.get("p")), x.dtype)
    is_max = node.operator == "GlobalMaxPool"
    if not 1 <= len(axes) <= 3:
        return arrays.reduce("max" if is_max else "mean", x, axes)
    y = sym.Pooling(
        x.symbol, (1,) * len(axes), pool_type="max" if is_max else "avg", global_pool=True
    )
    return Tensor(y, x.dtype, [*x.shape[:2], *[1] * len(axes)])


def _unpool(node: Node, x: Tensor, places: Tensor, shape: Tensor | None = None) -> Tensor:
    window = _Window(node, x, node.get("kernel_shape"))
    margins = zip(window.spanned(), window.before, window.after, strict=True)
    target = shape.sizes() if shape else [*x.shape[:2], *(a - b - c for a, b, c in margins)]
    zeros = arrays.full([product(target)], 0, x.dtype)
    return arrays.reshape(put(zeros, arrays.flat(places), arrays.flat(x)), target)


RULES: dict[str, Rule] = {
    "Conv": _convolution,
    "ConvTranspose": _transposed_convolution,
    "MaxUnpool": _unpool,
}
for _kind in ("Max", "Average", "Lp"):
    RULES |= {f"{_kind}Pool": _pool, f"Global{_kind}Pool": _global_pool}
