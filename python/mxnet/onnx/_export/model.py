"""From a caller's arguments to a checked file."""

import logging
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper

from ... import _saved_models
from ..._files import local_path, replacing
from ..._steps import Steps
from ...base import MXNetError
from ...ndarray.ndarray import NDArray
from ...symbol.symbol import Symbol
from ...util import is_np_shape
from .._support import ATTENTION_OPSET, OPSETS, Unsupported, check_opset, read_exportable
from .builder import Builder, Tensor, onnx_dtype
from .sampling import Sampler
from .signature import Signature
from .sizes import Size, Varying, merged_shape
from .translation import Translation


def _symbol_of(given: Any) -> Symbol:
    if isinstance(given, Symbol):
        return given
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"sym must be a Symbol or its file, not {type(given).__name__}")
    return read_exportable(given)


def _arrays_of(given: Any) -> dict[str, Any]:
    if isinstance(given, str | os.PathLike):
        given = _saved_models.read_arrays(given)
    parts = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(part, Mapping) for part in parts):
        raise TypeError(f"params must be a file or a dict of arrays, not {type(given).__name__}")
    return _saved_models.without_roles({name: part[name] for part in parts for name in part})


def _values_of(name: str, array: Any) -> np.ndarray[Any, Any]:
    if not isinstance(array, NDArray | np.ndarray):
        raise TypeError(f"the parameter '{name}' must be an array, not {type(array).__name__}")
    values = array.asnumpy() if isinstance(array, NDArray) else array
    return values.view(onnx_dtype(values.dtype))


def _declare(name: str, tensor: Tensor, labels: dict[Size, str]) -> onnx.ValueInfoProto:
    shape = [
        labels.setdefault(size, f"{name}_dim{axis}") if isinstance(size, Varying) else size
        for axis, size in enumerate(tensor.shape)
    ]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(tensor.dtype), shape)


def _assemble(
    graph: Builder, inputs: dict[str, Tensor], outputs: dict[str, Tensor], labels: dict[Size, str]
) -> onnx.ModelProto:
    declared = [[_declare(*pair, labels) for pair in side.items()] for side in (inputs, outputs)]
    opsets = [helper.make_opsetid("", graph.opset)]
    model = helper.make_model(
        helper.make_graph([], "model", declared[0], declared[1]),
        producer_name="mxrt",
        opset_imports=opsets,
        # The oldest that will do, since runtimes refuse any newer than themselves.
        ir_version=helper.find_min_ir_version_for(opsets),
    )
    graph.finish(model.graph, outputs)
    return model


def export(
    sym: Any,
    params: Any,
    path: Any,
    *,
    shapes: Any,
    dtypes: Any,
    dynamic: bool,
    patterns: Any,
    opset: int | None,
    annotate: bool,
    verbose: bool,
) -> None:
    check_opset(opset)
    if not local_path(path).parent.is_dir():
        raise FileNotFoundError(f"there is no folder {local_path(path).parent} to write {path} in")
    symbol, arrays = _symbol_of(sym), _arrays_of(params)
    steps = Steps(symbol, is_np_shape() if symbol is sym else _saved_models.is_numpy_graph(sym))
    weights = {n: _values_of(n, arrays[n]) for n in steps.variables.values() if n in arrays}
    signature = Signature(
        steps.inputs(arrays), [n for n in symbol.list_inputs() if n not in arrays]
    )
    input_dtypes = signature.dtypes(dtypes)

    def infer(inputs: Mapping[str, Any]) -> list[Any]:
        return steps.shapes({name: values.shape for name, values in weights.items()} | {**inputs})

    sampler = Sampler(*signature.shapes(shapes, dynamic, patterns), infer)
    samples = sampler.samples()
    has_attention = any(step.operator == "_contrib_attention" for step in steps.steps)
    graph = Builder(opset or (ATTENTION_OPSET if has_attention else OPSETS[0]))
    inputs = {
        name: Tensor(graph.unique(name), dtype, merged_shape(sample[name] for sample in samples))
        for name, dtype in input_dtypes.items()
    }
    graph.begin("", inputs.values())
    names = [graph.unique(re.sub(r"_output(?=\d*$)", "", name)) for name in symbol.list_outputs()]
    variables = dict(inputs)
    for name, values in weights.items():
        graph.constant(values, name)
        variables[name] = Tensor(values, values.dtype, values.shape)
    results = Translation(graph, steps, [infer(sample) for sample in samples]).run(variables)

    labels = {
        inputs[name].shape[axis]: label for label, ((name, axis), *_) in sampler.groups.items()
    }
    try:
        model = _assemble(graph, inputs, dict(zip(names, results, strict=True)), labels)
        if annotate:
            model = onnx.shape_inference.infer_shapes(model)
        contents = model.SerializeToString()
        onnx.checker.check_model(contents, full_check=True)
    except (
        Unsupported,
        onnx.checker.ValidationError,
        onnx.shape_inference.InferenceError,
    ) as error:
        raise MXNetError(f"the model cannot be exported: {error}") from error
    with replacing(path) as file:
        file.write(contents)
    if verbose:
        logging.info(
            "Exported %d nodes in opset %d to %s", len(model.graph.node), graph.opset, path
        )
