"""The forerunner of Module's executor group, for training loops that were written around it."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .context import Context
from .module import executor_group
from .module.executor_group import _split_input_slice
from .symbol import Symbol

if TYPE_CHECKING:
    from .ndarray import NDArray

__all__ = ["DataParallelExecutorGroup", "DataParallelExecutorManager", "_split_input_slice"]


def _check_arguments(symbol: Symbol) -> None:
    for names in symbol.list_arguments(), symbol.list_auxiliary_states():
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"the symbol has different variables that are all called {repeated}")


class DataParallelExecutorGroup(executor_group.DataParallelExecutorGroup):
    """Executors for training, each of which gets one of the ``slices`` of a batch."""

    def __init__(
        self,
        sym: Symbol,
        arg_names: Sequence[str],
        param_names: Sequence[str],
        ctx: Sequence[Context],
        slices: Sequence[slice],
        train_data: Any,
        shared_group: DataParallelExecutorGroup | None = None,
    ) -> None:
        _check_arguments(sym)
        loads = [rows.stop - rows.start for rows in slices]
        shapes = train_data.provide_data, train_data.provide_label
        trained = [name for name in arg_names if name in param_names]
        super().__init__(sym, ctx, loads, *shapes, trained, True, False, shared_group)
        self.train_execs = self.execs

    def forward(self, is_train: bool = False) -> None:  # type: ignore[override]
        """Run on the batch that was loaded last."""
        for executor in self.execs:
            executor.forward(is_train=is_train)


class DataParallelExecutorManager:
    """Divides training batches among devices. ``sym_gen`` gives the symbol of a bucket's key."""

    def __init__(
        self,
        symbol: Symbol,
        ctx: Sequence[Context],
        train_data: Any,
        arg_names: Sequence[str],
        param_names: Sequence[str],
        aux_names: Sequence[str],
        work_load_list: Any = None,
        logger: Any = None,
        sym_gen: Callable[[Any], Symbol] | None = None,
    ) -> None:
        (logger or logging).info("Start training with %s", ctx)
        loads = work_load_list or [1] * len(ctx)
        if len(loads) != len(ctx):
            raise AssertionError(f"work_load_list needs an entry for each of {ctx}")
        self.symbol, self.sym_gen, self.ctx = symbol, sym_gen, ctx
        self.arg_names, self.param_names, self.aux_names = arg_names, param_names, aux_names
        self.slices = _split_input_slice(train_data.batch_size, loads)
        self.curr_execgrp = self.execgrp = self._new_group(symbol, train_data, None)
        self.execgrp_bucket = {getattr(train_data, "default_bucket_key", None): self.execgrp}

    def _new_group(self, symbol: Symbol, data: Any, donor: Any) -> DataParallelExecutorGroup:
        names = self.arg_names, self.param_names
        return DataParallelExecutorGroup(symbol, *names, self.ctx, self.slices, data, donor)

    @property
    def param_arrays(self) -> Any:
        """For each parameter, its array on each device."""
        return self.execgrp.param_arrays

    @property
    def grad_arrays(self) -> Any:
        """For each parameter, its gradient on each device."""
        return self.execgrp.grad_arrays

    @property
    def aux_arrays(self) -> Any:
        """For each auxiliary state, its array on each device."""
        return self.execgrp.aux_arrays

    def install_monitor(self, monitor: Any) -> None:
        """Have a Monitor watch the executors of the default symbol."""
        self.execgrp.install_monitor(monitor)

    def set_params(
        self, arg_params: Mapping[str, NDArray], aux_params: Mapping[str, NDArray]
    ) -> None:
        """Copy values to every device."""
        self.execgrp.set_params(arg_params, aux_params)

    def copy_to(self, arg_params: Mapping[str, NDArray], aux_params: Mapping[str, NDArray]) -> None:
        """Write the mean of the devices' values into the arrays of two dicts."""
        self.execgrp.get_params(arg_params, aux_params)

    def load_data_batch(self, data_batch: Any) -> None:
        """Divide a batch among the executors of its bucket."""
        if self.sym_gen is not None:
            key, groups = data_batch.bucket_key, self.execgrp_bucket
            if key not in groups:
                groups[key] = self._new_group(self.sym_gen(key), data_batch, self.execgrp)
            self.curr_execgrp = groups[key]
        self.curr_execgrp.load_data_batch(data_batch)

    def forward(self, is_train: bool = False) -> None:
        """Run on the batch that was loaded last."""
        self.curr_execgrp.forward(is_train)

    def backward(self) -> None:
        """Compute each device's gradients."""
        self.curr_execgrp.backward()

    def update_metric(self, metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Score each device's outputs against its share of the labels."""
        self.curr_execgrp.update_metric(metric, labels, pre_sliced)
