"""Time one case on one framework, and print JSON.

Arguments: mxrt|wheel|torch[:MODE] CASE SECONDS
"""

import importlib
import json
import sys
import time
from typing import Any

from benchmarks.common.timing import WARM_UP_CALLS, median_seconds, peak_mib


def main(framework: str, name: str, seconds: str) -> None:
    framework, _, mode = framework.partition(":")
    side = "torch" if framework == "torch" else "mxrt"
    started = time.perf_counter()
    importlib.import_module("torch" if framework == "torch" else "mxnet")
    import_seconds = time.perf_counter() - started

    import numpy as np

    from benchmarks.common.networks import CASES

    layers = importlib.import_module(f"benchmarks.common.use_{side}")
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
