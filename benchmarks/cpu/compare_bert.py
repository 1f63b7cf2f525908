"""BERT-base beside `transformers` on PyTorch: the same results, then time and memory.

Run it through `benchmarks/run bert`, with nothing else running. It downloads the real weights.
"""

import argparse
import importlib
import json
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.common.bert_batches import make_batch
from benchmarks.common.networks import bert_folder
from benchmarks.common.processes import module, run
from benchmarks.common.reports import cell
from benchmarks.common.timing import peak_mib

BATCH, LENGTH = 8, 128
WARM_UP_STEPS = 2
PRECISIONS = ["float32", "bfloat16"]
SIDES = ["mxrt", "torch", "torch:compile"]


def work(side: str, job: str, precision: str, folder: str, steps: str) -> None:
    checking = job == "check"
    side, _, compiled = side.partition(":")
    layers = importlib.import_module(f"benchmarks.common.bert_{side}")
    bert = layers.Bert(Path(folder), precision, 0 if checking else 0.1, "cpu")
    if compiled:
        bert.net.compile()
    states = None
    if checking:
        batch = make_batch(0, BATCH, LENGTH, padded=True)
        states = bert.hidden(bert.load(batch))[np.arange(LENGTH) < batch[2][:, None]].tolist()
    losses, seconds = [], []
    for number in range(int(steps)):
        batch, started = make_batch(number, BATCH, LENGTH, padded=checking), time.perf_counter()
        losses.append(bert.finish(bert.step(bert.load(batch))))
        seconds.append(time.perf_counter() - started)
    results = {"hidden": states, "losses": losses, "seconds": median(seconds[WARM_UP_STEPS:])}
    print(json.dumps(results | {"peak": peak_mib()}))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-python", required=True)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--jobs", nargs="+", choices=["check", "time"], default=["check", "time"])
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    options = parser.parse_args()
    folder = bert_folder()

    def measure(side: str, job: str, precision: str, steps: int) -> Any:
        python = sys.executable if side == "mxrt" else options.torch_python
        arguments = "work", side, job, precision, folder, steps
        return run(*module(python, __spec__.name, *arguments)).report()

    agree = True
    if "check" in options.jobs:
        theirs, ours = (measure(side, "check", "float32", 20) for side in ("torch", "mxrt"))
        half = measure("mxrt", "check", "bfloat16", 20)
        for what, difference, limit in (
            ("Hidden states against PyTorch", np.subtract(ours["hidden"], theirs["hidden"]), 1e-3),
            ("20 losses against PyTorch", np.divide(ours["losses"], theirs["losses"]) - 1, 1e-2),
            (
                "20 bfloat16 losses against float32",
                np.divide(half["losses"], ours["losses"]) - 1,
                2e-2,
            ),
        ):
            print(
                f"{what}: at most {abs(difference).max():.1e} apart, of {limit} allowed", flush=True
            )
            agree &= bool(abs(difference).max() <= limit)
        autocast = (
            np.divide(measure("torch", "check", "bfloat16", 20)["losses"], theirs["losses"]) - 1
        )
        print(f"PyTorch's own in bfloat16 are at most {abs(autocast).max():.1e} apart")
        print(f"The loss falls from {ours['losses'][0]:.3f} to {ours['losses'][-1]:.3f}")
    if "time" in options.jobs:
        print(
            "| Precision | mxrt | PyTorch eager | torch.compile | Peak MiB |\n" + "| --- " * 5 + "|"
        )
        for precision in options.precisions:
            rounds = [
                [measure(side, "time", precision, WARM_UP_STEPS + 5) for side in SIDES]
                for _ in range(options.rounds)
            ]
            ours, *peers = sides = [list(side) for side in zip(*rounds, strict=True)]
            seconds = median(report["seconds"] for report in ours)
            ratios = " | ".join(cell(ours, peer) for peer in peers)
            peaks = ", ".join(f"{median(report['peak'] for report in side):.0f}" for side in sides)
            print(f"| {precision} | {seconds:.2f} s | {ratios} | {peaks} |", flush=True)
    return int(not agree)


if __name__ == "__main__":
    if sys.argv[1:2] == ["work"]:
        work(*sys.argv[2:])
    else:
        sys.exit(main())
