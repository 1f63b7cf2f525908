"""The store for the devices of one process."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from .. import autograd
from .. import ndarray as nd
from ..base import MXNetError, _as_list
from ..context import Context, cpu
from ..ndarray import NDArray
from ..optimizer import Optimizer, Updater, get_updater
from ..optimizer.updater import load_states, save_states, update_by_device
from .base import OneProcess, check_capability, summed
from .compression import TwoBitCompression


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


class KVStore(OneProcess):
    """Arrays by key, into which the devices push sums. ``mx.kv.create`` makes one.

    Every method takes one key or a list. A store's keys are all integers or all strings.
    """

    def __init__(self, name: str = "local") -> None:
        self._type = name
        self._values: dict[Any, NDArray] = {}
        self._updater: Any = None
        self._compress: TwoBitCompression | None = None

    @property
    def type(self) -> str:
        return self._type

    def is_capable(self, capability: str) -> bool:
        check_capability(capability)
        return True

    def _home(self, array: NDArray) -> Context:
        return array.context if "device" in self._type else cpu()

    def _stored(self, key: Any, like: NDArray) -> NDArray:
        if key not in self._values:
            raise MXNetError(f"KVStore: there is no key {key!r}. Call init first.")
        stored = self._values[key]
        if like.shape != stored.shape:
            raise MXNetError(f"KVStore: {key!r} has shape {stored.shape}, but got {like.shape}")
        return stored

    def init(self, key: Any, value: Any) -> None:
        """Give each new key a copy of its first value."""
        for name, array in _pairs(key, value):
            if name in self._values:
                raise MXNetError(f"KVStore: {name!r} is initialized twice")
            if isinstance(name, str) != isinstance(other := next(iter(self._values), name), str):
                raise MXNetError(f"KVStore: keys such as {other!r} and {name!r} cannot be mixed")
            self._keep(name, array)

    def _keep(self, key: Any, array: NDArray) -> None:
        with autograd.pause():
            self._values[key] = array.copyto(self._home(array))

    def _borrow(self, key: Any, array: NDArray) -> None:
        """Use the caller's array as a key's value, so that changes pass both ways."""
        self._values[key] = array

    def push(self, key: Any, value: Any, priority: int = 0) -> None:
        """Sum each key's arrays. The sum replaces the stored value, or goes to the optimizer."""
        parts: dict[Any, list[NDArray]] = {}
        for name, array in _pairs(key, value):
            self._stored(name, array)
            parts.setdefault(name, []).append(array)
        with autograd.pause():
            rows = [(name, *self._reduce(name, arrays)) for name, arrays in parts.items()]
            if isinstance(self._updater, Updater):
                return update_by_device(self._updater, rows)
            for name, total, stored in rows:
                if self._updater is not None:
                    self._updater(name, total, stored)
                else:
                    self._values[name] = total.copy() if len(parts[name]) == 1 else total

    def _reduce(self, key: Any, arrays: list[NDArray]) -> tuple[NDArray, NDArray]:
        """Return the sum and the stored value, on one device."""
        stored = self._values[key]
        # Values are often initialized from the CPU, and then pushed from GPUs.
        if (home := self._home(arrays[0])).device_type == "gpu" != stored.context.device_type:
            stored = self._values[key] = stored.as_in_context(home)
        if self._compress is not None:
            devices = [array.context for array in arrays]
            senders = [(key, ctx, devices[:i].count(ctx)) for i, ctx in enumerate(devices)]
            arrays = list(map(self._compress, senders, arrays))
        return summed(arrays, stored.context), stored

    def pull(
        self, key: Any, out: Any = None, priority: int = 0, ignore_sparse: bool = True
    ) -> None:
        """Copy the stored values into ``out``. With ``ignore_sparse``, only into dense arrays."""
        with autograd.pause():
            for name, target in _pairs(key, out):
                stored = self._stored(name, target)
                if ignore_sparse and target.stype != "default":
                    message = f"pull passes over the sparse {name!r}: see row_sparse_pull"
                    warnings.warn(message, stacklevel=2)
                elif stored is not target:
                    stored.copyto(target)

    def row_sparse_pull(
        self, key: Any, out: Any = None, priority: int = 0, row_ids: Any = None
    ) -> None:
        """Copy some rows of row_sparse values into row_sparse arrays, which then have no others.

        ``row_ids`` is one array of row numbers, or one for each array of ``out``.
        """
        if row_ids is None:
            raise AssertionError("KVStore: row_sparse_pull needs row_ids")
        targets = list(_pairs(key, out))
        wanted = [ids for part in _as_list(row_ids) for ids in _as_list(part)]
        if len(wanted) not in (1, len(targets)):
            raise AssertionError(f"KVStore: {len(targets)} arrays, but {len(wanted)} row_ids")
        for i, (name, target) in enumerate(targets):
            stored = self._stored(name, target)
            if (stored.stype, target.stype) != ("row_sparse", "row_sparse"):
                raise MXNetError(
                    f"KVStore: row_sparse_pull is between row_sparse arrays, but {name!r} is "
                    f"{stored.stype} and out is {target.stype}"
                )
            rows = np.unique(wanted[i % len(wanted)].asnumpy().astype(np.int64))
            with autograd.pause():
                nd.sparse.retain(stored, nd.array(rows, stored.context, np.int64)).copyto(target)

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """``init``, and then ``pull``."""
        self.init(key, value)
        self.pull(key, out)

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """``push``, and then ``pull`` into ``out``, by default ``value``."""
        self.push(key, value)
        self.pull(key, value if out is None else out)

    def set_gradient_compression(self, compression_params: Mapping[str, Any]) -> None:
        """Round what is pushed to 0 or ±threshold, given ``{"type": "2bit", "threshold": 0.5}``."""
        if "device" not in self._type:
            raise MXNetError(f"gradient compression is for the store 'device', not {self._type!r}")
        self._compress = TwoBitCompression(compression_params)

    def set_optimizer(self, optimizer: Optimizer) -> None:
        self._set_updater(get_updater(optimizer))

    def _set_updater(self, updater: Callable[[Any, NDArray, NDArray], Any]) -> None:
        """Have ``updater(key, pushed, stored)`` change the stored value in place."""
        self._updater = updater

    def _optimizer_states(self) -> Updater:
        if not isinstance(self._updater, Updater):
            raise AssertionError("KVStore: there are no optimizer states before set_optimizer")
        return self._updater

    def save_optimizer_states(self, fname: Any, dump_optimizer: bool = False) -> None:
        save_states(self._optimizer_states(), fname, dump_optimizer)

    def load_optimizer_states(self, fname: Any) -> None:
        load_states(self._optimizer_states(), fname)

    def _barrier(self) -> None:
        """Wait for the other workers, of which there are none."""
