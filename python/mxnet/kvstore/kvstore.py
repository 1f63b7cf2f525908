"""The built-in store."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any

from .. import _core, autograd
from .._docstrings import shares_arguments
from .._typing import FileName
from ..base import _as_list
from ..ndarray import NDArray
from ..optimizer import Optimizer, Updater, get_updater
from ..optimizer.updater import load_states, save_states, update_by_device
from .base import KVStoreBase, check_capability

if TYPE_CHECKING:
    from .base import Keys, Values


def _pairs(key: Any, value: Any) -> Iterator[tuple[Any, NDArray]]:
    """Give each array its key."""
    if isinstance(key, list | tuple):
        if not isinstance(value, list | tuple) or len(key) != len(value):
            raise AssertionError(f"KVStore: {len(key)} keys need a list of as many values")
        for one_key, one_value in zip(key, value, strict=True):
            yield from _pairs(one_key, one_value)
        return
    if not isinstance(key, Integral | str):
        raise AssertionError(f"KVStore: a key is an integer or a string, not {key!r}")
    for array in _as_list(value):
        if not isinstance(array, NDArray):
            raise AssertionError(f"KVStore: {key!r} needs arrays, but got {type(array).__name__}")
        yield key if isinstance(key, str) else int(key), array


class KVStore(KVStoreBase):
    """Arrays by key, into which the devices push sums. ``mx.kv.create`` makes one.

    Every method takes one key or a list. A store's keys are all integers or all strings.

    Args:
        name: The kind of store, as for ``create``.
    """

    def __init__(self, name: str = "local") -> None:
        self._type = name
        self._store = _core.Store(name)
        self._updater: Any = None

    @property
    def type(self) -> str:
        return self._type

    @property
    def rank(self) -> int:
        return self._store.place.rank

    @property
    def num_workers(self) -> int:
        return self._store.place.size

    def is_capable(self, capability: str) -> bool:
        check_capability(capability)
        return True

    @shares_arguments(KVStoreBase.broadcast)
    def init(self, key: Keys, value: Values) -> None:
        """Give each new key a copy of its first value, that of the first worker."""
        for name, array in _pairs(key, value):
            self._store.init(name, array)

    def _keep(self, key: Any, array: NDArray) -> None:
        self._store.assign(key, array, True)

    def _borrow(self, key: Any, array: NDArray) -> None:
        """Use the caller's array as a key's value, so that changes pass both ways."""
        self._store.assign(key, array, False)

    def _share(self, key: Any, replicas: Any, label: str = "") -> None:
        """Give the first worker's value to the others, and to their dense ``replicas``."""
        if self.num_workers > 1:
            self._store.share(key, label)
            self.pull(key, [array for array in replicas if array.stype == "default"])

    def _all_reduce(self, key: Any, value: Any, out: Any) -> None:
        """Like ``pushpull``, but it stores nothing and may overwrite ``value``."""
        self._store.all_reduce(list(_pairs(key, value)), list(_pairs(key, out)))

    @shares_arguments(KVStoreBase.broadcast)
    def push(self, key: Keys, value: Values, priority: int = 0) -> None:
        """Sum each key's arrays. The sum replaces the stored value, or goes to the optimizer."""
        self._push(key, value, in_place=False)

    def _push(self, key: Any, value: Any, in_place: bool) -> None:
        pushed = list(_pairs(key, value))
        if self._updater is None:
            return self._store.push(pushed)
        with autograd.pause():
            rows = self._store.reduce(pushed, in_place)
            if isinstance(self._updater, Updater):
                return update_by_device(self._updater, rows)
            for row in rows:
                self._updater(*row)

    @shares_arguments(KVStoreBase.broadcast)
    def pull(
        self, key: Keys, out: Values | None = None, priority: int = 0, ignore_sparse: bool = True
    ) -> None:
        """Copy the stored values into arrays.

        Args:
            ignore_sparse: Pass over the arrays that are not dense.
        """
        for name, target in _pairs(key, out):
            if ignore_sparse and target.stype != "default":
                message = f"pull passes over the sparse {name!r}: see row_sparse_pull"
                warnings.warn(message, stacklevel=2)
            else:
                self._store.pull(name, target)

    @shares_arguments(KVStoreBase.broadcast)
    def row_sparse_pull(
        self, key: Keys, out: Values | None = None, priority: int = 0, row_ids: Values | None = None
    ) -> None:
        """Copy some rows of row_sparse values into row_sparse arrays, which then have no others.

        Args:
            row_ids: One array of row numbers, or one for each array of ``out``.
        """
        if row_ids is None:
            raise AssertionError("KVStore: row_sparse_pull needs row_ids")
        targets = list(_pairs(key, out))
        wanted = [ids for part in _as_list(row_ids) for ids in _as_list(part)]
        if len(wanted) not in (1, len(targets)):
            raise AssertionError(f"KVStore: {len(targets)} arrays, but {len(wanted)} row_ids")
        for i, (name, target) in enumerate(targets):
            self._store.pull_rows(name, target, wanted[i % len(wanted)])

    @shares_arguments(KVStoreBase.broadcast)
    def broadcast(self, key: Keys, value: Values, out: Values, priority: int = 0) -> None:
        """``init``, and then ``pull``."""
        self.init(key, value)
        self.pull(key, out)

    @shares_arguments(KVStoreBase.broadcast)
    def pushpull(
        self, key: Keys, value: Values, out: Values | None = None, priority: int = 0
    ) -> None:
        """``push``, and then ``pull`` into ``out``, by default ``value``."""
        self.push(key, value)
        self.pull(key, value if out is None else out)

    def set_gradient_compression(self, compression_params: Mapping[str, Any]) -> None:
        """Round what is pushed to 0, or to a threshold of either sign.

        Args:
            compression_params: Such as ``{"type": "2bit", "threshold": 0.5}``.
        """
        self._store.set_compression({k: str(v) for k, v in compression_params.items()})

    def set_optimizer(self, optimizer: Optimizer) -> None:
        self._set_updater(get_updater(optimizer))

    def _set_updater(self, updater: Callable[[Any, NDArray, NDArray], Any]) -> None:
        """Have ``updater(key, pushed, stored)`` change the stored value in place."""
        self._updater = updater

    def _optimizer_states(self) -> Updater:
        if not isinstance(self._updater, Updater):
            raise AssertionError("KVStore: there are no optimizer states before set_optimizer")
        return self._updater

    def save_optimizer_states(self, fname: FileName, dump_optimizer: bool = False) -> None:
        save_states(self._optimizer_states(), fname, dump_optimizer)

    def load_optimizer_states(self, fname: FileName) -> None:
        load_states([self._optimizer_states()], fname)

    def _barrier(self) -> None:
        """Wait for the other workers."""
        if self._store.spans_ranks:
            _core.barrier()
