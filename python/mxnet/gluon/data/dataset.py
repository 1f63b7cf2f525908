"""Collections of samples, and views that select or transform them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ... import ndarray as nd
from ... import recordio
from ..._docstrings import Documented, shares_arguments
from ..._typing import FileName
from ...ndarray import NDArray
from .sampler import FilterSampler, Sampler

__all__ = ["ArrayDataset", "Dataset", "RecordFileDataset", "SimpleDataset"]

Transform = Callable[..., Any]


class Dataset(Documented):
    """Samples by position. A subclass defines ``__getitem__`` and ``__len__``."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # A class that changes how one sample is read must not inherit a way around that.
        for base in cls.__mro__:
            if "_gather" in vars(base):
                break
            if "__getitem__" in vars(base):
                cls._gather = Dataset._gather  # type: ignore[method-assign]
                break

    def __getitem__(self, idx: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")

    def _gather(self, indices: Sequence[int]) -> list[Any] | None:
        """Return each field of these samples as one array, or None to have them read singly."""
        return None

    def sample(self, sampler: Sampler) -> Dataset:
        """Return the samples of one pass of a sampler.

        Args:
            sampler: Gives the indices.
        """
        if not isinstance(sampler, Sampler):
            raise TypeError(f"sample takes a Sampler, not {type(sampler).__name__}")
        return _SampledDataset(self, sampler)

    def filter(self, fn: Callable[[Any], Any]) -> Dataset:
        """Return the samples that a function accepts.

        Args:
            fn: Takes a sample, and returns whether to keep it.
        """
        return _SampledDataset(self, FilterSampler(fn, self))

    def take(self, count: int | None) -> Dataset:
        """Return the first samples.

        Args:
            count: At most so many, or None for all.
        """
        return _SampledDataset(self, range(len(self))[:count])

    def shard(self, num_shards: int, index: int) -> Dataset:
        """Return one of several contiguous parts. The first ones may be longer by one.

        Args:
            num_shards: The number of parts.
            index: Which to return, from 0.
        """
        if not 0 <= index < num_shards:
            raise AssertionError(f"there is no shard {index} among {num_shards}")
        length, longer = divmod(len(self), num_shards)
        begin, end = (i * length + min(i, longer) for i in (index, index + 1))
        return _SampledDataset(self, range(begin, end))

    def transform(self, fn: Transform, lazy: bool = True) -> Dataset:
        """Return the data set with a function applied to each sample.

        Args:
            fn: Takes the fields of a sample as its arguments, and returns the new sample.
            lazy: Apply it whenever a sample is read. Otherwise it is applied to all, once, now.
        """
        view = _LazyTransformDataset(self, fn)
        return view if lazy else SimpleDataset([view[i] for i in range(len(view))])

    @shares_arguments(transform)
    def transform_first(self, fn: Transform, lazy: bool = True) -> Dataset:
        """Like ``transform``, but for the first field only, which leaves a label as it is.

        Args:
            fn: Takes the first field, and returns its replacement.

        Example:
            >>> dataset = mx.gluon.data.ArrayDataset([1, 2], ["a", "b"])
            >>> dataset.transform_first(lambda x: x * 10)[1]
            (20, 'b')
        """
        return self.transform(_TransformFirstClosure(fn), lazy)


class SimpleDataset(Dataset):
    """The items of a list or of another sequence.

    Args:
        data: The sequence.
    """

    def __init__(self, data: Any) -> None:
        self._data = data

    def __getitem__(self, idx: Any) -> Any:
        return self._data[idx]

    def __len__(self) -> int:
        return len(self._data)


class _TransformFirstClosure:
    def __init__(self, fn: Transform) -> None:
        self.fn = fn

    def __call__(self, first: Any, *rest: Any) -> Any:
        return (self.fn(first), *rest) if rest else self.fn(first)


class _LazyTransformDataset(SimpleDataset):
    def __init__(self, data: Dataset, fn: Transform) -> None:
        super().__init__(data)
        self._fn = fn

    def __getitem__(self, idx: Any) -> Any:
        sample = self._data[idx]
        return self._fn(*sample) if isinstance(sample, tuple) else self._fn(sample)

    def _gather(self, indices: Sequence[int]) -> list[Any] | None:
        from .vision.transforms import suits_batches  # that package imports this module

        if not (isinstance(self._fn, _TransformFirstClosure) and suits_batches(self._fn.fn)):
            return None
        match self._data._gather(indices):
            case [NDArray(ndim=4) as images, *rest]:
                return [self._fn(images), *rest]
        return None


class _SampledDataset(Dataset):
    def __init__(self, dataset: Dataset, indices: Iterable[int]) -> None:
        self._dataset, self._indices = dataset, list(indices)

    def __getitem__(self, idx: Any) -> Any:
        return self._dataset[self._indices[idx]]

    def __len__(self) -> int:
        return len(self._indices)

    def _gather(self, indices: Sequence[int]) -> list[Any] | None:
        return self._dataset._gather([self._indices[i] for i in indices])


def _rows(columns: Sequence[Any], indices: Sequence[int]) -> list[Any] | None:
    """Index arrays by all positions at once. Whatever is unusual is left to single reads."""
    positions = np.asarray(indices)
    if positions.dtype.kind != "i" or positions.ndim != 1 or positions.min() < 0:
        return None
    for column in columns:
        dense = isinstance(column, NDArray) and column.ndim > 1
        numeric = type(column) in (np.ndarray, np.memmap) and column.dtype.kind in "biuf"
        if not (dense or numeric) or positions.max() >= len(column):
            return None
    return [
        nd.take(column, nd.array(positions, column.context, np.int64))
        if isinstance(column, NDArray)
        else column[positions]
        for column in columns
    ]


class ArrayDataset(Dataset):
    """Sequences of one length, side by side: a sample has one item of each.

    Args:
        *args: The sequences, such as an array of inputs and one of labels.
    """

    def __init__(self, *args: Any) -> None:
        lengths = [len(column) for column in args]
        if len(set(lengths)) != 1:
            raise AssertionError(f"ArrayDataset needs sequences of one length, but got {lengths}")
        self._length = lengths[0]
        # An item of an NDArray is never a scalar, so labels would gain an axis.
        self._data = [x.asnumpy() if isinstance(x, NDArray) and x.ndim == 1 else x for x in args]

    def __getitem__(self, idx: Any) -> Any:
        fields = tuple(column[idx] for column in self._data)
        return fields if len(fields) > 1 else fields[0]

    def __len__(self) -> int:
        return self._length

    def _gather(self, indices: Sequence[int]) -> list[Any] | None:
        return _rows(self._data, indices)


class RecordFileDataset(Dataset):
    """The records of a RecordIO file, as bytes.

    Args:
        filename: The ``.rec`` file. Its ``.idx`` file must lie beside it.
    """

    def __init__(self, filename: FileName) -> None:
        self.filename, self.idx_file = str(filename), str(Path(filename).with_suffix(".idx"))
        self._record = recordio.MXIndexedRecordIO(self.idx_file, self.filename, "r")

    def __getitem__(self, idx: Any) -> Any:
        return self._record.read_idx(self._record.keys[idx])

    def __len__(self) -> int:
        return len(self._record.keys)


class _DownloadedDataset(Dataset):
    """Labelled samples from files in ``root``. ``_get_data`` sets ``_data`` and ``_label``."""

    _data: Any = None
    _label: Any = None

    def __init__(self, root: FileName, transform: Transform | None) -> None:
        self._root, self._transform = str(Path(root).expanduser()), transform
        self._get_data()

    def _get_data(self) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _get_data")

    def __getitem__(self, idx: Any) -> Any:
        sample = self._data[idx], self._label[idx]
        return sample if self._transform is None else self._transform(*sample)

    def __len__(self) -> int:
        return len(self._label)

    def _gather(self, indices: Sequence[int]) -> list[Any] | None:
        return _rows((self._data, self._label), indices) if self._transform is None else None
