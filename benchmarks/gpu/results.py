"""Turns the reports of measure.py into figures, each beside its target."""

import math
from dataclasses import dataclass
from statistics import median

from benchmarks.common.reports import Report, duration

OURS, EAGER, COMPILED = "mxrt", "PyTorch eager", "torch.compile"
SPEED_UP_TARGETS = {EAGER: 1.5, COMPILED: 1.0}
BANDWIDTH_TARGET = 0.8
# Relative. Both sides round every activation to float16, at different places.
SAME_WORK_TOLERANCE = 0.02


@dataclass(frozen=True)
class Row:
    title: str
    figure: str
    target: str
    met: bool
    # A check of behaviour, which holds or fails on any device, rather than of speed or memory.
    functional: bool = False

    def verdict(self, judge_speed: bool) -> str:
        if self.functional:
            return "passed" if self.met else "FAILED"
        if not judge_speed:
            return "not judged"
        return "met" if self.met else "MISSED"

    def markdown(self, judge_speed: bool) -> str:
        return f"| {self.title} | {self.figure} | {self.target} | {self.verdict(judge_speed)} |"


def bandwidth_rows(ours: Report, peer: Report) -> list[Row]:
    # The faster copy is the ceiling, so that a slow one of ours cannot flatter the kernels.
    ceiling = max(ours["copy"], peer["copy"])
    return [
        Row(
            f"Fused {title}",
            f"{rate / ceiling:.1%} of a copy ({rate / 1e9:.4g} vs {ceiling / 1e9:.4g} GB/s)",
            f"{BANDWIDTH_TARGET:.0%}",
            rate / ceiling >= BANDWIDTH_TARGET,
        )
        for title, rate in ours["fused"].items()
    ]


def second_start_row(first: Report, second: Report) -> Row:
    return Row(
        "Kernels compiled for ResNet-50 by a second start",
        f"{second['compiled']}, after {first['compiled']} by the first (first step: "
        f"{second['first_step_seconds']:.1f} s after {first['first_step_seconds']:.1f} s)",
        "0",
        first["compiled"] > 0 and second["compiled"] == 0,
        functional=True,
    )


def same_work_row(peer: str, ours: Report, theirs: Report) -> Row:
    def results(report: Report) -> list[float]:
        return [*report["losses"], report["gradient_norm"]]

    pairs = list(zip(results(ours), results(theirs), strict=True))
    return Row(
        f"Same work as {peer}: first losses, and norm of the first layer's gradient",
        ", ".join(f"{own:.4g} vs {other:.4g}" for own, other in pairs),
        f"within {SAME_WORK_TOLERANCE:.0%}, and finite to the end",
        all(abs(own - other) <= SAME_WORK_TOLERANCE * abs(other) for own, other in pairs)
        and all(map(math.isfinite, (*results(theirs), ours["last_loss"], theirs["last_loss"]))),
        functional=True,
    )


def speed_row(work: str, peer: str, rounds: list[tuple[float, float]]) -> Row:
    """Each round has our seconds and the peer's."""
    own, other = map(median, zip(*rounds, strict=True))
    ratios = [b / a for a, b in rounds]
    return Row(
        f"{work}, speed-up over {peer}",
        f"{other / own:.2f}x ({duration(own)} vs {duration(other)} a step; "
        f"{min(ratios):.2f} to {max(ratios):.2f} in {len(rounds)} rounds)",
        f"{SPEED_UP_TARGETS[peer]:.2f}x",
        other / own >= SPEED_UP_TARGETS[peer],
    )


def bert_rows(rounds: list[tuple[Report, Report]], precision: str = "bfloat16") -> list[Row]:
    ours, theirs = rounds[0]
    apart = math.dist(ours["hidden"], theirs["hidden"]) / math.hypot(*theirs["hidden"])
    losses = list(zip(ours["losses"], theirs["losses"], strict=True))
    same_work = Row(
        f"Same work as {EAGER}: BERT's hidden states and first losses, without dropout",
        f"{apart:.2%} apart; " + ", ".join(f"{own:.4g} vs {other:.4g}" for own, other in losses),
        f"within {SAME_WORK_TOLERANCE:.0%}, and finite to the end",
        all(gap <= SAME_WORK_TOLERANCE for gap in (apart, *(abs(a / b - 1) for a, b in losses)))
        and math.isfinite(ours["last_loss"] + theirs["last_loss"]),
        functional=True,
    )
    return [same_work] + [
        speed_row(
            f"BERT fine-tuning in {precision}, {batch}",
            EAGER,
            [(a["seconds"][batch], b["seconds"][batch]) for a, b in rounds],
        )
        for batch in ours["seconds"]
    ]


def training_rows(peer: str, ours: list[Report], theirs: list[Report]) -> list[Row]:
    """Each list has a report for each round."""
    rounds = [(a["seconds"], b["seconds"]) for a, b in zip(ours, theirs, strict=False)]
    rows = [same_work_row(peer, ours[0], theirs[0]), speed_row("ResNet-50 training", peer, rounds)]
    if theirs[0]["used_bytes"] is not None:
        own, other = (median(r["used_bytes"] for r in side) for side in (ours, theirs))
        figure = f"{own / other:.2f}x ({own / 2**20:.0f} vs {other / 2**20:.0f} MiB)"
        rows.append(Row(f"Device memory, beside {peer}", figure, "at most 1.00x", own <= other))
    return rows
