"""Arrays and objects that pass between the ranks.

Args:
    tensor: This rank's array.
    tensors: This rank's list of arrays.
    name: A label that must be the same on all ranks.
    priority: A hint of what to send first.
    root_rank: The rank that sends.
    splits: The number of rows for each rank.
    obj: This rank's object.
    *args: Those of ``grouped_allreduce_``.
    **kwargs: Those of ``grouped_allreduce_``.
"""

import enum
import pickle
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core, autograd
from .. import ndarray as nd
from .._docstrings import explain_functions
from ..context import cpu
from ..ndarray import NDArray
from .job import place, rank, size


class Op(enum.Enum):
    """How ``allreduce`` combines the ranks' elements."""

    AVERAGE, SUM, MIN, MAX, PRODUCT = range(5)


Average, Sum, Min, Max, Product = Op.AVERAGE, Op.SUM, Op.MIN, Op.MAX, Op.PRODUCT


def named(tensor: NDArray, name: str | None, label: str = "") -> _core.Named:
    place()
    if not isinstance(tensor, NDArray):
        raise TypeError(f"the ranks exchange NDArrays, not {type(tensor).__name__}")
    return _core.Named(tensor, "an array" if name is None else f"'{name}'", label)


def _scale(tensor: NDArray, factor: float, divisor: int = 1) -> None:
    if factor != 1:
        tensor[:] = tensor.astype(np.result_type(tensor.dtype, factor), copy=False) * factor
    if divisor != 1:
        tensor /= divisor


def grouped_allreduce_(
    tensors: Sequence[NDArray],
    average: bool | None = None,
    name: str | None = None,
    priority: int = 0,
    prescale_factor: float = 1.0,
    postscale_factor: float = 1.0,
    op: Op | None = None,
) -> Sequence[NDArray]:
    """Replace each array by its mean over the ranks.

    Args:
        average: False gives the sum instead.
        prescale_factor, postscale_factor: Factors to apply before and after.
        op: In place of ``average``: ``Average``, ``Sum``, ``Min``, ``Max`` or ``Product``.
    """
    if op is not None and average is not None:
        raise ValueError("pass either average or op")
    op = Op(op or (Average if average is None or average else Sum))
    items = [named(tensor, name) for tensor in tensors]
    with autograd.pause():
        for tensor in tensors:
            _scale(tensor, prescale_factor)
        _core.all_reduce(items, tensors, getattr(_core.Reducer, op.name, _core.Reducer.SUM))
        for tensor in tensors:
            _scale(tensor, postscale_factor, size() if op is Average else 1)
    return tensors


def _copy(tensor: NDArray) -> NDArray:
    return tensor.detach().copy() if isinstance(tensor, NDArray) else tensor


def grouped_allreduce(tensors: Sequence[NDArray], *args: Any, **kwargs: Any) -> Sequence[NDArray]:
    """Like ``grouped_allreduce_``, into new arrays."""
    return grouped_allreduce_(list(map(_copy, tensors)), *args, **kwargs)


def allreduce_(tensor: NDArray, *args: Any, **kwargs: Any) -> NDArray:
    """Like ``grouped_allreduce_``, for one array."""
    return grouped_allreduce_([tensor], *args, **kwargs)[0]


def allreduce(tensor: NDArray, *args: Any, **kwargs: Any) -> NDArray:
    """Like ``grouped_allreduce_``, for one array, into a new one."""
    return allreduce_(_copy(tensor), *args, **kwargs)


def broadcast_(
    tensor: NDArray, root_rank: int, name: str | None = None, priority: int = 0
) -> NDArray:
    """Give the array the contents that it has on ``root_rank``."""
    _core.broadcast(named(tensor, name), root_rank)
    return tensor


def broadcast(
    tensor: NDArray, root_rank: int, name: str | None = None, priority: int = 0
) -> NDArray:
    """Return a copy of the array of ``root_rank``."""
    return broadcast_(_copy(tensor), root_rank, name)


def allgather(tensor: NDArray, name: str | None = None, priority: int = 0) -> NDArray:
    """Join the ranks' arrays along the first axis, which may differ in size."""
    return _core.all_gather(named(tensor, name))


def alltoall(
    tensor: NDArray, splits: Any = None, name: str | None = None, priority: int = 0
) -> Any:
    """Send ``splits[i]`` rows to rank i, by default equally many, and return those received.

    If ``splits`` is given, the counts of the received rows are returned too.
    """
    item = named(tensor, name)
    if splits is None:
        return _core.all_to_all(item, [len(tensor) // size()] * size())[0]
    counts = splits.asnumpy() if isinstance(splits, NDArray) else splits
    rows, received = _core.all_to_all(item, list(map(int, counts)))
    return rows, nd.array(received, cpu(), "int32")


def _pickled(value: Any) -> NDArray:
    return nd.array(np.frombuffer(pickle.dumps(value), np.uint8), cpu(), "uint8")


def allgather_object(obj: Any, name: str | None = None) -> list[Any]:
    """Return the object of each rank. They travel as pickles."""
    own = _pickled(obj)
    lengths = allgather(nd.array([own.size], cpu(), "int64"), name).asnumpy()
    parts = np.split(allgather(own, name).asnumpy(), lengths.cumsum()[:-1])
    return [pickle.loads(part.tobytes()) for part in parts]


def broadcast_object(obj: Any, root_rank: int = 0, name: str | None = None) -> Any:
    """Return the object of ``root_rank``. It travels as a pickle."""
    own = _pickled(obj if rank() == root_rank else None)
    length = broadcast_(nd.array([own.size], cpu(), "int64"), root_rank, name).asscalar()
    if rank() != root_rank:
        own = nd.empty(int(length), cpu(), "uint8")
    return pickle.loads(broadcast_(own, root_rank, name).asnumpy().tobytes())


explain_functions(globals())
