"""Checkpoints, and FeedForward, the forerunner of Module."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from . import io, metric
from ._checkpoints import load_checkpoint, load_params, save_checkpoint
from ._docstrings import shares_arguments
from ._typing import FileName
from .base import _as_list
from .callback import BatchEndParam, LogValidationMetricsCallback
from .context import cpu
from .executor_manager import _check_arguments
from .initializer import InitializerLike
from .kvstore.training import (  # noqa: F401
    _create_kvstore,
    _initialize_kvstore,
    _update_params,
    _update_params_on_kvstore,
)
from .module import BucketingModule, Module
from .module.base_module import DEFAULT_INIT
from .ndarray import NDArray
from .symbol import Symbol

if TYPE_CHECKING:
    from .context import Context
    from .kvstore import KVStoreBase
    from .monitor import Monitor
    from .optimizer import Optimizer

__all__ = ["BatchEndParam", "FeedForward", "load_checkpoint", "load_params", "save_checkpoint"]

_LOG_VALIDATION = LogValidationMetricsCallback()


def _names(descriptions: Any) -> list[str]:
    return [description[0] for description in descriptions or ()]


class FeedForward:
    """A symbol with its parameters, which trains on iterators or on NumPy arrays. Deprecated.

    Args:
        symbol: The graph, or a function from a bucket's key to one.
        ctx: A device, or a list of them. By default the CPU.
        num_epoch: The number of the epoch to stop before.
        epoch_size: The number of batches in an epoch. By default all.
        optimizer: An Optimizer, or the name of one.
        initializer: For the parameters that are not given.
        numpy_batch_size: The size of a batch, for data that comes as arrays.
        arg_params, aux_params: Parameters and auxiliary states to start from, by name.
        allow_extra_params: Pass over those that the symbol does not have.
        begin_epoch: The number of the first epoch.
        **kwargs: For the optimizer.
    """

    def __init__(
        self,
        symbol: Any,
        ctx: Context | Sequence[Context] | None = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: str | Optimizer = "sgd",
        initializer: InitializerLike = DEFAULT_INIT,
        numpy_batch_size: int = 128,
        arg_params: Any = None,
        aux_params: Any = None,
        allow_extra_params: bool = False,
        begin_epoch: int = 0,
        **kwargs: Any,
    ) -> None:
        warnings.warn("FeedForward is deprecated: use Module", DeprecationWarning, stacklevel=2)
        self.symbol: Any = symbol if isinstance(symbol, Symbol) else None
        self.sym_gen: Any = None if isinstance(symbol, Symbol) else symbol
        self.ctx = _as_list(ctx or cpu())
        self.begin_epoch, self.num_epoch, self.epoch_size = begin_epoch, num_epoch, epoch_size
        self.optimizer, self.kwargs, self.initializer = optimizer, kwargs, initializer
        self.arg_params, self.aux_params = arg_params, aux_params
        self.numpy_batch_size, self.allow_extra_params = numpy_batch_size, allow_extra_params
        if self.symbol is not None:
            self._check_arguments()

    def _check_arguments(self) -> None:
        _check_arguments(self.symbol)
        if self.allow_extra_params:
            used = set(self.symbol.list_inputs())
            self.arg_params, self.aux_params = (
                given and {name: array for name, array in given.items() if name in used}
                for given in (self.arg_params, self.aux_params)
            )

    def _init_iter(self, X: Any, y: Any, is_train: bool) -> Any:
        if not isinstance(X, np.ndarray | NDArray):
            if not hasattr(X, "provide_data"):
                raise TypeError(f"X must be a DataIter or an array, not {type(X).__name__}")
            return X
        if y is None and is_train:
            raise ValueError("training on an array needs its labels, y")
        labels = np.zeros(len(X)) if y is None else np.asarray(y)
        if labels.shape not in ((len(X),), (len(X), 1)):
            raise ValueError(
                f"y has shape {labels.shape}, but {len(X)} samples need one label each"
            )
        size, ending = min(len(X), self.numpy_batch_size), "roll_over" if is_train else "pad"
        return io.NDArrayIter(X, labels.ravel(), size, is_train, ending)

    def _module_for(self, data: Any, ctx: Any, **options: Any) -> Any:
        def generate(key: Any) -> tuple[Symbol, list[str], list[str]]:
            symbol = self.symbol if self.sym_gen is None else self.sym_gen(key)
            inputs, labels = _names(data.provide_data), _names(data.provide_label)
            # A batch for prediction may lack the labels, which are no parameters even so.
            arguments = [name for name in symbol.list_arguments() if name not in inputs]
            return symbol, inputs, [n for n in arguments if n in labels or n.endswith("label")]

        if self.sym_gen is None:
            return Module(*generate(None), context=ctx, **options)
        module = BucketingModule(generate, data.default_bucket_key, context=ctx, **options)
        self.symbol = module.symbol
        self._check_arguments()
        return module

    def _predictor(self, data: Any, labels: Any) -> Any:
        module = self._module_for(data, self.ctx[0])
        module.bind(data.provide_data, labels, for_training=False)
        module.set_params(self.arg_params, self.aux_params or {})
        return module

    def predict(
        self, X: Any, num_batch: int | None = None, return_data: bool = False, reset: bool = True
    ) -> Any:
        """Return the outputs as NumPy arrays.

        Args:
            X: A DataIter, or an array.
            num_batch: Stop after so many batches.
            return_data: Return the inputs and the labels too.
            reset: Restart the iterator first.
        """
        data = self._init_iter(X, None, is_train=False)
        rows = []
        for outputs, _, batch in self._predictor(data, None).iter_predict(data, num_batch, reset):
            given = (batch.data, batch.label) if return_data else ()
            kept = [[a.asnumpy()[: len(a) - (batch.pad or 0)] for a in part] for part in given]
            rows.append([[output.asnumpy() for output in outputs], *kept])

        def joined(batches: Any) -> Any:
            arrays = [np.concatenate(parts) for parts in zip(*batches, strict=True)]
            return arrays[0] if len(arrays) == 1 else arrays

        results = tuple(map(joined, zip(*rows, strict=True)))
        return results if return_data else results[0]

    @shares_arguments(predict, Module.score)
    def score(
        self,
        X: Any,
        eval_metric: Any = "acc",
        num_batch: int | None = None,
        batch_end_callback: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
        reset: bool = True,
    ) -> Any:
        """Return a metric's value over an iterator."""
        data, scorer = self._init_iter(X, None, is_train=False), metric.create(eval_metric)
        module = self._predictor(data, data.provide_label)
        module.score(data, scorer, num_batch, batch_end_callback, reset=reset)
        return scorer.get()[1]

    @shares_arguments(predict, Module.fit, Module)
    def fit(
        self,
        X: Any,
        y: Any = None,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
        batch_end_callback: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
        kvstore: str | KVStoreBase | None = "local",
        logger: logging.Logger | ModuleType | None = None,
        work_load_list: Sequence[float] | None = None,
        monitor: Monitor | None = None,
        eval_end_callback: Callable[..., Any] | Sequence[Callable[..., Any]] = _LOG_VALIDATION,
        eval_batch_end_callback: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
    ) -> None:
        """Train, as ``Module.fit`` does.

        Args:
            y: The labels, if ``X`` is an array.
            eval_data: A DataIter, or a pair of arrays, to score after each epoch.
        """
        data = self._init_iter(X, y, is_train=True)
        if isinstance(eval_data, list | tuple):
            samples, labels = map(np.asarray, eval_data)
            eval_data = self._init_iter(samples, labels, is_train=False)
        module = self._module_for(
            data, self.ctx, logger=logger or logging, work_load_list=work_load_list
        )
        data.reset()
        module.fit(
            data if self.epoch_size is None else io.ResizeIter(data, self.epoch_size, False),
            eval_data,
            eval_metric,
            epoch_end_callback,
            batch_end_callback,
            kvstore,
            self.optimizer,
            self.kwargs,
            None if eval_end_callback is _LOG_VALIDATION else eval_end_callback,  # fit logs that
            eval_batch_end_callback,
            self.initializer,
            self.arg_params,
            self.aux_params,
            allow_missing=True,
            begin_epoch=self.begin_epoch,
            num_epoch=self.num_epoch,
            monitor=monitor,
        )
        self.arg_params, self.aux_params = module.get_params()

    @shares_arguments(Module.save_checkpoint)
    def save(
        self, prefix: FileName, epoch: int | None = None, remove_amp_cast: bool = True
    ) -> None:
        """Write a checkpoint, by default under the number of the last epoch."""
        if (epoch := self.num_epoch if epoch is None else epoch) is None:
            raise AssertionError("save needs an epoch, since the model has no num_epoch")
        values = self.arg_params, self.aux_params
        save_checkpoint(prefix, epoch, self.symbol, *values, remove_amp_cast)

    @staticmethod
    @shares_arguments(Module.load)
    def load(
        prefix: FileName, epoch: int, ctx: Context | Sequence[Context] | None = None, **kwargs: Any
    ) -> FeedForward:
        """Make a model from a checkpoint, whose training would go on from ``epoch``.

        Args:
            ctx: A device, or a list of them.
        """
        symbol, kwargs["arg_params"], kwargs["aux_params"] = load_checkpoint(prefix, epoch)
        return FeedForward(symbol, ctx, begin_epoch=epoch, **kwargs)

    @staticmethod
    @shares_arguments(fit)
    def create(
        symbol: Any,
        X: Any,
        y: Any = None,
        ctx: Context | Sequence[Context] | None = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: str | Optimizer = "sgd",
        initializer: InitializerLike = DEFAULT_INIT,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
        batch_end_callback: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
        kvstore: str | KVStoreBase | None = "local",
        logger: logging.Logger | ModuleType | None = None,
        work_load_list: Sequence[float] | None = None,
        eval_end_callback: Callable[..., Any] | Sequence[Callable[..., Any]] = _LOG_VALIDATION,
        eval_batch_end_callback: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
        **kwargs: Any,
    ) -> FeedForward:
        """Make a model, and train it.

        Args:
            symbol, ctx, num_epoch, epoch_size, optimizer, initializer: As for the constructor.
            **kwargs: For the constructor too.
        """
        model = FeedForward(symbol, ctx, num_epoch, epoch_size, optimizer, initializer, **kwargs)
        during = epoch_end_callback, batch_end_callback, kvstore, logger, work_load_list, None
        model.fit(X, y, eval_data, eval_metric, *during, eval_end_callback, eval_batch_end_callback)
        return model
