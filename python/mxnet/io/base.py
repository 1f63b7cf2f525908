"""What every data iterator is, and what it yields."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._docstrings import Documented
from .._typing import DType

if TYPE_CHECKING:
    from .._typing import Descriptions

__all__ = ["DataBatch", "DataDesc", "DataIter"]


class DataDesc(namedtuple("DataDesc", ["name", "shape"])):
    """Describes an input. It unpacks as (name, shape), and also has ``dtype`` and ``layout``.

    Args:
        name: The variable that the input is for.
        shape: That of a whole batch.
        dtype: The type of the elements.
        layout: A letter for each axis, with "N" for the samples.
    """

    dtype: Any
    layout: str | None

    def __new__(
        cls, name: str, shape: Any, dtype: DType = np.float32, layout: str | None = "NCHW"
    ) -> DataDesc:
        description = super().__new__(cls, name, shape)
        description.dtype, description.layout = dtype, layout
        return description

    def __repr__(self) -> str:
        return f"DataDesc[{self.name},{self.shape},{self.dtype},{self.layout}]"

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        """Return where "N" is in a layout: 0 for None, and -1 if it has no batch axis.

        Args:
            layout: Such as "NCHW".
        """
        return 0 if layout is None else layout.find("N")

    @staticmethod
    def get_list(
        shapes: Sequence[tuple[str, Any]], types: Sequence[tuple[str, Any]] | None
    ) -> list[DataDesc]:
        """Make a list of descriptions.

        Args:
            shapes: (name, shape) pairs.
            types: (name, dtype) pairs, or None for float32.
        """
        if types is None:
            return [DataDesc(name, shape) for name, shape in shapes]
        dtypes = dict(types)
        return [DataDesc(name, shape, dtypes[name]) for name, shape in shapes]


class DataBatch:
    """What a DataIter yields.

    Args:
        data: The list of inputs.
        label: The list of labels.
        pad: The number of samples at the end that only fill the batch up.
        index: The ids of the samples.
        bucket_key: Which graph of a BucketingModule the batch is for.
        provide_data, provide_label: The DataDesc of its arrays, where batches differ in shape.
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        pad: int | None = None,
        index: Any = None,
        bucket_key: Any = None,
        provide_data: Descriptions | None = None,
        provide_label: Descriptions | None = None,
    ) -> None:
        for name, arrays in (("data", data), ("label", label)):
            if not isinstance(arrays, list | tuple | None):
                raise AssertionError(
                    f"DataBatch: {name} must be a list of arrays, not {type(arrays).__name__}"
                )
        self.data, self.label, self.pad, self.index = data, label, pad, index
        self.bucket_key = bucket_key
        self.provide_data, self.provide_label = provide_data, provide_label

    def __str__(self) -> str:
        data = [array.shape for array in self.data]
        label = [array.shape for array in self.label] if self.label else None
        return f"{type(self).__name__}: data shapes: {data} label shapes: {label}"


class DataIter(Documented):
    """An iterator of DataBatch that ``reset`` takes back to the start.

    A subclass defines ``next``, or else ``iter_next`` and the ``get`` methods. For a Module it
    also lists its arrays, as DataDesc, in ``provide_data`` and ``provide_label``.

    Args:
        batch_size: The number of samples in a batch.
    """

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> DataIter:
        return self

    def __next__(self) -> Any:
        return self.next()

    def reset(self) -> None:
        """Begin a new pass."""

    def next(self) -> Any:
        """Return the next batch, or raise StopIteration."""
        if not self.iter_next():
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def iter_next(self) -> Any:
        """Move to the next batch, and return whether there is one."""

    def getdata(self) -> Any:
        """Return the inputs of the current batch."""

    def getlabel(self) -> Any:
        """Return the labels of the current batch."""

    def getindex(self) -> Any:
        """Return the ids of the samples in the current batch, if they have any."""

    def getpad(self) -> Any:
        """Return how many samples only fill the current batch up."""


class _BatchHolder(DataIter):
    """An iterator whose ``iter_next`` leaves a whole batch in ``current_batch``."""

    current_batch: Any = None

    def getdata(self) -> Any:
        return self.current_batch.data

    def getlabel(self) -> Any:
        return self.current_batch.label

    def getindex(self) -> Any:
        return self.current_batch.index

    def getpad(self) -> Any:
        return self.current_batch.pad
