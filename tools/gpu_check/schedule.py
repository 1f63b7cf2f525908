"""Runs stages in turn, and divides the time among them."""

import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.gpu.hardware import Hardware

from .commands import Shell
from .report import Entry, Outcome, Status, quoted


@dataclass(frozen=True)
class Check:
    """What a stage works with."""

    shell: Shell
    hardware: Hardware
    # For the unpacked bundle, the package and other scratch files.
    work: Path
    # Beside the report.
    out: Path
    small: bool


@dataclass(frozen=True)
class Stage:
    run: Callable[[Check], Outcome]
    # Its claim on the time, beside those of the stages after it. What it leaves goes to them.
    weight: float
    # Whether the later stages are pointless if this one fails.
    essential: bool = False


def attempt(stage: Stage, check: Check) -> Outcome:
    try:
        return stage.run(check)
    except Exception as error:
        return Outcome(Status.FAILED, repr(error), quoted(traceback.format_exc()))


def run_stages(stages: Mapping[str, Stage], check: Check, seconds: float) -> Iterator[Entry]:
    deadline = time.monotonic() + seconds
    weight_left = sum(stage.weight for stage in stages.values())
    for name, stage in stages.items():
        started = time.monotonic()
        share = 1 if stage.essential else stage.weight / weight_left
        weight_left -= stage.weight
        check.shell.deadline = started + share * (deadline - started)
        outcome = attempt(stage, check)
        yield Entry(name, outcome, time.monotonic() - started)
        if stage.essential and outcome.status != Status.PASSED:
            return
