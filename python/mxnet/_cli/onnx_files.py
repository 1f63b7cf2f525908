"""``inspect`` and ``convert`` for a model that comes as an ONNX file."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onnx import helper

from .._text import printable
from ..base import MXNetError
from ..onnx._graphs import all_nodes
from ..onnx._import.file import File
from ..onnx._import.model import Dims, Imported, declared_dims
from .inspection import ShapesFor, table


def _spelled(dims: Dims | None) -> str:
    return "?" if dims is None else f"({', '.join(str(size or '?') for size in dims)})"


def _type_name(code: int) -> str:
    return helper.tensor_dtype_to_np_dtype(code).name if code else "?"


def shapes_of(file: File, shapes_for: ShapesFor) -> tuple[dict[str, Any], dict[str, Any]]:
    """The shapes that the user has given, and those of all inputs."""
    given = shapes_for([declared.name for declared in file.inputs])
    return given, {declared.name: declared_dims(declared) for declared in file.inputs} | given


def report(path: Path, shapes_for: ShapesFor) -> Iterator[str]:
    file = File(path)
    model, (given, inputs) = file.model, shapes_of(file, shapes_for)
    outputs = {declared.name: declared_dims(declared) for declared in model.graph.output}
    try:
        imported, verdict = Imported(file, given), "The model can be imported."
        for name, shape in zip(outputs, imported.output_shapes, strict=False):
            outputs[name] = shape if given and None not in shape else outputs[name] or shape
    except MXNetError as error:
        verdict = str(error)
    opsets = ", ".join(f"{opset.domain} {opset.version}".strip() for opset in model.opset_import)
    writer = f"{model.producer_name} {model.producer_version}".strip()
    yield printable(f"ONNX: {path} (opset {opsets}{writer and ', by '}{writer})")
    counts = [math.prod(tensor.dims) for tensor in model.graph.initializer]
    yield f"Arrays: {len(counts):,} arrays, {sum(counts):,} values"
    for heading, side, shapes in (
        ("Input", file.inputs, inputs),
        ("Output", model.graph.output, outputs),
    ):
        rows = (
            (x.name, _spelled(shapes[x.name]), _type_name(x.type.tensor_type.elem_type))
            for x in side
        )
        yield from table((heading, "Shape", "Type"), rows)
    operators = Counter(f"{n.domain}.{n.op_type}".lstrip(".") for n in all_nodes(model.graph.node))
    yield from table(("Operator", "Count"), operators.most_common())
    yield ""
    yield from map(printable, verdict.splitlines())
