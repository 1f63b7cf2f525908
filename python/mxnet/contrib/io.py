"""Feeds a Module from a Gluon DataLoader."""

from __future__ import annotations

from typing import Any

from .. import ndarray as nd
from .._typing import DType
from ..io import DataDesc, DataIter

__all__ = ["DataLoaderIter"]


class DataLoaderIter(DataIter):
    """A DataLoader as a DataIter, for a Module. Zeros fill a short batch up.

    Args:
        loader: It gives (data, label).
        data_name, label_name: The names of the two arrays.
        dtype: The type that both are converted to.
    """

    def __init__(
        self,
        loader: Any,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: DType = "float32",
    ) -> None:
        data, label = next(iter(loader))
        super().__init__(data.shape[0])
        self._loader, self.dtype = loader, dtype
        self.provide_data = [DataDesc(data_name, data.shape, dtype)]
        self.provide_label = [DataDesc(label_name, label.shape, dtype)]
        self._current_batch: Any = None
        self.reset()

    def reset(self) -> None:
        self._iter = iter(self._loader)

    def iter_next(self) -> bool:
        self._current_batch = next(self._iter, None)
        return self._current_batch is not None

    def _filled(self, array: Any) -> list[Any]:
        array = array.astype(self.dtype)
        if missing := self.getpad():
            filling = nd.zeros((missing, *array.shape[1:]), array.context, self.dtype)
            array = nd.concat(array, filling, dim=0)
        return [array]

    def getdata(self) -> list[Any]:
        return self._filled(self._current_batch[0])

    def getlabel(self) -> list[Any]:
        return self._filled(self._current_batch[1])

    def getpad(self) -> int:
        return int(self.batch_size - self._current_batch[0].shape[0])
