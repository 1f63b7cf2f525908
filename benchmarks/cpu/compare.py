"""Run mxrt and PyTorch alternately, each in a process of its own, and print a Markdown table."""

import argparse
import sys

from benchmarks.common.networks import CASES
from benchmarks.common.processes import module, run, threads
from benchmarks.common.reports import Report, check_same_work, medians, speed_cells


def measure(python: str, framework: str, case: str, options: argparse.Namespace) -> Report:
    arguments = framework, case, options.seconds
    command = module(python, "benchmarks.cpu.measure", *arguments)
    return run(*command, **threads(options.threads)).report()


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
