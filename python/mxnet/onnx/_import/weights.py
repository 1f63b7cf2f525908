"""Which initializers are weights. ONNX does not tell them from the constants of formulas."""

import math
from collections import defaultdict
from functools import partial

import numpy as np
import onnx
from onnx import helper

from ... import symbol as sym
from .._graphs import all_nodes
from . import parameters
from .file import File
from .tensor import MOST_KNOWN, Tensor, check_dtype, constant, held, is_float

_LAYERS = {"Conv", "ConvTranspose", "Gemm", "MatMul", "Gather", "LSTM", "GRU", "RNN"}
_FORMULAS = {"Sub", "Div", "Pow", "Where", "Clip", "Min", "Max", "Equal", "Less", "Greater", "Pad"}
_FORMULAS |= {"QuantizeLinear", "DequantizeLinear"}
_BEFORE_WAVES = {"Mul", "MatMul", "Cast", "Identity", "Expand", "Unsqueeze", "Reshape"}
_BEFORE_WAVES |= {"Transpose", "Concat"}
# Only a mask holds a number this far below zero.
_MASKED = -1e4
# A weight this small might also serve as a setting, such as the scales of Resize.
_MOST_KNOWN_WEIGHTS = 16


class Initializers:
    def __init__(self, file: File) -> None:
        self._file = file
        self._readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
        for node in all_nodes(file.model.graph.node):
            if node.op_type != "Shape":
                for name in node.input:
                    self._readers[name].append(node)

    def _is_frequency(self, name: str, depth: int = 10) -> bool:
        """Whether it only ever ends in a sine or cosine, as that of rotary positions does."""
        return bool(self._readers[name]) and all(
            node.op_type in ("Sin", "Cos")
            or (
                node.op_type in _BEFORE_WAVES
                and depth > 0
                and self._is_frequency(node.output[0], depth - 1)
            )
            for node in self._readers[name]
        )

    def _is_weight(self, proto: onnx.TensorProto) -> bool:
        operators = {node.op_type for node in self._readers[proto.name]}
        if math.prod(proto.dims) <= 1 or operators <= _FORMULAS or self._is_frequency(proto.name):
            return False
        may_be_mask = len(proto.dims) > 1 and operators.isdisjoint(_LAYERS)
        return not may_be_mask or float(np.min(self._file.read(proto))) > _MASKED

    def tensor(self, proto: onnx.TensorProto) -> Tensor:
        name, shape, read = proto.name, tuple(proto.dims), partial(self._file.read, proto)
        dtype, count = (
            check_dtype(helper.tensor_dtype_to_np_dtype(proto.data_type)),
            math.prod(shape),
        )
        add = parameters.current.get().add
        new_variable = partial(add, name, shape, dtype, read)
        weight = Tensor(new_variable, dtype, shape)
        if is_float(dtype) and self._is_weight(proto):
            if count <= _MOST_KNOWN_WEIGHTS:
                weight.known, weight.learns = read(), True
            result = weight
        elif count <= MOST_KNOWN:
            result = constant(read(), dtype, name)
        else:
            result = Tensor(partial(held, name, shape, dtype, read), dtype, shape)
        result.new_variable = new_variable
        if is_float(dtype) and count == 1 and shape and len(self._readers[name]) == 1:
            result.as_weight = weight
        if len(shape) == 2 and result.weight is weight:
            # A weight that is read twice stays one, as tied embeddings must.
            is_shared = len(self._readers[name]) > 1
            turned = partial(add, name, shape[::-1], dtype, read, transposed=True)
            build = (lambda: sym.transpose(weight.symbol)) if is_shared else turned
            result.as_transposed = Tensor(build, dtype, shape[::-1])
        return result
