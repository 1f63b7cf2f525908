"""The report of ``python -m mxnet inspect``."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import _saved_models
from .._dtypes import dtype_name
from .._steps import Step, Steps
from .._text import printable
from ..ndarray.ndarray import NDArray

# Tells parameters from inputs where there is no file of arrays.
_PARAMETER = re.compile(r"(weight|bias|gamma|beta|mean|var|parameters)$")
_UNKNOWN = -1

# From the names of the inputs to the shapes that the user has given.
ShapesFor = Callable[[list[str]], dict[str, Any]]


def table(heading: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    cells = [list(heading), *(list(map(printable, row)) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    yield ""
    for row in cells:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _spelled(shape: Sequence[int] | None) -> str:
    if shape is None:
        return "?"
    return str(tuple(shape)).replace(str(_UNKNOWN), "?")


def _totals(arrays: Mapping[str, NDArray]) -> str:
    count = sum(array.size for array in arrays.values())
    size = sum(array.size * np.dtype(array.dtype).itemsize for array in arrays.values())
    return f"{len(arrays):,} arrays, {count:,} values, {size / 2**20:,.2f} MiB"


def _array_table(heading: str, arrays: Mapping[str, NDArray]) -> Iterator[str]:
    rows = ((n, _spelled(a.shape), dtype_name(a.dtype), f"{a.size:,}") for n, a in arrays.items())
    return table((heading, "Shape", "Type", "Values"), rows)


def _expectation(entry: int, steps: list[Step], shapes: list[Any]) -> str:
    """What the first layer's weights say about an input."""
    for step in steps:
        if step.inputs[:1] != [entry]:
            continue
        weight = shapes[step.inputs[1]] if len(step.inputs) > 1 else None
        if step.operator == "Embedding":
            return f"ids below {step.attributes['input_dim']}"
        if weight is None or _UNKNOWN in weight:
            entry = step.outputs[0] if step.operator == "Flatten" else entry
        elif step.operator == "FullyConnected":
            return f"{weight[1]} features"
        elif step.operator == "Convolution" and (step.attributes["layout"] or "NC")[:2] == "NC":
            channels = weight[1] * step.attributes["num_group"]
            return f"{channels}-channel data with {len(weight)} axes"
    return ""


def inputs_of(steps: Steps, arrays: Mapping[str, NDArray]) -> list[str]:
    return [name for name in steps.inputs(arrays) if arrays or not _PARAMETER.search(name)]


def _graph(path: Path, arrays: dict[str, NDArray], shapes_for: ShapesFor) -> Iterator[str]:
    symbol = _saved_models.read_symbol(path)
    steps = Steps(symbol, _saved_models.is_numpy_graph(path))
    names, used = inputs_of(steps, arrays), set(steps.variables.values())
    known = {name: array.shape for name, array in arrays.items() if name in used}
    for name, shape in shapes_for(names).items():
        known[name] = tuple(size if isinstance(size, int) else _UNKNOWN for size in shape)
    shapes = steps.lowerer.shapes(known)

    inputs = [entry for entry, name in steps.variables.items() if name in names]
    rows: Iterable[Sequence[Any]] = (
        (steps.variables[entry], _spelled(shapes[entry]), _expectation(entry, steps.steps, shapes))
        for entry in inputs
    )
    yield from table(("Input", "Shape", "First layer takes"), rows)
    outputs = zip(symbol.list_outputs(), steps.outputs, strict=True)
    yield from table(("Output", "Shape"), ((name, _spelled(shapes[e])) for name, e in outputs))

    def parameter_count(step: Step) -> str:
        sizes = [shapes[e] for e in step.inputs if e in steps.variables and e not in inputs]
        if any(shape is None or _UNKNOWN in shape for shape in sizes):
            return "?"
        return f"{sum(int(np.prod(shape or ())) for shape in sizes):,}" if sizes else ""

    rows = (
        (step.name, step.operator, _spelled(shapes[step.outputs[0]]), parameter_count(step))
        for step in steps.steps
    )
    yield from table(("Layer", "Operator", "Output", "Parameters"), rows)
    if unused := {name: array for name, array in arrays.items() if name not in used}:
        yield from _array_table("Unused array", unused)
    if any(shapes[entry] is None for entry in inputs):
        yield "\nFor the sizes of the outputs, give the inputs' shapes with --input."


def report(files: _saved_models.Files, shapes_for: ShapesFor) -> Iterator[str]:
    stored = _saved_models.read_arrays(files.arrays) if files.arrays else {}
    yield printable(f"Symbol: {files.symbol or 'none found'}")
    found = f"{files.arrays} ({_totals(stored)})" if files.arrays else "none found"
    yield printable(f"Arrays: {found}")
    if files.symbol is not None:
        counts = _saved_models.operator_counts(files.symbol)
        if all(map(_saved_models.is_implemented, counts)):
            yield from _graph(files.symbol, _saved_models.without_roles(stored), shapes_for)
            return
        rows = (
            (name, count, "" if _saved_models.is_implemented(name) else "no")
            for name, count in counts.most_common()
        )
        yield from table(("Operator", "Count", "In mxrt"), rows)
    if stored:
        yield from _array_table("Array", stored)
