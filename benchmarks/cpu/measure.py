"""Time one case on one framework, and print JSON.

Arguments: mxrt|wheel|torch[:MODE] CASE SECONDS

With 0 seconds it only warms up. Each line of its input then asks for one more timing, in seconds.
"""

import importlib
import sys
import time
from collections.abc import Callable
from typing import Any

from benchmarks.common.timing import WARM_UP_CALLS, median_seconds, peak_mib, take_orders

# What to time, what waits for its result, and the results that all sides must agree on.
Work = tuple[Callable[[], Any], Callable[[Any], Any], list[Any]]


def prepare(layers: Any, case: Any, mode: str) -> Work:
    import numpy as np

    random = np.random.default_rng(0)
    inputs: Any = random.standard_normal(case.input_shape, dtype=np.float32)
    if case.takes_tokens:
        inputs = random.integers(1000, 20000, case.input_shape)
    labels = random.integers(10, size=case.input_shape[0])
    work = getattr(layers, case.task)(case.network and case.network(layers), inputs, labels, mode)
    return (
        work,
        layers.finish,
        [layers.finish(work()).ravel().tolist() for _ in range(WARM_UP_CALLS)],
    )


def prepare_finetuning(side: str, case: Any, mode: str) -> Work:
    """Each side has its own dropout, so they agree on the hidden states before training."""
    from benchmarks.common.bert_batches import make_batch
    from benchmarks.common.networks import bert_folder

    layers = importlib.import_module(f"benchmarks.common.bert_{side}")
    bert = layers.Bert(bert_folder(), "float32", 0.1, "cpu")
    batch = bert.load(make_batch(0, case.input_shape[0], case.input_shape[1], padded=False))
    results = bert.hidden(batch)[:, 0].tolist()
    if mode == "compile":
        bert.net.compile()
    for _ in range(2):
        bert.finish(bert.step(batch))
    return lambda: bert.step(batch), bert.finish, results


def main(framework: str, name: str, seconds: str) -> None:
    framework, _, mode = framework.partition(":")
    side = "torch" if framework == "torch" else "mxrt"
    started = time.perf_counter()
    importlib.import_module("torch" if framework == "torch" else "mxnet")
    import_seconds = time.perf_counter() - started

    from benchmarks.common.networks import CASES

    layers = importlib.import_module(f"benchmarks.common.use_{side}")
    case = CASES[name]
    imported_mib = peak_mib()
    work, finish, results = (
        prepare_finetuning(side, case, mode)
        if case.task == "finetune"
        else prepare(layers, case, mode)
    )
    report: dict[str, Any] = {"import_seconds": import_seconds, "results": results}
    if float(seconds):
        report["seconds"] = median_seconds(work, finish, case.calls_per_sample, float(seconds))
    report |= {"peak_mib": peak_mib(), "growth_mib": peak_mib() - imported_mib}
    if (framework, mode) == ("torch", "") and case.network:
        report["operations"] = layers.count_operations(work)
    take_orders(report, work, finish, case.calls_per_sample)


if __name__ == "__main__":
    main(*sys.argv[1:])
