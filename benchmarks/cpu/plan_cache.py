"""Time the first call with a new shape (a miss in the plan cache), and the second (a hit)."""

import time
from collections.abc import Callable, Iterable
from statistics import median

from benchmarks.common.reports import duration
from mxnet import nd


def report(
    title: str, work: Callable[[nd.NDArray], object], shapes: Iterable[tuple[int, ...]]
) -> None:
    def seconds(x: nd.NDArray) -> float:
        started = time.perf_counter()
        work(x)  # on the CPU, work whose inputs are ready is done when the call returns
        return time.perf_counter() - started

    misses, hits = zip(*((seconds(x), seconds(x)) for x in map(nd.ones, shapes)), strict=True)
    print(f"| {title} | {duration(median(hits))} | {duration(median(misses))} |")


def main() -> None:
    print("| Call | Hit | Miss |\n| --- | --- | --- |")
    report("`a + a`, up to 200 elements", lambda x: x + x, ((n,) for n in range(1, 201)))
    report("`x[:, 1]`, up to 200 rows", lambda x: x[:, 1], ((n, 4) for n in range(2, 201)))
    weight = nd.ones((16, 16, 3, 3))
    report(
        "3x3 convolution of 16 channels, up to 8x100 pixels",
        lambda x: nd.Convolution(x, weight, kernel=(3, 3), num_filter=16, no_bias=True),
        ((1, 16, 8, width) for width in range(3, 101)),
    )


if __name__ == "__main__":
    main()
