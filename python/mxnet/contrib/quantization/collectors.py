"""What calibration keeps of the arrays that it sees, and the ranges that follow from that."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from ... import ndarray as nd
from ...context import cpu
from ...ndarray import NDArray

Ranges = dict[str, tuple[float, float]]
_BINS = 8001
_MOST_EXCESS = 4


def extremes(array: NDArray, name: str) -> tuple[float, float]:
    low, high = float(array.min().asscalar()), float(array.max().asscalar())
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ValueError(f"cannot calibrate: {name} holds NaN or an infinity")
    return low, high


class MinMaxCollector:
    """Keeps the extremes of each array in ``include_layer``."""

    def __init__(self, include_layer: Collection[str]) -> None:
        self.include_layer = include_layer
        self.min_max_dict: Ranges = {}

    def collect(self, name: bytes, handle: Any) -> None:
        """A callback for ``Executor.set_monitor_callback``."""
        key = name.decode()
        if key in self.include_layer and (array := NDArray(handle)).size:
            self._add(key, array)

    def _add(self, name: str, array: NDArray) -> None:
        low, high = extremes(array, repr(name))
        known = self.min_max_dict.get(name, (low, high))
        self.min_max_dict[name] = min(low, known[0]), max(high, known[1])


class Histogram:
    """An odd number of equal bins around zero. It grows to cover what it is given."""

    def __init__(self) -> None:
        self.counts = np.zeros(_BINS, np.int64)
        self.width = 0.0

    def cover(self, magnitude: float) -> None:
        self.width = self.width or magnitude / (_BINS / 2)
        if magnitude <= self.width * len(self.counts) / 2:
            return
        # An odd number of bins merges into each, so that zero stays in the middle of one.
        merged = int(magnitude / self.width / _BINS) | 1
        side = max(math.ceil(magnitude / self.width / merged), _BINS // 2)
        places = np.rint((np.arange(len(self.counts)) - len(self.counts) // 2) / float(merged))
        grown = np.bincount(places.astype(np.intp) + side, self.counts, 2 * side + 1)
        self.counts, self.width = grown.astype(np.int64), self.width * merged

    def add(self, array: NDArray) -> None:
        side = len(self.counts) // 2
        places = (array / (self.width or 1) + (side + 0.5)).clip(0, 2 * side).astype("int32")
        self.counts += np.bincount(places.asnumpy().ravel(), minlength=len(self.counts))

    def threshold(self, levels: int) -> float:
        edges = (np.arange(len(self.counts) + 1) - len(self.counts) / 2) * self.width
        # The zeros of a ReLU are kept exactly at any threshold, so their spike must not count.
        counts, middle = self.counts.copy(), len(self.counts) // 2
        counts[middle] = min(counts[middle], max(counts[middle - 1], counts[middle + 1], 1))
        found, _ = nd.contrib.calibrate_entropy(
            nd.array(counts, cpu()), nd.array(edges, cpu()), num_quantized_bins=levels
        )
        return self._without_costly_cuts(float(found.asscalar()), levels // 2, counts)

    def _without_costly_cuts(self, threshold: float, steps: int, counts: Any) -> float:
        """Divergence counts outliers, but not their size. Those of a transformer carry its signal.

        So the threshold of least squared error takes over, where this one's is far greater.
        """
        middle = len(counts) // 2
        folded = (counts[middle:] + counts[middle::-1]).astype(np.float64)
        sizes = np.arange(middle + 1) * self.width
        beyond = [np.cumsum((folded * sizes**power)[::-1])[::-1] for power in range(3)]
        errors = beyond[2] - 2 * sizes * beyond[1] + sizes**2 * beyond[0]
        errors += (beyond[0][0] - beyond[0]) * (sizes / steps) ** 2 / 12
        own = errors[min(np.searchsorted(sizes, threshold), middle)]
        best = float(sizes[errors.argmin()] + self.width)
        return max(threshold, best) if own > _MOST_EXCESS * errors.min() else threshold


class HistogramCollector(MinMaxCollector):
    """Also keeps a histogram of each."""

    def __init__(self, include_layer: Collection[str]) -> None:
        super().__init__(include_layer)
        self.hist_dict: dict[str, Histogram] = {}

    def _add(self, name: str, array: NDArray) -> None:
        super()._add(name, array)
        histogram = self.hist_dict.setdefault(name, Histogram())
        histogram.cover(max(map(abs, self.min_max_dict[name])))
        histogram.add(array)

    def ranges(self, quantized_dtype: str) -> Ranges:
        """Those at which quantizing changes each distribution least."""
        found = {}
        for name, (low, high) in self.min_max_dict.items():
            is_unsigned = low >= 0 and quantized_dtype != "int8"
            top = min(self.hist_dict[name].threshold(511 if is_unsigned else 255), max(-low, high))
            found[name] = (0.0 if is_unsigned else -top), top
        return found
