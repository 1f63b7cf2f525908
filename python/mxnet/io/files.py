"""The iterators that the library runs on threads of its own: CSVIter, ImageRecordIter and so on."""

import inspect
import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._operator_docs import attribute_entry
from .._operators import _default
from .base import DataBatch, DataDesc, _BatchHolder

__all__ = [
    "CSVIter",
    "ImageDetRecordIter",
    "ImageRecordInt8Iter",
    "ImageRecordIter",
    "ImageRecordIter_v1",
    "ImageRecordUInt8Iter",
    "ImageRecordUInt8Iter_v1",
    "LibSVMIter",
    "MNISTIter",
    "MXDataIter",
]

_ITERATORS = {name: (doc, attributes) for name, doc, attributes in _core.all_iterators()}


class MXDataIter(_BatchHolder):
    """What ``CSVIter``, ``ImageRecordIter`` and their like return. Each batch has new arrays.

    Args:
        handle: The library's iterator.
        data_name, label_name: The names of the two arrays.
        **_: Ignored.
    """

    def __init__(
        self,
        handle: _core.Iterator,
        data_name: str = "data",
        label_name: str = "softmax_label",
        **_: Any,
    ) -> None:
        data, label = handle.types()
        super().__init__(data[0][0])
        self.handle, self._repeats = handle, False
        # Whether `current_batch` was read ahead of the first `next`, which then returns it.
        self._is_ahead = False
        self.provide_data = [DataDesc(data_name, *data)]
        self.provide_label = [DataDesc(label_name, *label)]

    def debug_skip_load(self) -> None:
        """Repeat one batch without end, to time a model apart from its input."""
        self._repeats = True

    def reset(self) -> None:
        self._is_ahead = False
        self.handle.reset()

    def _latest(self) -> Any:
        """Before any ``next``, that is the first batch."""
        if self.current_batch is None:
            self.next()
            self._is_ahead = True
        return self.current_batch

    @property
    def first_batch(self) -> Any:
        """The batch that the first ``next`` returns, or None once it has."""
        batch = self._latest()
        return batch if self._is_ahead else None

    def iter_next(self) -> bool:
        if self._is_ahead or (self._repeats and self.current_batch is not None):
            self._is_ahead = False
            return True
        if (batch := self.handle.next()) is None:
            return False
        data, label, index, pad = batch
        self.current_batch = DataBatch([data], [label], pad, np.array(index, np.uint64))
        return True

    def next(self) -> Any:
        if not self.iter_next():
            raise StopIteration
        return self.current_batch

    def getdata(self) -> Any:
        """Return the current batch's data, which unlike in other iterators is not in a list."""
        return self._latest().data[0]

    def getlabel(self) -> Any:
        """Return the current batch's label, which is not in a list either."""
        return self._latest().label[0]

    def getindex(self) -> Any:
        return self._latest().index

    def getpad(self) -> Any:
        return self._latest().pad


def _make_function(name: str) -> Callable[..., MXDataIter]:
    doc, attributes = _ITERATORS[name]
    texts = {info.name for info in attributes if info.type == "str"}

    def create(
        *, data_name: str = "data", label_name: str = "softmax_label", **given: Any
    ) -> MXDataIter:
        for key in texts & given.keys():
            if isinstance(given[key], str | os.PathLike):
                given[key] = os.fsencode(given[key])
        handle = _core.Iterator(name, given)
        for message in handle.warnings():
            warnings.warn(f"{name}: {message}", stacklevel=2)
        return MXDataIter(handle, data_name, label_name)

    lines = [doc, "", "Args:", "    data_name, label_name: The names of the two arrays."]
    defaults: dict[str, Any] = {"data_name": "data", "label_name": "softmax_label"}
    for info in attributes:
        lines.append(attribute_entry(info))
        required = info.default is None
        defaults[info.name] = inspect.Parameter.empty if required else _default(info.default)
    create.__name__ = create.__qualname__ = name
    create.__doc__ = "\n".join(lines)
    vars(create)["__signature__"] = inspect.Signature(
        [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=default)
            for key, default in defaults.items()
        ]
    )
    return create


CSVIter = _make_function("CSVIter")
ImageDetRecordIter = _make_function("ImageDetRecordIter")
ImageRecordInt8Iter = _make_function("ImageRecordInt8Iter")
ImageRecordIter = _make_function("ImageRecordIter")
ImageRecordIter_v1 = _make_function("ImageRecordIter_v1")
ImageRecordUInt8Iter = _make_function("ImageRecordUInt8Iter")
ImageRecordUInt8Iter_v1 = _make_function("ImageRecordUInt8Iter_v1")
LibSVMIter = _make_function("LibSVMIter")
MNISTIter = _make_function("MNISTIter")
