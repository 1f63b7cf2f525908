"""Measure mxrt on a GPU beside PyTorch, and print a Markdown table of figures and targets.

The exit status is 1 if something failed or was not measured, and 3 if a target was missed.
"""

import argparse
import math
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator

from benchmarks.common.processes import module, run
from benchmarks.common.reports import Report
from benchmarks.gpu.hardware import identify
from benchmarks.gpu.measure import FULL, SMALL
from benchmarks.gpu.results import (
    COMPILED,
    EAGER,
    OURS,
    Row,
    bandwidth_rows,
    bert_rows,
    second_start_row,
    training_rows,
)

MISSED_TARGET = 3


class Runner:
    """Takes each measurement in a process of its own, within a deadline for them all."""

    def __init__(self, options: argparse.Namespace, torch_device: str, scratch: str) -> None:
        self.options, self.torch_device, self.scratch = options, torch_device, scratch
        self.deadline = time.monotonic() + options.limit
        self.failures: list[Row] = []
        self.fallbacks: set[str] = set()

    def has_time_for(self, earlier: Iterable[Report]) -> bool:
        needed: float = sum(report["process_seconds"] for report in earlier)
        return 1.2 * needed < self.deadline - time.monotonic()

    def measure(self, who: str, work: str, seconds: float, share: float) -> Report | None:
        """It may take `share` of the time left, so that a hang leaves some for the others."""
        python, framework = (
            (sys.executable, "mxrt") if who == OURS else (self.options.torch_python, "torch")
        )
        command = module(python, "benchmarks.gpu.measure", framework, work, seconds)
        command += ["--torch-device", self.torch_device, "--scratch", self.scratch]
        command += ["--small"] * self.options.small
        command += ["--compile-mode", self.options.compile_mode] * (who == COMPILED)
        started = time.monotonic()
        limit = share * (self.deadline - started)
        finished = run(*command, seconds=limit, MXRT_KERNEL_CACHE=f"{self.scratch}/kernels")
        sys.stderr.write(finished.stderr)
        if finished.status == 0:
            report = finished.report()
            report["process_seconds"] = time.monotonic() - started
            print(who, work, {**report, "hidden": None, "kernels": None}, file=sys.stderr)
            self.fallbacks.update(reason for _, reason in report.get("fallbacks", ()))
            return report
        self.failures.append(Row(f"{who}, {work}", finished.ending, "runs", False, functional=True))
        return None


def kernel_rows(runner: Runner) -> Iterator[Row]:
    seconds = runner.options.seconds / 3
    ours = runner.measure(OURS, "kernels", seconds, share=0.15)
    peer = runner.measure(EAGER, "copy", seconds, share=0.15)
    if ours and peer:
        yield from bandwidth_rows(ours, peer)


def resnet_rows(runner: Runner) -> Iterator[Row]:
    cold = runner.measure(OURS, "training", 0, share=0.35)
    shares = {OURS: 0.35, EAGER: 0.35, COMPILED: 1.0}
    if not cold:
        del shares[OURS]
    reports: dict[str, list[Report]] = {who: [] for who in (OURS, EAGER, COMPILED)}
    for finished in range(runner.options.rounds):
        if finished and not runner.has_time_for(reports[who][-1] for who in shares):
            break
        for who, share in list(shares.items()):
            seconds = runner.options.seconds
            if report := runner.measure(who, "training", seconds, 1.0 if finished else share):
                reports[who].append(report)
            else:
                del shares[who]
    if cold and reports[OURS]:
        yield second_start_row(cold, reports[OURS][0])
        for peer in (EAGER, COMPILED):
            if reports[peer]:
                yield from training_rows(peer, reports[OURS], reports[peer])


def fine_tuning_rows(runner: Runner) -> Iterator[Row]:
    rounds: list[tuple[Report, Report]] = []
    while len(rounds) < runner.options.rounds:
        if rounds and not runner.has_time_for(rounds[-1]):
            break
        ours = runner.measure(OURS, "bert", runner.options.seconds, share=1)
        peer = ours and runner.measure(EAGER, "bert", runner.options.seconds, share=1)
        if not (ours and peer):
            break
        rounds.append((ours, peer))
    if rounds:
        yield from bert_rows(rounds)


WORK = {"kernels": kernel_rows, "resnet": resnet_rows, "bert": fine_tuning_rows}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3)
    parser.add_argument("--seconds", type=float, default=3, help="of timing in each process")
    parser.add_argument(
        "--limit", type=float, default=math.inf, help="seconds in all; later rounds are dropped"
    )
    parser.add_argument(
        "--compile-mode",
        choices=["default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs"],
        default="default",
    )
    parser.add_argument("--small", action="store_true", help="tiny sizes, and no speed verdicts")
    parser.add_argument("--torch-python", default=sys.executable)
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    hardware = identify()
    if not (hardware.real or hardware.simulated):
        sys.exit(hardware.headline)
    sizes = SMALL if options.small else FULL
    torch_device = "cuda" if hardware.real else "cpu"
    print(
        f"{hardware.headline}\n\nResNet v1.5 with blocks {sizes.blocks}, at batch {sizes.batch} "
        f"and side {sizes.side}; "
        f"kernels over {sizes.elements:,} elements. PyTorch is on `{torch_device}`, and compiles "
        f"in mode `{options.compile_mode}`.\n\n"
        "| Work | Result | Target on an H100 | Verdict |\n| --- | --- | --- | --- |"
    )
    verdicts, judge_speed = set(), hardware.real and not options.small
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(options, torch_device, scratch)
        for rows in (*(WORK[name](runner) for name in options.work), runner.failures):
            for row in rows:
                print(row.markdown(judge_speed), flush=True)
                verdicts.add(row.verdict(judge_speed))
    print("\nFallbacks:", *sorted(runner.fallbacks) or ["none"], sep="\n- ")
    return 1 if "FAILED" in verdicts else MISSED_TARGET if "MISSED" in verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
