"""Reading an ONNX file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from ... import symbol as sym
from ..._files import local_path
from ...base import MXNetError
from ...context import cpu
from ...gluon import SymbolBlock
from ...ndarray.creation import array
from ...ndarray.ndarray import NDArray
from ...ndarray.utils import FileName
from .translation import Dims, Translation, dims_of, dtype_of


def _read(path: FileName, with_weights: bool) -> onnx.ModelProto:
    try:
        model = onnx.load(local_path(path), "protobuf", load_external_data=with_weights)
    except DecodeError as error:
        raise MXNetError(f"{path} is cut short, or is no ONNX file") from error
    except onnx.checker.ValidationError as error:
        raise MXNetError(f"{path} needs its weights in a file beside it: {error}") from error
    if not model.graph.output:
        raise MXNetError(f"{path} holds no ONNX model")
    return model


def _inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Old files list their weights among the inputs."""
    weights = {tensor.name for tensor in graph.initializer}
    return [declared for declared in graph.input if declared.name not in weights]


def metadata(path: FileName) -> dict[str, list[tuple[Any, ...]]]:
    def described(declared: onnx.ValueInfoProto) -> tuple[str, tuple[int, ...]]:
        return declared.name, tuple(dim.dim_value for dim in declared.type.tensor_type.shape.dim)

    graph = _read(path, with_weights=False).graph
    return {
        "input_tensor_data": [
            (*described(x), x.type.tensor_type.elem_type) for x in _inputs(graph)
        ],
        "output_tensor_data": list(map(described, graph.output)),
    }


class Imported:
    def __init__(self, path: FileName, shapes: Mapping[str, Sequence[int]]) -> None:
        model = _read(path, with_weights=True)
        opsets = {opset.domain or "ai.onnx": opset.version for opset in model.opset_import}
        if model.functions:
            model = onnx.inliner.inline_local_functions(model)
        self._dtypes = {declared.name: dtype_of(declared.type) for declared in _inputs(model.graph)}
        dims: dict[str, Dims | None] = {d.name: dims_of(d.type) for d in _inputs(model.graph)}
        for name, shape in shapes.items():
            if name not in dims:
                raise MXNetError(f"{path} has no input '{name}'. It has {', '.join(dims)}.")
            dims[name] = list(map(int, shape))
        translation = Translation(model.graph, opsets.get("ai.onnx", 1), dims)
        try:
            self.symbol = translation.run()
        except onnx.checker.ValidationError as error:
            raise MXNetError(f"{path} is no valid ONNX model: {error}") from error
        values = translation.parameters.arrays

        def arrays(names: list[str]) -> dict[str, NDArray]:
            return {n: array(values[n], cpu(), values[n].dtype) for n in names if n in values}

        self.arguments = arrays(self.symbol.list_arguments())
        self.auxiliary = arrays(self.symbol.list_auxiliary_states())

    def block(self, ctx: Any) -> SymbolBlock:
        inputs = [sym.var(name, dtype=dtype) for name, dtype in self._dtypes.items()]
        block = SymbolBlock(self.symbol, inputs)
        arrays = self.arguments | self.auxiliary
        for name, parameter in block.params.items():
            if not np.issubdtype(arrays[name].dtype, np.floating):
                parameter.grad_req = "null"
        block.params.load_dict(arrays, ctx, cast_dtype=True, dtype_source="saved")
        return block
