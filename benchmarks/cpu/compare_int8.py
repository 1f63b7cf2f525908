"""INT8 inference beside float32, the 1.9.1 wheel, ONNX Runtime and OpenVINO, as a table."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.common.processes import module, run, threads
from benchmarks.common.reports import Report, cell, duration
from benchmarks.cpu.int8_models import TITLES

PEERS = ("Our float32", "1.9.1's INT8", "ONNX Runtime", "OpenVINO")


def measure_all(name: str, folder: Path, options: argparse.Namespace) -> dict[str, list[Report]]:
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
            each = [
                run(
                    *module(python, "benchmarks.cpu.measure_int8", runtime, name, folder / file),
                    *map(str, (options.seconds, *options.batches)),
                    **threads(options.threads),
                ).report()
                for file in files
            ]
            reports[side].append({key: min(report[key] for report in each) for key in each[0]})
    return reports


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=TITLES, default=list(TITLES))
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.6, help="of timing for each batch")
    parser.add_argument("--torch-python", default=sys.executable)
    parser.add_argument("--wheel-python", default=".venv-reference/bin/python")
    options = parser.parse_args()

    print(f"| Model | Batch | mxrt's INT8 | {' | '.join(PEERS)} | MiB, and float32's |")
    print("| --- " * (4 + len(PEERS)) + "|")
    for name in options.models:
        with tempfile.TemporaryDirectory() as folder:
            reports = measure_all(name, Path(folder), options)
        held = [median(report["mib"] for report in reports[side]) for side in ("mxrt", PEERS[0])]
        for batch in map(str, options.batches):
            times = {side: [{"seconds": r[batch]} for r in each] for side, each in reports.items()}
            cells = [TITLES[name], batch, duration(median(r["seconds"] for r in times["mxrt"]))]
            cells += [cell(times["mxrt"], times[peer]) for peer in PEERS]
            cells += [f"{held[0]:.0f} vs {held[1]:.0f}" if int(batch) == options.batches[0] else ""]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
