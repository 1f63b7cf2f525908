"""How ResNet-50's inference follows the thread count, the batch and the image's size."""

import json
import sys
import time
from itertools import product
from statistics import median
from typing import Any

from benchmarks.common import use_mxrt
from benchmarks.common.networks import resnet50
from benchmarks.common.processes import module, run, threads
from benchmarks.common.timing import median_seconds, peak_mib
from mxnet import nd

ROUNDS = 3


def work(batch: int, varied: bool) -> dict[str, float]:
    net = resnet50(use_mxrt)
    use_mxrt.prepare(net)

    def seconds(x: nd.NDArray) -> float:
        started = time.perf_counter()
        use_mxrt.finish(net(x))
        return time.perf_counter() - started

    x = nd.ones((batch, 3, 224, 224))
    report = {"first": seconds(x), "steady": median_seconds(lambda: net(x), use_mxrt.finish, 1, 1)}
    if varied:
        images = (nd.ones((1, 3, *size)) for size in product(range(201, 250, 4), repeat=2))
        calls = [(seconds(image), seconds(image), peak_mib()) for image in images]
        report["kept"] = median(again / new for new, again, _ in calls)
        report["halfway"] = calls[len(calls) // 2][2]
    return report | {"peak": peak_mib()}


def measure(count: int, batch: int, varied: bool = False) -> Any:
    command = module(sys.executable, __spec__.name, json.dumps([batch, varied]))
    return run(*command, **threads(count)).report()


def main() -> None:
    rounds = [(measure(2, 1), measure(1, 1), measure(2, 10)) for _ in range(ROUNDS)]
    plain, alone, tenfold = (
        {key: median(report[key] for report in reports) for key in reports[0]}
        for reports in zip(*rounds, strict=True)
    )
    varied = measure(2, 1, True)
    print(f"First result: {plain['first']:.2f} s")
    print(f"Two threads against one: {alone['steady'] / plain['steady']:.2f}x")
    time_factor, memory_factor = (tenfold[key] / plain[key] for key in ("steady", "peak"))
    print(f"Ten times the batch: {time_factor:.1f}x the time, {memory_factor:.1f}x the memory")
    print(f"A new size at every call: {varied['kept']:.0%} of the steady speed")
    print(f"Peak after 85 and 169 sizes: {varied['halfway']:.0f} and {varied['peak']:.0f} MiB")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(work(*json.loads(sys.argv[1]))))
    else:
        main()
