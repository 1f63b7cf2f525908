"""Turns one run's measurements into the tables of docs/performance.md, a chart and a headline."""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks.common.networks import CASES
from benchmarks.common.reports import Report, cell, duration
from benchmarks.cpu.chart import COMPILERS, TITLES, draw
from benchmarks.cpu.turns import share_of_peak

Runs = dict[str, list[Report]]

CHART = "docs/images/cpu.svg"


class Table(NamedTuple):
    heading: str
    cases: list[str]
    peers: list[str]


TABLES = [
    Table(
        "Training",
        ["lenet", "resnet18", "resnet50train", "lstm", "berttrain"],
        ["torch", "torch:compile", "wheel"],
    ),
    Table(
        "Inference",
        ["resnet50", "resnet50x8", "mobilenet", "bert", "bertx8"],
        ["torch", "torch:onnxruntime", "torch:openvino", "wheel"],
    ),
    Table("Single calls", ["add", "recorded"], ["torch", "wheel"]),
]


def middle(reports: Iterable[Report], key: str = "seconds") -> float:
    return median(report[key] for report in reports)


def markdown(heads: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))


def speed_table(table: Table, cases: dict[str, Runs], peak: float) -> str:
    def row(name: str, runs: Runs) -> list[str]:
        seconds = middle(runs["mxrt"])
        share = [share_of_peak(name, runs, seconds, peak)] if has_networks else []
        ratios = [cell(runs["mxrt"], runs.get(peer)) for peer in table.peers]
        return [CASES[name].title, duration(seconds), *share, *ratios]

    has_networks = bool(CASES[table.cases[0]].network)
    heads = ["Work", "mxrt", *["Of the peak"] * has_networks, *(TITLES[p] for p in table.peers)]
    return markdown(heads, (row(name, cases[name]) for name in table.cases if name in cases))


def networks(cases: dict[str, Runs]) -> dict[str, Runs]:
    names = (name for table in TABLES for name in table.cases if name in cases)
    return {name: cases[name] for name in names if CASES[name].network}


def footprint_table(cases: dict[str, Runs]) -> str:
    sides = "mxrt", "torch", "wheel"
    firsts = {side: [runs[side][0] for runs in cases.values() if side in runs] for side in sides}
    loaded = [[r["peak_mib"] - r["growth_mib"] for r in firsts[side]] for side in sides]
    rows = [
        ["The import: seconds", *(f"{middle(firsts[s], 'import_seconds'):.2f}" for s in sides)],
        ["The import: MiB", *(f"{median(sizes):.0f}" for sizes in loaded)],
    ]
    for name, runs in networks(cases).items():
        peaks = [f"{runs[side][0]['peak_mib']:.0f}" if side in runs else "" for side in sides]
        rows.append([CASES[name].title, *peaks])
    return markdown(["Work", *(TITLES[side] for side in sides)], rows)


def speeds(runs: Runs) -> dict[str, float]:
    """Each side's speed as a multiple of PyTorch eager's. Of the compilers it keeps the best."""
    every = {side: middle(runs["torch"]) / middle(reports) for side, reports in runs.items()}
    best = max(every.keys() & COMPILERS, key=every.__getitem__, default="")
    return {side: every[side] for side in ("mxrt", best, "torch", "wheel") if side in every}


def headline(rows: dict[str, dict[str, float]], threads: int) -> str:
    def span(sides: Iterable[str]) -> str:
        ratios = [row["mxrt"] / row[s] for row in rows.values() for s in sides if s in row]
        return f"{min(ratios):.1f} to {max(ratios):.1f}"

    return (
        f"On {threads} CPU cores, mxrt runs these at **{span(['torch'])} times the speed of "
        f"PyTorch eager**, and at {span(['wheel'])} times that of MXNet 1.9.1. Against the best "
        f"other compiler it is {span(COMPILERS)} times as fast: that is `torch.compile` for "
        "training, and ONNX Runtime or OpenVINO for inference. "
        "[Figures and method](docs/performance.md)."
    )


def section(results: dict[str, Any]) -> str:
    cases, versions = results["cases"], results["versions"]
    setting = (
        f"`benchmarks/run page` wrote this section, from one run on {results['threads']} cores of "
        f"{results['processor']}, which reach {results['peak'] / 1e9:.0f} GFLOP/s. The peers are "
        f"PyTorch {versions['torch']} with `transformers` {versions['transformers']}, ONNX Runtime "
        f"{versions['onnxruntime']}, OpenVINO {versions['openvino']} and Apache's wheel of MXNet "
        f"{versions['mxnet']}."
    )
    reading = (
        "All work is in float32, and mxrt's networks are hybridized. **A peer's figure is its time "
        "over mxrt's, so above 1 mxrt is faster.** Beside it is its range over "
        f"{results['rounds']} rounds, in which each side has a turn of at least "
        f"{results['seconds']} s. The share of the peak counts the operations of direct "
        "convolution, so Winograd's method can exceed 100%. A peer with an empty cell was not run: "
        "MXNet lacks the operators of our BERT, and `torch.compile` is left out once the run has "
        "no time left for compiling."
    )
    parts = [textwrap.fill(setting, 100), "![Speed beside other runtimes](images/cpu.svg)"]
    parts.append(textwrap.fill(reading, 100))
    for table in TABLES:
        parts += [f"### {table.heading}", speed_table(table, cases, results["peak"])]
    parts += ["### Start-up, and peak memory in MiB", footprint_table(cases)]
    return "\n\n".join(parts)


def with_block(text: str, block: str) -> str:
    """Replace what stands between the two marks."""
    opening, closing = "<!-- benchmarks/run page -->", "<!-- end of benchmarks/run page -->"
    before, rest = text.split(opening)
    return f"{before}{opening}\n\n{block}\n\n{closing}{rest.split(closing)[1]}"


def write(results: dict[str, Any], checkout: Path, into: Path) -> list[Path]:
    rows = {CASES[name].title: speeds(runs) for name, runs in networks(results["cases"]).items()}
    draw(rows, f"{results['threads']} cores of {results['processor']}, float32", into / CHART)
    summary = textwrap.fill(headline(rows, results["threads"]), 100, break_on_hyphens=False)
    blocks = {
        "docs/performance.md": section(results),
        "README.md": f"![Speed beside other runtimes]({CHART})\n\n{summary}",
    }
    for name, block in blocks.items():
        (into / name).write_text(with_block((checkout / name).read_text(), block))
    return [into / name for name in (CHART, *blocks)]
