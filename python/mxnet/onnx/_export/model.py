"""From a caller's arguments to a checked file."""

import logging
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from ... import _saved_models
from ..._files import local_path
from ..._steps import LOSS_LAYERS, Steps
from ...base import MXNetError
from ...ndarray.ndarray import NDArray
from ...symbol.symbol import Symbol
from ...util import is_np_shape
from .._support import ATTENTION_OPSET, USUAL_OPSET, check_opset, read_exportable, refusal
from .builder import Builder, Tensor, onnx_dtype
from .quantized import in_qdq_form
from .sampling import Sampler
from .signature import Signature
from .sizes import merged_shape
from .translation import Translation
from .weights import Weights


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


def _is_unrolled(steps: Steps, inferred: list[list[Any]]) -> bool:
    """Whether some operator has primitives for each element of a dynamic axis."""
    for step in steps.steps:
        given = {tuple(shapes[entry] for entry in step.inputs) for shapes in inferred}
        if step.is_procedure or step.operator in LOSS_LAYERS or any(None in each for each in given):
            continue
        ends = (pick(given, key=lambda shapes: sum(map(sum, shapes))) for pick in (min, max))
        types = ([(shape, np.dtype(np.float32)) for shape in shapes] for shapes in ends)
        few, many = (
            (len(steps.lowerer.lower(step.position, each, None)[0]) for each in types)
            if len(given) > 1
            else (1, 1)
        )
        if many > 2 * few + 16:
            return True
    return False


def _check(model: onnx.ModelProto, weights: Weights, annotate: bool) -> None:
    """The weights stand in as inputs, which spares copies of them."""
    count = len(model.graph.input)
    model.graph.input.extend(weights.declarations())
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise MXNetError(f"the model cannot be exported: {error}") from error
    if annotate:
        model.graph.value_info.extend(onnx.shape_inference.infer_shapes(model).graph.value_info)
    del model.graph.input[count:]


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
    numpy_shape = is_np_shape() if symbol is sym else _saved_models.is_numpy_graph(sym)
    output_names = symbol.list_outputs()
    symbol, arrays = in_qdq_form(symbol, arrays)
    steps = Steps(symbol, numpy_shape)
    weights = {n: _values_of(n, arrays[n]) for n in steps.variables.values() if n in arrays}
    signature = Signature(
        steps.inputs(arrays), [n for n in symbol.list_inputs() if n not in arrays]
    )
    input_dtypes = signature.dtypes(dtypes)

    def infer(inputs: Mapping[str, Any]) -> list[Any]:
        return steps.shapes({name: values.shape for name, values in weights.items()} | {**inputs})

    sampler = Sampler(*signature.shapes(shapes, dynamic, patterns), infer)
    samples = sampler.samples()
    inferred = list(map(infer, samples))
    if sampler.groups and not _is_unrolled(steps, inferred):
        huge = sampler.huge_samples()
        samples, inferred = samples + huge, inferred + list(map(infer, huge))
    has_attention = any(step.operator == "_contrib_attention" for step in steps.steps)
    graph = Builder(opset or (ATTENTION_OPSET if has_attention else USUAL_OPSET))
    inputs = {
        name: Tensor(graph.unique(name), dtype, merged_shape(sample[name] for sample in samples))
        for name, dtype in input_dtypes.items()
    }
    graph.begin("", inputs.values())
    names = [graph.unique(re.sub(r"_output(?=\d*$)", "", name)) for name in output_names]
    variables = dict(inputs)
    for name, values in weights.items():
        graph.constant(values, name)
        variables[name] = Tensor(values, values.dtype, values.shape)
    translation = Translation(graph, steps, inferred, [*map(infer, sampler.probes())])
    results = translation.run(variables)
    if translation.problems:
        raise refusal("exported", translation.problems)

    labels = {
        inputs[name].shape[axis]: label for label, ((name, axis), *_) in sampler.groups.items()
    }
    model, large = graph.finish(inputs, dict(zip(names, results, strict=True)), labels)
    _check(model, large, annotate)
    large.save(model, path)
    if verbose:
        logging.info(
            "Exported %d nodes in opset %d to %s", len(model.graph.node), graph.opset, path
        )
