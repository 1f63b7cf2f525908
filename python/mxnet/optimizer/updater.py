"""Keeps an optimizer's state for each weight."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any

from .. import _core
from .._files import local_path, replacing
from .._interrupts import uninterrupted
from .._typing import FileName
from ..context import Context
from ..ndarray import NDArray
from .base import Optimizer
from .fused import FusedOptimizer

_dtype = attrgetter("dtype")


def update_all(optimizer: Optimizer, indices: Any, weights: Any, grads: Any, states: Any) -> None:
    """Give the optimizer as many weights of one dtype at a time as it takes."""
    limit = len(states) if FusedOptimizer.is_stock(optimizer) else optimizer.aggregate_num
    if limit >= len(states) and len(set(map(_dtype, weights))) == 1:
        return optimizer.update_multi_precision(indices, weights, grads, states)
    rows = zip(indices, weights, grads, states, strict=True)
    if not limit:
        for row in rows:
            optimizer.update_multi_precision(*row)
        return
    by_dtype: dict[Any, list[Any]] = {}
    for row in rows:
        by_dtype.setdefault(row[1].dtype, []).append(row)
    for group in by_dtype.values():
        for start in range(0, len(group), limit):
            columns = zip(*group[start : start + limit], strict=True)
            optimizer.update_multi_precision(*map(list, columns))


def _scale_momenta(states: dict[Any, Any], factor: float) -> None:
    if any(isinstance(state, tuple) for state in states.values()):
        raise ValueError("NAG's states with multi_precision from before MXNet 1.6 cannot be loaded")
    states |= {index: state * factor for index, state in states.items() if state is not None}


class Updater:
    """Applies an optimizer, and keeps its state for each weight.

    Called as ``updater(index, grad, weight)``, with one of each or with three lists.

    Args:
        optimizer: The update rule.
    """

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Any, Any] = {}
        # Whether a state is known to be on its weight's device, which a loaded one may not be.
        self.states_synced: dict[Any, bool] = {}

    @property
    def aggregate_updates(self) -> bool:
        """Whether the optimizer's update methods are given lists of weights."""
        return self.optimizer.aggregate_num > 0 or FusedOptimizer.is_stock(self.optimizer)

    @uninterrupted
    def __call__(self, index: Any, grad: Any, weight: Any) -> None:
        if not isinstance(index, list | tuple):
            index, grad, weight = [index], [grad], [weight]
        if not index:
            return
        optimizer, states, synced = self.optimizer, self.states, self.states_synced
        if _core.is_numpy_array(weight[0]) and not getattr(optimizer, "allow_np_array", False):
            grad, weight = ([array.as_nd_ndarray() for array in part] for part in (grad, weight))
        if not getattr(optimizer, "_has_peers", False):  # who would wait for this rank's gradients
            _core.raise_known_errors(grad)
        optimizer._set_current_context(weight[0].context.device_id)
        own = [
            states[key] if synced.get(key) else self._prepare_state(key, w)
            for key, w in zip(index, weight, strict=True)
        ]
        update_all(optimizer, index, weight, grad, own)

    def _prepare_state(self, index: Any, weight: NDArray) -> Any:
        if self.states.get(index) is not None:
            state = self.sync_state_context(self.states[index], weight.context)
        else:
            state = self.optimizer.create_state_multi_precision(index, weight)
        self.states[index], self.states_synced[index] = state, True
        return state

    def sync_state_context(self, state: Any, context: Context) -> Any:
        """Return a state with all its arrays on one device.

        Args:
            state: An array, or nested tuples of them.
            context: The device.
        """
        if isinstance(state, list | tuple):
            return type(state)(self.sync_state_context(part, context) for part in state)
        return state.as_in_context(context) if isinstance(state, NDArray) else state

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """Return a pickle of the states.

        Args:
            dump_optimizer: Include the optimizer, with its settings and counts.
        """
        return pickle.dumps((self.states, self.optimizer) if dump_optimizer else self.states)

    def set_states(self, states: bytes) -> None:
        """Restore what ``get_states`` returned. No code in it is run.

        Args:
            states: Those bytes.
        """
        self._restore(states, "the pickle")

    def _restore(self, states: bytes, source: Any) -> None:
        from .unpickling import unpickle_states  # what it imports is seldom needed

        match unpickle_states(states, self.optimizer, source):
            case (dict(saved), Optimizer() as optimizer):
                self.states, self.optimizer = saved, optimizer
                if vars(optimizer).pop("_sums_gradients", False):
                    _scale_momenta(saved, -optimizer.learning_rate)
            case dict(saved):
                self.states = saved
            case other:
                raise ValueError(f"expected optimizer states, but found {type(other).__name__}")
        self.states_synced = dict.fromkeys(self.states, False)

    def _renumber(self, new_index: Mapping[Any, Any]) -> None:
        """Give the states and counts that were loaded other indices."""
        optimizer = self.optimizer
        tables = self.states, self.states_synced, optimizer._loaded_counts
        for table in (*tables, *optimizer._all_index_update_counts.values()):
            moved = {new_index.get(index, index): value for index, value in table.items()}
            table.clear()
            table.update(moved)


def get_updater(optimizer: Optimizer) -> Updater:
    """Return a function that applies an optimizer and keeps its states.

    Args:
        optimizer: The update rule.
    """
    return Updater(optimizer)


def update_by_device(updater: Updater, rows: Iterable[tuple[Any, NDArray, NDArray]]) -> None:
    """Update each (index, grad, weight), with one call for each device."""
    by_device: dict[Context, list[Any]] = {}
    for row in rows:
        by_device.setdefault(row[2].context, []).append(row)
    for group in by_device.values():
        updater(*map(list, zip(*group, strict=True)))


def save_states(updater: Updater, path: FileName, dump_optimizer: bool) -> None:
    """Write an updater's states. An earlier file stays if that fails."""
    with replacing(path) as file:
        file.write(updater.get_states(dump_optimizer))


def load_states(updaters: Iterable[Updater], path: FileName) -> None:
    """Give each updater its own copy of what ``save_states`` wrote."""
    states = local_path(path).read_bytes()
    for updater in updaters:
        updater._restore(states, path)
