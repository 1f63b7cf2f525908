"""Time one case on one framework, and print JSON.

Usage: measure.py mxrt|wheel|torch[:MODE] CASE SECONDS
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

WARM_UP_CALLS = 3
MIN_SAMPLES = 5


def peak_mib() -> float:
    # Unlike getrusage, this does not start from the peak of the parent process.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def median_seconds(
    work: Callable[[], Any], finish: Callable[[Any], object], calls_per_sample: int, seconds: float
) -> float:
    """The time of one call. A sample ends when `finish` has waited for its last result."""
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(samples) < MIN_SAMPLES or time.perf_counter() < deadline:
        started = time.perf_counter()
        for _ in range(calls_per_sample):
            result = work()
        finish(result)
        samples.append((time.perf_counter() - started) / calls_per_sample)
    return median(samples)


def main(framework: str, name: str, seconds: str) -> None:
    framework, _, mode = framework.partition(":")
    started = time.perf_counter()
    importlib.import_module("torch" if framework == "torch" else "mxnet")
    import_seconds = time.perf_counter() - started

    import numpy as np
    from networks import CASES

    layers = importlib.import_module("use_torch" if framework == "torch" else "use_mxrt")
    case = CASES[name]
    imported_mib = peak_mib()
    random = np.random.default_rng(0)
    inputs: Any = random.standard_normal(case.input_shape, dtype=np.float32)
    if case.takes_tokens:
        inputs = random.integers(1000, 20000, case.input_shape)
    labels = random.integers(10, size=case.input_shape[0])
    work = getattr(layers, case.task)(case.network and case.network(layers), inputs, labels, mode)
    results = [layers.finish(work()).ravel().tolist() for _ in range(WARM_UP_CALLS)]

    report = {
        "seconds": median_seconds(work, layers.finish, case.calls_per_sample, float(seconds)),
        "peak_mib": peak_mib(),
        "growth_mib": peak_mib() - imported_mib,
        "import_seconds": import_seconds,
        "results": results,
    }
    if (framework, mode) == ("torch", "") and case.network:
        report["operations"] = layers.count_operations(work)
    print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
