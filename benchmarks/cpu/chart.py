"""Draws each side's speed as a multiple of PyTorch eager's."""

import re
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

TITLES = {
    "mxrt": "mxrt",
    "torch": "PyTorch eager",
    "torch:compile": "torch.compile",
    "torch:onnxruntime": "ONNX Runtime",
    "torch:openvino": "OpenVINO",
    "wheel": "MXNet 1.9.1",
}
# The peers that compile a whole graph, as mxrt does.
COMPILERS = "torch:compile", "torch:onnxruntime", "torch:openvino"
# The bars of one kind of work: the sides that each may stand for, its label and its colour.
BARS = [
    (("mxrt",), "mxrt", "#1668c1"),
    (COMPILERS, "Best other compiler", "#e69f00"),
    (("torch",), TITLES["torch"], "#767676"),
    (("wheel",), TITLES["wheel"], "#c9c9c9"),
]
THICKNESS = 0.21

# For the title of each kind of work, the speed of each side.
Rows = dict[str, dict[str, float]]


def _panel(axes: Any, kind: str, rows: Rows) -> None:
    rows = {title: row for title, row in rows.items() if kind.lower() in title}
    for place, (sides, label, colour) in enumerate(BARS):
        found = [(i, s, row[s]) for i, row in enumerate(rows.values()) for s in sides if s in row]
        positions = [i + THICKNESS * (place - 1.5) for i, _, _ in found]
        bars = axes.barh(positions, [x for *_, x in found], THICKNESS, color=colour, label=label)
        notes = [f"{x:.1f}  {TITLES[s]}" if s in COMPILERS else f"{x:.1f}" for _, s, x in found]
        axes.bar_label(bars, notes, padding=3, fontsize=8)
    names = [re.sub(rf" {kind.lower()}( step)?, ", "\n", title) for title in rows]
    axes.set_yticks(range(len(rows)), names, fontsize=9)
    axes.set_title(kind, loc="left", fontweight="bold")
    axes.set(xticks=[], ylim=(len(rows) - 0.5, -0.5), xmargin=0.3)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.tick_params(length=0)


def draw(rows: Rows, caption: str, path: Path) -> None:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    training, inference = figure.subplots(1, 2)
    _panel(training, "Training", rows)
    _panel(inference, "Inference", rows)
    handles = inference.get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=len(BARS), frameon=False)
    title = f"Speed as a multiple of PyTorch eager's, so longer is faster\n{caption}"
    figure.suptitle(title, fontsize=10)
    path.parent.mkdir(parents=True, exist_ok=True)
    # The file changes only where the figures do.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "mxrt"}):
        figure.savefig(path, metadata={"Date": None})
