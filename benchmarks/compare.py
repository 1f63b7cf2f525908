"""Run mxrt and PyTorch alternately, each in a process of its own, and print a Markdown table."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from networks import CASES

Report = dict[str, Any]


def measure(python: str, framework: str, case: str, options: argparse.Namespace) -> Report:
    command = [
        python,
        str(Path(__file__).with_name("measure.py")),
        framework,
        case,
        str(options.seconds),
    ]
    threads = {"OMP_NUM_THREADS": str(options.threads), "MKL_NUM_THREADS": str(options.threads)}
    report: Report = json.loads(subprocess.check_output(command, env=os.environ | threads))
    return report


def check_same_work(case: str, ours: Report, theirs: Report) -> None:
    """The results are outputs, or the losses of the first steps, from the same weights."""
    expected = np.array(theirs["results"])
    error = np.abs(np.array(ours["results"]) - expected).max() / np.abs(expected).max()
    if not error <= 1e-3:
        sys.exit(f"{case}: the two frameworks' results differ by {error:.1e} of their scale")


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:.2f} µs" if seconds < 1e-4 else f"{seconds * 1e3:.1f} ms"


def medians(rounds: list[tuple[Report, Report]], key: str) -> tuple[float, float]:
    return median(ours[key] for ours, _ in rounds), median(theirs[key] for _, theirs in rounds)


def speed_cells(rounds: list[tuple[Report, Report]], key: str) -> str:
    ours, theirs = medians(rounds, key)
    ratios = [peer[key] / own[key] for own, peer in rounds]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    return f"{duration(ours)} | {duration(theirs)} | {theirs / ours:.2f}x ({spread})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cases",
        nargs="+",
        choices=CASES,
        default=["lenet", "resnet18", "resnet50", "lstm", "add"],
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=3, help="of timing in each process")
    parser.add_argument("--torch-python", default=sys.executable)
    options = parser.parse_args()

    print("| Work | mxrt | PyTorch | Speed-up (range) | Peak MiB | Of which after import |")
    print("| --- " * 6 + "|")
    everything = []
    for case in options.cases:
        rounds = [
            (
                measure(sys.executable, "mxrt", case, options),
                measure(options.torch_python, "torch", case, options),
            )
            for _ in range(options.rounds)
        ]
        check_same_work(case, *rounds[0])
        memory = " | ".join(
            "{:.0f} vs {:.0f}".format(*medians(rounds, key)) for key in ("peak_mib", "growth_mib")
        )
        print(f"| {CASES[case].title} | {speed_cells(rounds, 'seconds')} | {memory} |", flush=True)
        everything += rounds
    print(f"| Import | {speed_cells(everything, 'import_seconds')} | | |")


if __name__ == "__main__":
    main()
