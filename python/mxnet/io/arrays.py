"""Batches from arrays."""

import warnings
from typing import Any

import numpy as np

from .base import DataDesc, DataIter
from .utils import Positions, _init_data, _is_csr, _is_on_disk, _take

__all__ = ["NDArrayIter"]


class _Pass:
    """The positions of the samples in each batch, for one rule about a short last batch."""

    def __init__(self, who: str, batch_size: int, last_batch_handle: str) -> None:
        if last_batch_handle not in ("pad", "discard", "roll_over"):
            raise ValueError(
                f"{who}: last_batch_handle is 'pad', 'discard' or 'roll_over', "
                f"not {last_batch_handle!r}"
            )
        if batch_size < 1:
            raise ValueError(f"{who}: batch_size must be at least 1, not {batch_size}")
        self._batch_size, self._handle = batch_size, last_batch_handle
        self.left_over: Positions = np.zeros(0, np.int64)

    def begin(self, order: Positions) -> None:
        self.carried = len(self.left_over)
        self._order = np.concatenate([self.left_over, order])
        self.left_over, self._next = self.left_over[:0], 0

    def advance(self) -> tuple[Positions, int] | None:
        """Return the positions of the next batch, and its ``pad``."""
        start, self._next = self._next, self._next + self._batch_size
        positions = self._order[start : self._next]
        missing = self._batch_size - len(positions)
        if not missing:
            # 1.9.1 counts the samples that rolled over as padding.
            return positions, self.carried if start == 0 else 0
        if len(positions) and self._handle == "pad":
            return np.concatenate([positions, np.resize(self._order, missing)]), missing
        if len(positions) and self._handle == "roll_over":
            self.left_over = positions
        return None


class NDArrayIter(DataIter):
    """Batches from NDArrays, NumPy or SciPy arrays (as float32) or h5py data sets.

    Args:
        data: The inputs: an array, or a list or dict of them.
        label: The labels, likewise.
        batch_size: The number of samples in a batch.
        shuffle: Take a new order for each pass, from NumPy's global generator.
        last_batch_handle: What becomes of a short last batch: "pad" fills it from the start,
            "discard" drops it, and "roll_over" begins the next pass with it.
        data_name: The name of an input that is not in a dict.
        label_name: The name of such a label.
        layout: Its "N" marks the axis of the samples.

    Example:
        >>> batches = mx.io.NDArrayIter(mx.nd.ones((10, 3)), mx.nd.arange(10), batch_size=4)
        >>> [(batch.data[0].shape, batch.pad) for batch in batches]
        [((4, 3), 0), ((4, 3), 0), ((4, 3), 2)]
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: str = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
        layout: str = "NCHW",
    ) -> None:
        super().__init__(batch_size)
        self._pass = _Pass("NDArrayIter", batch_size, last_batch_handle)
        self.shuffle, self.last_batch_handle, self.layout = shuffle, last_batch_handle, layout
        self._axis = DataDesc.get_batch_axis(layout)
        if self._axis < 0:
            raise ValueError(f"NDArrayIter: layout {layout!r} has no 'N' for the samples")
        self.data = self._sources(data, False, data_name)
        self.label = self._sources(label, True, label_name)
        self.data_list = [array for _, array in self.data + self.label]
        self.num_source = len(self.data_list)
        self.num_data = self._count_samples()
        if last_batch_handle != "discard" and any(map(_is_csr, self.data_list)):
            raise NotImplementedError("NDArrayIter: csr arrays need last_batch_handle='discard'")
        self.idx = np.arange(self.num_data)
        self._shuffler = self.idx.copy()
        self.reset()

    def _sources(self, arrays: Any, allow_empty: bool, name: str) -> list[tuple[str, Any]]:
        def converted(array: Any) -> Any:
            # Programs rely on 1.9.1's shuffling, which makes float32 of every dense array.
            if self.shuffle and not (_is_on_disk(array) or _is_csr(array)):
                return array.astype(np.float32, copy=False)
            return array

        return [(key, converted(array)) for key, array in _init_data(arrays, allow_empty, name)]

    def _count_samples(self) -> int:
        first_name, first = self.data[0]
        axis = self._axis
        for name, array in self.data + self.label:
            problem = f"NDArrayIter: {name} has shape {array.shape}, which along axis {axis}"
            if len(array.shape) <= axis or array.shape[axis] < first.shape[axis]:
                raise ValueError(f"{problem} lacks samples that {first_name} {first.shape} has")
            if array.shape[axis] == first.shape[axis]:
                continue
            problem += f" has more samples than {first_name} {first.shape}"
            # 1.9.1 leaves the surplus unread, except that it spills into a batch that is padded.
            pads = self.last_batch_handle == "pad" and first.shape[axis] % self.batch_size
            if pads and not self.shuffle:
                raise ValueError(problem)
            warnings.warn(f"{problem}. The last ones are left out.", stacklevel=3)
        return int(first.shape[axis])

    def _describe(self, sources: list[tuple[str, Any]]) -> list[DataDesc]:
        axis = self._axis
        return [
            DataDesc(
                name,
                (*array.shape[:axis], self.batch_size, *array.shape[axis + 1 :]),
                np.float32 if _is_on_disk(array) else array.dtype,
                self.layout,
            )
            for name, array in sources
        ]

    @property
    def provide_data(self) -> list[DataDesc]:
        """The names, shapes and dtypes of a batch's inputs."""
        return self._describe(self.data)

    @property
    def provide_label(self) -> list[DataDesc]:
        """The names, shapes and dtypes of a batch's labels."""
        return self._describe(self.label)

    def reset(self) -> None:
        if self.shuffle:
            # Shuffled twice over, so that a seed gives the order that it gives in 1.9.1.
            np.random.shuffle(self._shuffler)
            self.idx = self.idx[self._shuffler]
        self._pass.begin(self.idx)
        self.cursor = -self.batch_size - self._pass.carried

    def hard_reset(self) -> None:
        """Begin a new pass, without the samples that would roll over."""
        self._pass.left_over = self.idx[:0]
        self.reset()

    def iter_next(self) -> bool:
        self.cursor += self.batch_size
        batch = self._pass.advance()
        if batch is not None:
            self._positions, self._pad = batch
        return batch is not None

    def getdata(self) -> list[Any]:
        return [_take(array, self._positions, self._axis) for _, array in self.data]

    def getlabel(self) -> list[Any]:
        return [_take(array, self._positions, self._axis) for _, array in self.label]

    def getpad(self) -> int:
        return self._pad
