"""INT8 inference beside float32, the 1.9.1 wheel, ONNX Runtime and OpenVINO, as a table."""

import sys
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.common.processes import module, run, threads
from benchmarks.common.reports import Report, cell, duration
from benchmarks.cpu.int8_models import TITLES

PEERS = ("Our float32", "1.9.1's INT8", "ONNX Runtime", "OpenVINO")


def measure(python: str, runtime: str, name: str, file: Path, options: Namespace) -> Report:
    command = module(python, "benchmarks.cpu.measure_int8", runtime, name, file, options.seconds)
    return run(*command, *map(str, options.batches), **threads(options.threads)).report()


def check_accuracy(name: str, ours: Report, exact: Report, wheel: Report) -> None:
    own, theirs = (
        np.linalg.norm(np.subtract(r["results"], exact["results"])) for r in (ours, wheel)
    )
    if not own <= 1.5 * theirs:
        sys.exit(f"{name}: our INT8 is {own / theirs:.1f} times as far from float32 as the wheel's")


def measure_all(name: str, folder: Path, options: Namespace) -> dict[str, list[Report]]:
    ours, wheel, others = sys.executable, options.wheel_python, options.torch_python
    for python, side in (ours, "float32"), (ours, "mxrt"), (wheel, "wheel"), (others, "onnx"):
        run(*module(python, "benchmarks.cpu.int8_models", side, name, folder)).output()
    exported = ["static.onnx", "dynamic.onnx"] if name == "bert" else ["static.onnx"]
    sides = {
        "mxrt": (ours, "mxnet", ["mxrt"]),
        PEERS[0]: (ours, "mxnet", ["float32"]),
        PEERS[1]: (wheel, "mxnet", ["wheel"]),
        PEERS[2]: (others, "onnxruntime", exported),
        PEERS[3]: (others, "openvino", exported[:1]),
    }
    reports: dict[str, list[Report]] = {side: [] for side in sides}
    for _ in range(options.rounds):
        for side, (python, runtime, files) in sides.items():
            each = [measure(python, runtime, name, folder / file, options) for file in files]
            reports[side].append({key: min(report[key] for report in each) for key in each[0]})
    check_accuracy(name, *(reports[side][0] for side in ("mxrt", *PEERS[:2])))
    return reports


def memory_cells(
    name: str, folder: Path, reports: dict[str, list[Report]], options: Namespace
) -> list[str]:
    """At the first batch size, for the C predictor and for an executor in Python."""
    once = Namespace(threads=options.threads, seconds=0, batches=options.batches[:1])
    in_c = [
        measure(sys.executable, "predictor", name, folder / f, once) for f in ("mxrt", "float32")
    ]
    in_python = [reports[side][0] for side in ("mxrt", PEERS[0])]
    return [f"{ours['mib']:.0f} vs {plain['mib']:.0f}" for ours, plain in (in_c, in_python)]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=TITLES, default=list(TITLES))
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.6, help="of timing for each batch")
    parser.add_argument("--torch-python", default=sys.executable)
    parser.add_argument("--wheel-python", default=".venv-reference/bin/python")
    options = parser.parse_args()

    print(f"| Model | Batch | mxrt's INT8 | {' | '.join(PEERS)} | MiB in C | MiB in Python |")
    print("| --- " * (5 + len(PEERS)) + "|")
    for name in options.models:
        with tempfile.TemporaryDirectory() as folder:
            reports = measure_all(name, Path(folder), options)
            memory = memory_cells(name, Path(folder), reports, options)
        for batch in map(str, options.batches):
            times = {side: [{"seconds": r[batch]} for r in each] for side, each in reports.items()}
            cells = [TITLES[name], batch, duration(median(r["seconds"] for r in times["mxrt"]))]
            cells += [cell(times["mxrt"], times[peer]) for peer in PEERS]
            print(f"| {' | '.join(cells + memory)} |", flush=True)
            memory = ["", ""]


if __name__ == "__main__":
    main()
