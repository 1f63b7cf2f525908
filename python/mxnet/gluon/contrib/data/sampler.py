"""An order of samples for models that carry their state from batch to batch."""

from collections.abc import Iterator

from ...data.sampler import Sampler


class IntervalSampler(Sampler):
    """Yields 0, interval, 2 * interval and so on.

    Args:
        length: The number of samples.
        interval: The step between indices.
        rollover: Then do the same from 1, from 2 and so on, until all have come.
    """

    def __init__(self, length: int, interval: int, rollover: bool = True) -> None:
        if not 0 < interval <= length:
            raise AssertionError(f"interval must be from 1 to the length {length}, not {interval}")
        self._length, self._interval, self._rollover = length, interval, rollover

    def __iter__(self) -> Iterator[int]:
        for start in range(self._interval if self._rollover else 1):
            yield from range(start, self._length, self._interval)

    def __len__(self) -> int:
        return self._length if self._rollover else len(range(0, self._length, self._interval))
