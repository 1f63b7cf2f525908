"""What all modules share: the loops of training, scoring and prediction."""

from __future__ import annotations

import itertools
import logging
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import metric
from .. import ndarray as nd
from .._checkpoints import Arrays, load_arrays, save_arrays
from .._docstrings import Documented, shares_arguments
from .._typing import FileName, GradReq
from ..base import _as_list
from ..callback import BatchEndParam
from ..initializer import InitializerLike, Uniform
from ..io import DataBatch
from ..ndarray import NDArray
from .descriptions import _check_input_names, _check_names_match, _parse_data_desc  # noqa: F401

if TYPE_CHECKING:
    from .._typing import Descriptions
    from ..kvstore import KVStoreBase
    from ..monitor import Monitor
    from ..optimizer import Optimizer

DEFAULT_INIT = Uniform(0.01)
DEFAULT_OPTIMIZER_PARAMS = (("learning_rate", 0.01),)

_END: Any = object()


def _notify(callbacks: Any, *args: Any) -> None:
    for callback in () if callbacks is None else _as_list(callbacks):
        callback(*args)


def _as_metric(given: Any) -> Any:
    return given if isinstance(given, metric.EvalMetric) else metric.create(given)


class BaseModule(Documented):
    """A computation with parameters, which is made ready in three stages.

    ``bind`` allocates memory, ``init_params`` or ``set_params`` gives the parameters values, and
    ``init_optimizer`` prepares for ``update``. ``fit`` does all of that and trains.

    Args:
        logger: Where ``fit`` reports its progress.
    """

    def __init__(self, logger: logging.Logger | ModuleType = logging) -> None:
        self.logger = logger
        self.binded = self.params_initialized = self.optimizer_initialized = False
        self.for_training = self.inputs_need_grad = False
        self._symbol: Any = None

    def _require(self, params: bool = True, optimizer: bool = False) -> None:
        if not self.binded:
            raise AssertionError("the module has no memory yet: call bind first")
        if params and not self.params_initialized:
            raise AssertionError("the parameters have no values: call init_params or set_params")
        if optimizer and not self.optimizer_initialized:
            raise AssertionError("the module has no optimizer: call init_optimizer first")

    def _keeps_params(self, force_init: bool) -> bool:
        if kept := self.params_initialized and not force_init:
            message = "the parameters keep their values; force_init=True would replace them"
            warnings.warn(message, stacklevel=3)
        return kept

    def _keeps_binding(self, force_rebind: bool) -> bool:
        if kept := self.binded and not force_rebind:
            self.logger.warning("The module stays bound as it is; see force_rebind.")
        return kept

    def _keeps_optimizer(self, force_init: bool) -> bool:
        self._require()
        if kept := self.optimizer_initialized and not force_init:
            self.logger.warning("The module keeps its optimizer; see force_init.")
        return kept

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {name}")

    def forward_backward(self, data_batch: DataBatch) -> None:
        """Run ``forward`` in training mode, and ``backward``.

        Args:
            data_batch: A DataBatch.
        """
        self.forward(data_batch, is_train=True)
        self.backward()

    def _score_batch(self, eval_metric: Any, batch: Any) -> None:
        if isinstance(batch, list):
            self.update_metric(eval_metric, [part.label for part in batch], pre_sliced=True)
        else:
            self.update_metric(eval_metric, batch.label)

    def _forward_each(
        self, eval_data: Any, num_batch: int | None, reset: bool, sparse_row_id_fn: Any
    ) -> Iterator[tuple[int, Any]]:
        self._require()
        if reset:
            eval_data.reset()
        for number, batch in enumerate(itertools.islice(eval_data, num_batch)):
            self.prepare(batch, sparse_row_id_fn=sparse_row_id_fn)
            self.forward(batch, is_train=False)
            yield number, batch

    def score(
        self,
        eval_data: Any,
        eval_metric: Any,
        num_batch: int | None = None,
        batch_end_callback: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
        score_end_callback: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
        reset: bool = True,
        epoch: int = 0,
        sparse_row_id_fn: Callable[..., Any] | None = None,
    ) -> list[tuple[str, Any]]:
        """Return a metric's (name, value) pairs over an iterator.

        Args:
            eval_data: A DataIter.
            eval_metric: A metric, or anything that ``mx.metric.create`` takes.
            num_batch: Stop after so many batches.
            batch_end_callback: A function of a BatchEndParam to call after each batch, or a list.
            score_end_callback: The same, for the end.
            reset: Restart the iterator first.
            epoch: The number that the callbacks are told.
            sparse_row_id_fn: Maps a batch to the rows that it needs of each sparse parameter.
        """
        eval_metric, count = _as_metric(eval_metric), 0
        eval_metric.reset()
        for nbatch, eval_batch in self._forward_each(eval_data, num_batch, reset, sparse_row_id_fn):
            self._score_batch(eval_metric, eval_batch)
            _notify(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
            count += 1
        _notify(score_end_callback, BatchEndParam(epoch, count, eval_metric, locals()))
        return eval_metric.get_name_value()

    @shares_arguments(score)
    def iter_predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        reset: bool = True,
        sparse_row_id_fn: Callable[..., Any] | None = None,
    ) -> Iterator[tuple[list[NDArray], int, Any]]:
        """Yield (outputs without padding, number, batch). The next batch overwrites the outputs."""
        for number, batch in self._forward_each(eval_data, num_batch, reset, sparse_row_id_fn):
            pad = batch.pad or 0
            yield [y[: y.shape[0] - pad] if pad else y for y in self.get_outputs()], number, batch

    @shares_arguments(score)
    def predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        merge_batches: bool = True,
        reset: bool = True,
        always_output_list: bool = False,
        sparse_row_id_fn: Callable[..., Any] | None = None,
    ) -> Any:
        """Return the outputs for an iterator, or the first output for one array.

        Args:
            eval_data: A DataIter, or one array.
            merge_batches: Join the batches into one array for each output. Otherwise there is a
                list of outputs for each batch.
            always_output_list: Return a list even if there is only one output.
        """
        if isinstance(eval_data, NDArray | np.ndarray):
            self._require()
            data = eval_data if isinstance(eval_data, NDArray) else nd.array(eval_data)
            self.forward(DataBatch([data]))
            return self.get_outputs()[0]
        if not hasattr(eval_data, "provide_data"):
            raise ValueError(
                f"predict takes an array or a DataIter, not {type(eval_data).__name__}"
            )
        results = self.iter_predict(eval_data, num_batch, reset, sparse_row_id_fn)
        batches = [[y.copy() for y in outputs] for outputs, _, _ in results]
        if not merge_batches or not batches:
            return batches
        if len(set(map(len, batches))) > 1:
            raise AssertionError("the batches differ in their outputs: pass merge_batches=False")
        merged = [nd.concat(*parts, dim=0) for parts in zip(*batches, strict=True)]
        return merged[0] if len(merged) == 1 and not always_output_list else merged

    @shares_arguments(score)
    def fit(
        self,
        train_data: Any,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
        batch_end_callback: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
        kvstore: str | KVStoreBase | None = "local",
        optimizer: str | Optimizer = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        eval_end_callback: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
        eval_batch_end_callback: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
        initializer: InitializerLike | None = DEFAULT_INIT,
        arg_params: Mapping[str, NDArray] | None = None,
        aux_params: Mapping[str, NDArray] | None = None,
        allow_missing: bool = False,
        force_rebind: bool = False,
        force_init: bool = False,
        begin_epoch: int = 0,
        num_epoch: int | None = None,
        validation_metric: Any = None,
        monitor: Monitor | None = None,
        sparse_row_id_fn: Callable[..., Any] | None = None,
    ) -> None:
        """Bind, initialize and train.

        Args:
            train_data: A DataIter.
            eval_data: A DataIter to score after each epoch.
            epoch_end_callback: A function of (epoch, symbol, arg_params, aux_params), or a list.
            kvstore: The store, or its name, that sums the gradients of several devices.
            optimizer: An Optimizer, or the name of one.
            optimizer_params: The keywords for an optimizer that is given by name.
            eval_end_callback, eval_batch_end_callback: The callbacks for scoring ``eval_data``.
            initializer: For the parameters that are not given.
            arg_params, aux_params: Parameters and auxiliary states to start from, by name.
            allow_missing: Have the initializer fill what those lack.
            force_rebind: Bind again, even if the module is bound.
            force_init: Replace values that the parameters have already.
            begin_epoch: The number of the first epoch.
            num_epoch: The number of the epoch to stop before. It is required.
            validation_metric: The metric for ``eval_data``, if not ``eval_metric``.
            monitor: A Monitor to install.
        """
        if num_epoch is None:
            raise AssertionError("fit needs num_epoch")
        shapes = {"data_shapes": train_data.provide_data, "label_shapes": train_data.provide_label}
        self.bind(**shapes, for_training=True, force_rebind=force_rebind)
        if monitor is not None:
            self.install_monitor(monitor)
        self.init_params(
            initializer=initializer,
            arg_params=arg_params,
            aux_params=aux_params,
            allow_missing=allow_missing,
            force_init=force_init,
        )
        self.init_optimizer(kvstore=kvstore, optimizer=optimizer, optimizer_params=optimizer_params)
        validation_metric = eval_metric if validation_metric is None else validation_metric
        eval_metric = _as_metric(eval_metric)

        # Callbacks look for these variables by name, so the loop stays in this function.
        for epoch in range(begin_epoch, num_epoch):
            tic = time.time()
            eval_metric.reset()
            self._begin_epoch(epoch, train_data)
            data_iter = iter(train_data)
            next_data_batch, scores = next(data_iter, _END), []
            if next_data_batch is not _END and sparse_row_id_fn is not None:
                self.prepare(next_data_batch, sparse_row_id_fn=sparse_row_id_fn)
            for nbatch in itertools.count():
                if (data_batch := next_data_batch) is _END:
                    break
                if monitor is not None:
                    monitor.tic()
                self.forward_backward(data_batch)
                self.update()
                # An iterator may reuse this batch's memory for the next.
                self._score_batch(eval_metric, data_batch)
                if (next_data_batch := next(data_iter, _END)) is _END:
                    scores = eval_metric.get_global_name_value()
                else:
                    self.prepare(next_data_batch, sparse_row_id_fn=sparse_row_id_fn)
                if monitor is not None:
                    monitor.toc_print()
                _notify(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
            for name, value in scores:
                self.logger.info("Epoch[%d] Train-%s=%f", epoch, name, value)
            self.logger.info("Epoch[%d] Time cost=%.3f", epoch, time.time() - tic)

            # This gives all devices the mean of their running statistics.
            arg_params, aux_params = self.get_params()
            self.set_params(arg_params, aux_params)
            _notify(epoch_end_callback, epoch, self.symbol, arg_params, aux_params)
            if eval_data is not None:
                for name, value in self.score(
                    eval_data,
                    validation_metric,
                    batch_end_callback=eval_batch_end_callback,
                    score_end_callback=eval_end_callback,
                    epoch=epoch,
                ):
                    self.logger.info("Epoch[%d] Validation-%s=%f", epoch, name, value)
            train_data.reset()

    def _begin_epoch(self, epoch: int, train_data: Any) -> None:
        """``fit`` calls this before each pass."""

    @property
    def symbol(self) -> Any:
        """The graph, if the module has one."""
        return self._symbol

    @property
    def data_names(self) -> Any:
        """The names of the inputs, other than labels."""
        raise self._lacks("data_names")

    @property
    def output_names(self) -> Any:
        """The names of the outputs."""
        raise self._lacks("output_names")

    @property
    def data_shapes(self) -> Any:
        """(name, shape) for each input, once the module is bound."""
        raise self._lacks("data_shapes")

    @property
    def label_shapes(self) -> Any:
        """(name, shape) for each label, or None if the module was bound without."""
        raise self._lacks("label_shapes")

    @property
    def output_shapes(self) -> Any:
        """(name, shape) for each output, once the module is bound."""
        raise self._lacks("output_shapes")

    @shares_arguments(fit)
    def bind(
        self,
        data_shapes: Descriptions,
        label_shapes: Descriptions | None = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Any = None,
        grad_req: GradReq = "write",
    ) -> None:
        """Allocate memory for inputs of given shapes.

        Args:
            data_shapes: A DataDesc or (name, shape) for each input, as an iterator's
                ``provide_data``.
            label_shapes: The same for the labels.
            for_training: Allocate gradients too.
            inputs_need_grad: Compute those of the inputs as well.
            shared_module: A bound module whose parameters to share.
            grad_req: "write", "add" or "null"; or a list or dict of those.
        """
        raise self._lacks("bind")

    def get_params(self) -> tuple[Arrays, Arrays]:
        """Return the parameters and the auxiliary states, by name and on the CPU."""
        raise self._lacks("get_params")

    @shares_arguments(fit)
    def init_params(
        self,
        initializer: InitializerLike | None = DEFAULT_INIT,
        arg_params: Mapping[str, NDArray] | None = None,
        aux_params: Mapping[str, NDArray] | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Give the parameters their values.

        Args:
            allow_extra: Pass over given values that have no parameter.
        """
        raise self._lacks("init_params")

    @shares_arguments(init_params)
    def set_params(
        self,
        arg_params: Mapping[str, NDArray] | None,
        aux_params: Mapping[str, NDArray] | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """Take values from two dicts.

        Args:
            allow_missing: Leave alone the parameters that those lack.
        """
        self.init_params(
            initializer=None,
            arg_params=arg_params,
            aux_params=aux_params,
            allow_missing=allow_missing,
            force_init=force_init,
            allow_extra=allow_extra,
        )

    def save_params(self, fname: FileName) -> None:
        """Write the parameters and the auxiliary states to a file.

        Args:
            fname: The file.
        """
        save_arrays(fname, *self.get_params())

    def load_params(self, fname: FileName) -> None:
        """Read a file from ``save_params``, or a checkpoint's.

        Args:
            fname: The file.
        """
        self.set_params(*load_arrays(fname))

    @shares_arguments(fit)
    def init_optimizer(
        self,
        kvstore: str | KVStoreBase | None = "local",
        optimizer: str | Optimizer = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        """Choose the update rule. One given by name divides gradients by the batch size.

        Args:
            force_init: Replace an optimizer that the module has already.
        """
        raise self._lacks("init_optimizer")

    @shares_arguments(score)
    def prepare(
        self, data_batch: DataBatch, sparse_row_id_fn: Callable[..., Any] | None = None
    ) -> None:
        """Get ready for a batch.

        Args:
            data_batch: A DataBatch.
        """
        if sparse_row_id_fn is not None:
            warnings.warn(f"{type(self).__name__} has no use for sparse_row_id_fn", stacklevel=2)

    def forward(self, data_batch: DataBatch, is_train: bool | None = None) -> None:
        """Compute the outputs.

        Args:
            data_batch: A DataBatch.
            is_train: Whether to behave as in training. By default as the module was bound.
        """
        raise self._lacks("forward")

    def backward(self, out_grads: NDArray | Sequence[NDArray] | None = None) -> None:
        """Compute the gradients.

        Args:
            out_grads: Those of the outputs. Outputs that are losses need none.
        """
        raise self._lacks("backward")

    def update(self) -> None:
        """Take a step of the optimizer."""
        raise self._lacks("update")

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Score the last outputs.

        Args:
            eval_metric: The metric to update.
            labels: The list of labels.
            pre_sliced: Whether ``labels`` has such a list for each device.
        """
        raise self._lacks("update_metric")

    def get_outputs(self, merge_multi_context: bool = True) -> Any:
        """Return the list of the last outputs.

        Args:
            merge_multi_context: Return each whole, and not as a list of the devices' parts.
        """
        raise self._lacks("get_outputs")

    @shares_arguments(get_outputs)
    def get_input_grads(self, merge_multi_context: bool = True) -> Any:
        """Return the gradients of the inputs, in the form of ``get_outputs``."""
        raise self._lacks("get_input_grads")

    @shares_arguments(get_outputs)
    def get_states(self, merge_multi_context: bool = True) -> Any:
        """Return the inputs that persist between batches, in the form of ``get_outputs``."""
        self._require()
        return []

    def set_states(self, states: Any = None, value: float | None = None) -> None:
        """Set the inputs that persist between batches.

        Args:
            states: Their arrays.
            value: One number for all, in place of ``states``.
        """
        self._require()
        if states or value:
            raise AssertionError(f"{type(self).__name__} has no states")

    def install_monitor(self, mon: Monitor) -> None:
        """Have a Monitor watch the module's executors.

        Args:
            mon: The Monitor.
        """
        raise self._lacks("install_monitor")
