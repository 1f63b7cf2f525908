"""One rank of ResNet-18's training. Arguments: mxrt|torch STEPS FOLDER"""

import importlib
import json
import os
import sys
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.common.networks import CASES
from benchmarks.common.timing import WARM_UP_CALLS, peak_mib


def communication(work: Any, trace: Path) -> dict[str, float]:
    """Profile a step. Give its seconds of communication, and those within the backward pass."""
    import mxnet as mx

    mx.profiler.set_config(filename=str(trace))
    mx.profiler.set_state("run")
    work()
    mx.nd.waitall()
    mx.profiler.dump()
    events = json.loads(trace.read_text())["traceEvents"]
    backward = max((e for e in events if "gradient of" in e["name"]), key=lambda e: e["dur"])
    sends = [e for e in events if e.get("cat") == "communication"]
    end = backward["ts"] + backward["dur"]
    return {
        "sending": sum(e["dur"] for e in sends) / 1e6,
        "overlapped": sum(np.clip(end - e["ts"], 0, e["dur"]) for e in sends) / 1e6,
    }


def main(framework: str, steps: str, folder: str) -> None:
    rank, size = (int(os.environ[name]) for name in ("PMI_RANK", "PMI_SIZE"))
    layers, case = importlib.import_module(f"benchmarks.common.use_{framework}"), CASES["resnet18"]
    random = np.random.default_rng(rank)
    inputs = random.standard_normal(case.input_shape, dtype=np.float32)
    labels = random.integers(10, size=len(inputs))
    if size > 1:
        layers.join(rank, size, Path(folder, "meeting"))
    work = layers.train(case.network and case.network(layers), inputs, labels)
    results = [layers.finish(work()).item() for _ in range(WARM_UP_CALLS)]
    started = perf_counter()
    for _ in range(int(steps)):
        loss = work()
    layers.finish(loss)
    report = {"seconds": (perf_counter() - started) / int(steps), "peak_mib": peak_mib()}
    if framework == "mxrt" and size > 1:
        report |= communication(work, Path(folder, f"trace-{rank}.json"))
    if rank == 0:
        Path(folder, "report.json").write_text(json.dumps(report | {"results": results}))


if __name__ == "__main__":
    main(*sys.argv[1:])
