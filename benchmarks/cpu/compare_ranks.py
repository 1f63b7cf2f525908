"""Train ResNet-18 on one rank and on two, of one thread each, beside DistributedDataParallel."""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.common.processes import module, run, threads
from benchmarks.common.reports import Report, check_same_work, duration


def measure(python: str, framework: str, ranks: int, steps: int) -> Report:
    mpirun = [str(Path(sys.executable).with_name("mpirun")), "-n", str(ranks), "-bind-to", "core"]
    with tempfile.TemporaryDirectory() as folder:
        rank = module(python, "benchmarks.cpu.measure_rank", framework, steps, folder)
        run(*mpirun, *rank, **threads(1)).output()
        report: Report = json.loads(Path(folder, "report.json").read_text())
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=8)
    parser.add_argument("--torch-python", default=sys.executable)
    options = parser.parse_args()

    pythons = {"mxrt": sys.executable, "torch": options.torch_python}
    runs: dict[tuple[str, int], list[Report]] = {(f, n): [] for n in (1, 2) for f in pythons}
    for _ in range(options.rounds):
        for (framework, ranks), reports in runs.items():
            reports.append(measure(pythons[framework], framework, ranks, options.steps))
    check_same_work("two ranks", runs["mxrt", 2][0], runs["torch", 2][0])

    def middle(framework: str, ranks: int, key: str) -> float:
        return float(median(report[key] for report in runs[framework, ranks]))

    print("| | One rank | Two ranks | Images/s, two to one (range) | Peak MiB of a rank |")
    print("| --- " * 5 + "|")
    for framework in pythons:
        one, two = (middle(framework, ranks, "seconds") for ranks in (1, 2))
        pairs = zip(runs[framework, 1], runs[framework, 2], strict=True)
        ratios = [2 * alone["seconds"] / both["seconds"] for alone, both in pairs]
        scaling = f"{2 * one / two:.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
        memory = " to ".join(f"{middle(framework, ranks, 'peak_mib'):.0f}" for ranks in (1, 2))
        print(f"| {framework} | {duration(one)} | {duration(two)} | {scaling} | {memory} |")
    speed_up = middle("torch", 2, "seconds") / middle("mxrt", 2, "seconds")
    sending, hidden = (duration(middle("mxrt", 2, key)) for key in ("sending", "overlapped"))
    print(f"\nOn two ranks mxrt is {speed_up:.2f}x as fast.")
    print(f"It communicates for {sending} of a step, {hidden} of that within the backward pass.")


if __name__ == "__main__":
    main()
