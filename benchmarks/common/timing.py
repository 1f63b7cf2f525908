"""Measuring time and memory."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

WARM_UP_CALLS = 3


def peak_mib() -> float:
    # Unlike getrusage, this does not start from the peak of the parent process.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def median_seconds(
    work: Callable[[], Any],
    finish: Callable[[Any], object],
    calls_per_sample: int,
    seconds: float,
    min_samples: int = 5,
) -> float:
    """The time of one call. A sample ends when `finish` has waited for its last result."""
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(samples) < min_samples or time.perf_counter() < deadline:
        started = time.perf_counter()
        for _ in range(calls_per_sample):
            result = work()
        finish(result)
        samples.append((time.perf_counter() - started) / calls_per_sample)
    return median(samples)


def take_orders(
    report: dict[str, Any], work: Callable[[], Any], finish: Callable[[Any], object], calls: int = 1
) -> None:
    """Print the report. Then time the work for as many seconds as each line of the input says."""
    print(json.dumps(report), flush=True)
    for line in sys.stdin:
        taken = median_seconds(work, finish, calls, float(line), min_samples=1)
        print(json.dumps({"seconds": taken}), flush=True)
