"""Reading an ONNX file, without its weights.

Protobuf would hold a second copy of all of them. So each large one is cut out before parsing, and
noted as external data that lies in the model's own file.
"""

import math
import mmap
import os
import weakref
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper

from ..._files import local_path
from ..._typing import FileName
from ...base import MXNetError
from .parameters import Array

_LEAST_LEFT_IN_FILE = 4096
_GRAPH = onnx.ModelProto.GRAPH_FIELD_NUMBER
_INITIALIZER = onnx.GraphProto.INITIALIZER_FIELD_NUMBER
# A packed list of float32 has the same bytes as raw data.
_DATA = onnx.TensorProto.RAW_DATA_FIELD_NUMBER, onnx.TensorProto.FLOAT_DATA_FIELD_NUMBER
_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}

Span = tuple[int, int]


def _varint(data: mmap.mmap, place: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[place : place + 10]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, place + index + 1
    raise DecodeError


def _fields(data: mmap.mmap, place: int, end: int) -> Iterator[tuple[int, int, Span]]:
    """Of each field of a message: the number if it has a length, the start, and the contents."""
    while place < end:
        tag, start = _varint(data, place)
        number, kind = divmod(tag, 8)
        if kind == _LENGTH_DELIMITED:
            length, start = _varint(data, start)
        elif kind == _VARINT:
            length = _varint(data, start)[1] - start
        else:
            length = _FIXED_WIDTHS.get(kind, end)
        if number == 0 or start + length > end:
            raise DecodeError
        yield number if kind == _LENGTH_DELIMITED else 0, place, (start, start + length)
        place = start + length


def _split(data: mmap.mmap, message: Span, *numbers: int) -> tuple[bytes, list[Span]]:
    """A message without some fields, and the contents of those."""
    rest, found = [], []
    for field, start, contents in _fields(data, *message):
        if field in numbers:
            found.append(contents)
        else:
            rest.append(data[start : contents[1]])
    return b"".join(rest), found


class File:
    def __init__(self, name: FileName, model: onnx.ModelProto | None = None) -> None:
        """A model that is given stands for the file's contents."""
        self.name, self.model = name, model or onnx.ModelProto()
        if model is not None:
            return
        self._path = local_path(name)
        # It stays open, since another save may take its name before the weights are read.
        self._own = self._path.open("rb")
        weakref.finalize(self, self._own.close)
        try:
            if size := os.fstat(self._own.fileno()).st_size:
                with mmap.mmap(self._own.fileno(), 0, access=mmap.ACCESS_READ) as data:
                    self._parse(data, size)
            else:  # a pipe
                self.model.MergeFromString(self._own.read())
        except DecodeError as error:
            raise MXNetError(f"{name} is cut short, or is no ONNX file") from error
        if not self.model.graph.output:
            raise MXNetError(f"{name} holds no ONNX model")

    def _parse(self, data: mmap.mmap, size: int) -> None:
        rest, graphs = _split(data, (0, size), _GRAPH)
        self.model.MergeFromString(rest)
        for graph in graphs:
            rest, tensors = _split(data, graph, _INITIALIZER)
            self.model.graph.MergeFromString(rest)
            for start, end in tensors:
                tensor = self.model.graph.initializer.add()
                is_large = end - start >= _LEAST_LEFT_IN_FILE
                rest, raw = _split(data, (start, end), *_DATA) if is_large else (b"", [])
                tensor.MergeFromString(rest if len(raw) == 1 else data[start:end])
                if len(raw) == 1:
                    first, last = raw[0]
                    tensor.data_location = tensor.EXTERNAL
                    tensor.external_data.add(key="offset", value=str(first))
                    tensor.external_data.add(key="length", value=str(last - first))

    @property
    def inputs(self) -> list[onnx.ValueInfoProto]:
        """Old files list their weights among the inputs."""
        weights = {tensor.name for tensor in self.model.graph.initializer}
        return [declared for declared in self.model.graph.input if declared.name not in weights]

    def _beside(self, location: str) -> Path:
        # Links are followed, since caches of models are made of them.
        if Path(location).is_absolute() or ".." in Path(location).parts:
            raise MXNetError(f"{self.name} has weights outside its folder, in {location}")
        path = self._path.parent / location
        if not path.is_file():
            raise MXNetError(f"{self.name} needs its weights in a file beside it: {location}")
        return path

    def read(self, tensor: onnx.TensorProto) -> Array:
        problem = f"{self.name} has too little or too much data for '{tensor.name}'"
        if tensor.data_location != tensor.EXTERNAL:
            try:
                return numpy_helper.to_array(tensor)
            except ValueError as error:
                raise MXNetError(problem) from error
        facts = {entry.key: entry.value for entry in tensor.external_data}
        dtype, count = helper.tensor_dtype_to_np_dtype(tensor.data_type), math.prod(tensor.dims)
        offset, length = int(facts.get("offset", 0)), count * dtype.itemsize
        location = facts.get("location")
        with self._beside(location).open("rb") if location else nullcontext(self._own) as file:
            room = os.fstat(file.fileno()).st_size - offset
            if int(facts.get("length", length)) != length or length > room or offset < 0:
                raise MXNetError(problem)
            file.seek(offset)
            return np.fromfile(file, dtype, count).reshape(tensor.dims)
