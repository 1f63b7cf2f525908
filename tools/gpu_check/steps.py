"""Training steps of a whole model with default settings, beside PyTorch's."""

import shutil
import sys

from benchmarks.common.processes import module
from benchmarks.common.reports import Report, duration
from benchmarks.gpu.results import EAGER, Row, bert_rows, training_rows

from .report import Outcome, Status, quoted
from .schedule import Check

LISTED_KERNELS = 20
# Those of the forward and of the backward pass.
FEWEST_REPLAYS = 2


def measure(check: Check, side: str, work: str, precision: str, share: float) -> Report | Outcome:
    options = [side, work, "0" if check.small else "1", "--precision", precision]
    options += [
        "--scratch",
        str(check.work),
        "--torch-device",
        "cuda" if check.hardware.real else "cpu",
    ]
    options += ["--small"] * check.small
    finished = check.shell.run(
        *module(sys.executable, "benchmarks.gpu.measure", *options), share=share
    )
    if finished.status != 0:
        return Outcome(Status.of(finished), f"{side} did not finish", quoted(finished.tail()))
    return finished.report()


def step_times(report: Report) -> str:
    seconds = report["seconds"]
    if isinstance(seconds, dict):
        return ", ".join(f"{duration(time)} at {batch}" for batch, time in seconds.items())
    return duration(seconds)


def describe_run(ours: Report) -> str:
    """The fallbacks, and where the time of the last kind of step goes."""
    fallbacks = "\n".join(f"{count} times, {what}" for count, what in ours["fallbacks"])
    kernels = sorted(ours["kernels"], key=lambda kernel: -kernel[2])
    total = sum(milliseconds for _, _, milliseconds in kernels)
    lines = [
        f"Fallbacks:\n\n{quoted(fallbacks or 'none')}\n",
        f"The costliest kernels of a step, of {total:.2f} ms in all when launched one by one:\n",
        "| Kernel | Launches | ms | Share |\n| --- | --- | --- | --- |",
    ]
    for name, count, milliseconds in kernels[:LISTED_KERNELS]:
        lines.append(f"| {name} | {count} | {milliseconds:.3f} | {milliseconds / total:.1%} |")
    return "\n".join(lines)


def judge(ours: Report, theirs: Report | Outcome, precision: str) -> Outcome:
    """Speed is shown and not judged, since it is from one short round."""
    replays = ours["replays"]
    summary = f"mxrt {step_times(ours)}; {replays} graphs replayed in a step"
    summary += f"; {sum(count for count, _ in ours['fallbacks'])} fallbacks"
    if isinstance(theirs, Outcome):
        details = f"{describe_run(ours)}\n\n{theirs.details}"
        return Outcome(theirs.status, f"{theirs.summary}; {summary}", details)
    is_bert = "hidden" in ours
    rows = (
        bert_rows([(ours, theirs)], precision)
        if is_bert
        else training_rows(EAGER, [ours], [theirs])
    )
    target = f"at least {FEWEST_REPLAYS}"
    rows.append(
        Row(
            "CUDA graphs replayed in a step",
            str(replays),
            target,
            replays >= FEWEST_REPLAYS,
            functional=True,
        )
    )
    table = ["| Work | Result | Target | Verdict |\n| --- | --- | --- | --- |"]
    table += [row.markdown(judge_speed=False) for row in rows]
    return Outcome(
        Status.PASSED if all(row.met for row in rows if row.functional) else Status.FAILED,
        f"PyTorch {step_times(theirs)}; {summary}",
        "\n".join([*table, "", describe_run(ours)]),
    )


def run(check: Check, work: str, precision: str) -> Outcome:
    shutil.rmtree(check.work / "bert", ignore_errors=True)
    ours = measure(check, "mxrt", work, precision, share=0.6)
    if isinstance(ours, Outcome):
        return ours
    return judge(ours, measure(check, "torch", work, precision, share=1), precision)
