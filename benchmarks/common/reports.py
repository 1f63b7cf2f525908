"""Comparing what two sides have measured, and writing it in the cells of a table."""

import sys
from statistics import median
from typing import Any

import numpy as np

Report = dict[str, Any]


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


def cell(ours: list[Report], theirs: list[Report] | None) -> str:
    if theirs is None:
        return ""
    ratios = [peer["seconds"] / own["seconds"] for own, peer in zip(ours, theirs, strict=True)]
    middle = median(r["seconds"] for r in theirs) / median(r["seconds"] for r in ours)
    return f"{middle:.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
