"""The large constants of a model. They join it only after it has been checked."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..._files import local_path, replacing, together

# What protobuf can hold, less room for the weights' names and shapes.
MOST_BYTES = onnx.checker.MAXIMUM_PROTOBUF - 2**24
# So that a runtime can map each from the file.
_ALIGNMENT = 4096


class Weights(dict[str, np.ndarray[Any, Any]]):
    def declarations(self) -> Iterator[onnx.ValueInfoProto]:
        for name, values in self.items():
            code = helper.np_dtype_to_tensor_dtype(values.dtype)
            yield helper.make_tensor_value_info(name, code, values.shape)

    def tensors(self) -> Iterator[onnx.TensorProto]:
        return (numpy_helper.from_array(values, name) for name, values in self.items())

    def _written_to(self, file: BinaryIO, location: str) -> Iterator[onnx.TensorProto]:
        offset = 0
        for name, values in self.items():
            code = helper.np_dtype_to_tensor_dtype(values.dtype)
            tensor = onnx.TensorProto(name=name, data_type=code, dims=values.shape)
            tensor.data_location = tensor.EXTERNAL
            offset += file.write(bytes(-offset % _ALIGNMENT))
            for key, value in {
                "location": location,
                "offset": offset,
                "length": values.nbytes,
            }.items():
                tensor.external_data.add(key=key, value=str(value))
            offset += file.write(np.ascontiguousarray(values).view(np.uint8).data)
            yield tensor

    def save(self, model: onnx.ModelProto, path: Any) -> None:
        """Inside the model's file if they fit, and else in one beside it."""
        if model.ByteSize() + sum(values.nbytes for values in self.values()) <= MOST_BYTES:
            model.graph.initializer.extend(self.tensors())
            with replacing(path) as file:
                file.write(model.SerializeToString())
            return
        beside = Path(f"{local_path(path)}.data")
        with together(beside, path):
            with replacing(beside) as file:
                model.graph.initializer.extend(self._written_to(file, beside.name))
            with replacing(path) as file:
                file.write(model.SerializeToString())
