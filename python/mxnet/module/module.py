"""The module of one symbol."""

from __future__ import annotations

import logging
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .. import ndarray as nd
from .. import optimizer as optimizers
from .._checkpoints import Arrays, checkpoint_files, load_checkpoint, save_checkpoint
from .._docstrings import shares_arguments
from .._files import together
from .._interrupts import uninterrupted
from .._typing import FileName, GradReq
from ..base import MXNetError, _as_list
from ..context import cpu
from ..initializer import InitDesc, InitializerLike
from ..io import DataDesc
from ..kvstore import KVStore
from ..kvstore.training import (
    _create_kvstore,
    _initialize_kvstore,
    _update_params,
    _update_params_on_kvstore,
)
from ..ndarray import NDArray
from ..optimizer.updater import load_states, save_states
from ..symbol import Symbol, old_pooling
from .base_module import DEFAULT_INIT, DEFAULT_OPTIMIZER_PARAMS, BaseModule
from .descriptions import _check_input_names, _parse_data_desc
from .executor_group import DataParallelExecutorGroup, _columns

if TYPE_CHECKING:
    from .._typing import Descriptions
    from ..context import Context
    from ..io import DataBatch
    from ..kvstore import KVStoreBase
    from ..monitor import Monitor
    from ..optimizer import Optimizer

DEFAULT_CONTEXT = cpu()


def _redescribed(old: Sequence[DataDesc], arrays: Any) -> list[DataDesc]:
    """Descriptions with the shapes of the arrays, or of the lists of the devices' parts."""

    def shape_of(entry: DataDesc, array: Any) -> tuple[int, ...]:
        if not isinstance(array, tuple):
            return array.shape
        shape, axis = list(array[0].shape), DataDesc.get_batch_axis(entry.layout)
        if axis >= 0:
            shape[axis] = sum(part.shape[axis] for part in array)
        return tuple(shape)

    pairs = zip(old, arrays, strict=False)
    return [
        DataDesc(entry.name, shape_of(entry, a), entry.dtype, entry.layout) for entry, a in pairs
    ]


class Module(BaseModule):
    """Trains and runs a symbol. Its arguments that are not data, labels or states are parameters.

    Args:
        symbol: The graph.
        data_names: The variables that a batch's data goes to.
        label_names: Those that its labels go to, or None.
        context: A device, or a list over which each batch is divided.
        work_load_list: The share of a batch that each device gets. By default they are equal.
        fixed_param_names: Parameters that are not trained.
        state_names: Inputs that persist between batches, which ``set_states`` fills.
        group2ctxs: The device for each ``ctx_group`` of the symbol.
        compression_params: Passed to the store's ``set_gradient_compression``.

    Example:
        >>> scores = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2)
        >>> module = mx.mod.Module(mx.sym.SoftmaxOutput(scores, name="softmax"))
        >>> data = mx.io.NDArrayIter(mx.nd.array([[-1], [1]]), mx.nd.array([0, 1]), batch_size=2)
        >>> module.fit(data, num_epoch=10, optimizer_params={"learning_rate": 1.0})
        >>> module.score(data, "acc")
        [('accuracy', 1.0)]
    """

    def __init__(
        self,
        symbol: Symbol,
        data_names: Sequence[str] = ("data",),
        label_names: Sequence[str] | None = ("softmax_label",),
        logger: logging.Logger | ModuleType = logging,
        context: Context | Sequence[Context] = DEFAULT_CONTEXT,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(logger)
        self._symbol, self._context = symbol, list(_as_list(context))
        self._work_load_list = work_load_list or [1] * len(self._context)
        if len(self._work_load_list) != len(self._context):
            raise AssertionError(f"work_load_list needs an entry for each of {self._context}")
        self._group2ctxs, self._compression_params = group2ctxs, compression_params

        def names(given: Any, role: str) -> list[str]:
            _check_input_names(symbol, found := list(given or ()), role, throw=role != "label")
            return found

        self._data_names, self._label_names = names(data_names, "data"), names(label_names, "label")
        self._state_names = names(state_names, "state")
        self._fixed_param_names = names(fixed_param_names, "fixed_param")
        inputs = {*self._data_names, *self._label_names, *self._state_names}
        self._param_names = [name for name in symbol.list_arguments() if name not in inputs]
        self._aux_names, self._output_names = symbol.list_auxiliary_states(), symbol.list_outputs()

        # Copies on the CPU, and whether the devices have newer values.
        self._arg_params: Any = None
        self._aux_params: Any = None
        self._params_dirty = False
        self._optimizer: Any = None
        self._updater: Any = None
        self._kvstore: Any = None
        self._update_on_kvstore: bool | None = None
        self._preload_opt_states: str | None = None
        self._grad_req: Any = None
        self._reset_bind()

    def _reset_bind(self) -> None:
        self.binded = False
        self._exec_group: Any = None
        self._data_shapes: Any = None
        self._label_shapes: Any = None
        self._unused_label_shapes: Sequence[DataDesc] = ()

    @staticmethod
    def load(
        prefix: FileName, epoch: int, load_optimizer_states: bool = False, **kwargs: Any
    ) -> Module:
        """Make a module from a checkpoint. Bind it before use.

        Args:
            prefix: The files are ``<prefix>-symbol.json`` and ``<prefix>-<epoch>.params``.
            epoch: The number in that name, where it has four digits.
            load_optimizer_states: Have ``init_optimizer`` read the ``.states`` file too.
            **kwargs: For the constructor.
        """
        symbol, arg_params, aux_params = load_checkpoint(prefix, epoch)
        module = Module(symbol, **kwargs)
        module._arg_params, module._aux_params = arg_params, aux_params
        module.params_initialized = True
        if load_optimizer_states:
            module._preload_opt_states = f"{os.fspath(prefix)}-{epoch:04d}.states"
        return module

    @shares_arguments(load)
    def save_checkpoint(
        self,
        prefix: FileName,
        epoch: int,
        save_optimizer_states: bool = False,
        remove_amp_cast: bool = True,
    ) -> None:
        """Write the symbol and the parameters.

        Args:
            save_optimizer_states: Write a ``.states`` file too.
            remove_amp_cast: Leave out the casts that mixed precision has added.
        """
        path = f"{os.fspath(prefix)}-{epoch:04d}.states"
        with together(*checkpoint_files(prefix, epoch), path):
            save_checkpoint(prefix, epoch, self._symbol, *self.get_params(), remove_amp_cast)
            if save_optimizer_states:
                self.save_optimizer_states(path)
        if save_optimizer_states:
            logging.info('Saved optimizer state to "%s"', path)

    @property
    def data_names(self) -> list[str]:
        return self._data_names

    @property
    def label_names(self) -> list[str]:
        """The names of the labels."""
        return self._label_names

    @property
    def output_names(self) -> list[str]:
        return self._output_names

    @property
    def data_shapes(self) -> Any:
        self._require(params=False)
        return self._data_shapes

    @property
    def label_shapes(self) -> Any:
        self._require(params=False)
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        self._require(params=False)
        return self._exec_group.get_output_shapes()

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
        if self._keeps_binding(force_rebind):
            return
        if inputs_need_grad and not for_training:
            raise AssertionError("inputs_need_grad goes with for_training=True")
        if shared_module is not None:
            shared_module._require()
        if self.binded and self._params_dirty:
            self._sync_params_from_devices()
        shapes = _parse_data_desc(self._data_names, self._label_names, data_shapes, label_shapes)
        group = DataParallelExecutorGroup(
            self._symbol,
            self._context,
            self._work_load_list,
            *shapes,
            self._param_names,
            for_training,
            inputs_need_grad,
            shared_module and shared_module._exec_group,
            self.logger,
            self._fixed_param_names,
            grad_req,
            self._state_names,
            self._group2ctxs,
        )
        if shared_module is not None:
            self._arg_params, self._aux_params = (
                shared_module._arg_params,
                shared_module._aux_params,
            )
            self.params_initialized = True
            if shared_module.optimizer_initialized:
                self.borrow_optimizer(shared_module)
        elif self.params_initialized:
            group.set_params(self._arg_params, self._aux_params)
        else:
            self._arg_params = self._host_arrays(self._param_names, group.param_arrays)
            self._aux_params = self._host_arrays(self._aux_names, group.aux_arrays)
        self._exec_group, (self._data_shapes, self._label_shapes) = group, shapes
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self._grad_req, self.binded = grad_req, True

    @staticmethod
    def _host_arrays(names: list[str], replicas: list[list[NDArray]]) -> Arrays:
        pairs = zip(names, (arrays[0] for arrays in replicas), strict=True)
        return {name: nd.zeros(a.shape, cpu(), a.dtype, stype=a.stype) for name, a in pairs}

    @shares_arguments(BaseModule.bind)
    def reshape(self, data_shapes: Descriptions, label_shapes: Descriptions | None = None) -> None:
        """Take inputs of other shapes from now on, with the same parameters."""
        self._require(params=False)
        shapes = _parse_data_desc(self._data_names, self._label_names, data_shapes, label_shapes)
        self._exec_group.reshape(*shapes)
        self._data_shapes, self._label_shapes = shapes

    def get_params(self) -> tuple[Arrays, Arrays]:
        if not self.params_initialized:
            self._require()
        if self._params_dirty:
            self._sync_params_from_devices()
        return self._arg_params, self._aux_params

    def _sparse_on_store(self) -> list[str]:
        """The parameters of which the devices hold only the rows that they asked for."""
        on_store = self._update_on_kvstore and isinstance(self._kvstore, KVStore)
        return [n for n in self._param_names if on_store and self._arg_params[n].stype != "default"]

    def _sync_params_from_devices(self) -> None:
        self._exec_group.get_params(self._arg_params, self._aux_params)
        for name in self._sparse_on_store():
            self._kvstore.pull(name, self._arg_params[name], ignore_sparse=False)
        self._params_dirty = False

    def _refresh_store(self, arg_params: Any) -> None:
        if self._update_on_kvstore and isinstance(self._kvstore, KVStore):
            for name in arg_params.keys() & self._param_names:
                like = self._arg_params[name]
                self._kvstore._keep(name, arg_params[name].astype(like.dtype).tostype(like.stype))

    def init_params(
        self,
        initializer: InitializerLike | None = DEFAULT_INIT,
        arg_params: Mapping[str, NDArray] | None = None,
        aux_params: Mapping[str, NDArray] | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        if self._keeps_params(force_init):
            return
        self._require(params=False)
        self._fit_old_pooling(arg_params, allow_missing)
        if self._params_dirty:
            self._sync_params_from_devices()
        sources = (self._arg_params, arg_params), (self._aux_params, aux_params)
        for own, given in sources:
            missing = [] if given is None or allow_missing else sorted(own.keys() - given.keys())
            if missing:
                raise RuntimeError(f"no value is given for {missing}; see allow_missing")
        attributes = {} if initializer is None else self._symbol.attr_dict()
        for own, given in sources:
            for name, array in sorted(own.items()):
                if given is not None and name in given:
                    self._assign(name, given[name], array)
                elif initializer is not None:
                    self._fill(initializer, InitDesc(name, attributes.get(name)), array)
        self._exec_group.set_params(self._arg_params, self._aux_params, allow_extra)
        self._refresh_store(self._arg_params)
        self.params_initialized = True

    def _fit_old_pooling(self, weights: Any, allow_missing: bool) -> None:
        """Bind again if the weights show that a graph of early 2016 rounds up."""
        if self.optimizer_initialized or (self.params_initialized and allow_missing):
            return  # values would be lost
        shapes = {entry.name: entry.shape for entry in self._data_shapes}
        if weights and old_pooling.settle(self._symbol, shapes | dict(weights)):
            self.params_initialized = self._params_dirty = False
            modes = self.for_training, self.inputs_need_grad
            self.bind(self._data_shapes, self._label_shapes, *modes, True, None, self._grad_req)

    @staticmethod
    def _assign(name: str, value: NDArray, array: NDArray) -> None:
        if value.shape != array.shape:
            raise MXNetError(f"{name!r} has shape {array.shape}, but its value has {value.shape}")
        if value is not array:
            value.copyto(array)

    @staticmethod
    def _fill(initializer: Any, description: InitDesc, array: NDArray) -> None:
        if array.stype == "default":
            return initializer(description, array)
        initializer(description, dense := array.tostype("default"))
        dense.copyto(array)

    def set_params(
        self,
        arg_params: Mapping[str, NDArray] | None,
        aux_params: Mapping[str, NDArray] | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        if not allow_missing:
            return super().set_params(arg_params, aux_params, False, force_init, allow_extra)
        if self._keeps_params(force_init):
            return
        self._require(params=False)
        self._fit_old_pooling(arg_params, allow_missing)
        self._exec_group.set_params(arg_params, aux_params, allow_extra)
        self._refresh_store(arg_params)
        self._params_dirty = self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: str | KVStoreBase | None = "local",
        optimizer: str | Optimizer = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        if self._keeps_optimizer(force_init):
            return
        arg_params, names, devices = self.get_params()[0], self._param_names, len(self._context)
        store, on_store = _create_kvstore(kvstore, devices, arg_params)
        workers = store.num_workers if isinstance(store, KVStore) else 1
        self._optimizer = self._make_optimizer(
            optimizer, optimizer_params, 1 if on_store else devices, workers
        )
        self._kvstore, self._update_on_kvstore = store, on_store
        self._updater = None if on_store else optimizers.get_updater(self._optimizer)
        self._positions = {name: i for i, name in enumerate(names)}
        if store is not None:
            if self._compression_params:
                store.set_gradient_compression(self._compression_params)
            if on_store:
                store.set_optimizer(self._optimizer)
            _initialize_kvstore(store, self._exec_group.param_arrays, arg_params, names, on_store)
            self._params_dirty = workers > 1
        self.optimizer_initialized = True
        if self._preload_opt_states is not None:
            self.load_optimizer_states(self._preload_opt_states)
            self._preload_opt_states = None

    def _make_optimizer(self, optimizer: Any, settings: Any, replicas: int, workers: int) -> Any:
        names = dict(enumerate(name for name in self._param_names for _ in range(replicas)))
        usual_scale = 1 / (self._exec_group.batch_size or 1) / workers
        if isinstance(optimizer, str):
            settings = {"rescale_grad": usual_scale} | dict(settings)
            return optimizers.create(optimizer, sym=self._symbol, param_idx2name=names, **settings)
        if not isinstance(optimizer, optimizers.Optimizer):
            raise AssertionError(f"optimizer is a name or an Optimizer, not {optimizer!r}")
        if optimizer.rescale_grad != usual_scale:
            warnings.warn(
                f"the optimizer's rescale_grad is {optimizer.rescale_grad}, where a mean over the "
                f"batch would need {usual_scale}",
                stacklevel=3,
            )
        if not optimizer.idx2name:
            optimizer.idx2name = names
        return optimizer

    def borrow_optimizer(self, shared_module: Module) -> None:
        """Use the optimizer, with its states, of a module that has the same parameters.

        Args:
            shared_module: That module.
        """
        shared_module._require(optimizer=True)
        for name in ("_optimizer", "_updater", "_kvstore", "_update_on_kvstore", "_positions"):
            setattr(self, name, getattr(shared_module, name))
        self.optimizer_initialized = True

    def save_optimizer_states(self, fname: FileName) -> None:
        """Write the optimizer's momenta and the like.

        Args:
            fname: The file.
        """
        self._require(optimizer=True)
        if self._update_on_kvstore:
            return self._kvstore.save_optimizer_states(fname)
        save_states(self._updater, fname, dump_optimizer=False)

    def load_optimizer_states(self, fname: FileName) -> None:
        """Read what ``save_optimizer_states`` wrote. No code in the file is run.

        Args:
            fname: The file.
        """
        self._require(optimizer=True)
        if self._update_on_kvstore:
            return self._kvstore.load_optimizer_states(fname)
        load_states([self._updater], fname)

    def prepare(
        self, data_batch: DataBatch, sparse_row_id_fn: Callable[..., Any] | None = None
    ) -> None:
        self._require(params=False)
        if sparse_row_id_fn is None:
            return
        if not self._update_on_kvstore:
            return warnings.warn("without a store, the devices have all rows already", stacklevel=2)
        for name, rows in sparse_row_id_fn(data_batch).items():
            if name not in self._param_names:
                raise ValueError(f"sparse_row_id_fn names {name!r}, which is not a parameter")
            replicas = self._exec_group.param_arrays[self._param_names.index(name)]
            self._kvstore.row_sparse_pull(name, replicas, row_ids=rows)

    @shares_arguments(BaseModule.forward)
    def forward(self, data_batch: DataBatch, is_train: bool | None = None) -> None:
        """Compute the outputs. A batch of other shapes has the module reshaped first."""
        self._require()
        data = _columns(data_batch, "data")
        if len(data) != len(self._data_shapes):
            raise AssertionError(f"the batch has {len(data)} inputs for {self._data_names}")
        for array, (_, shape) in zip(data, self._data_shapes, strict=True):
            if isinstance(array, tuple) or array.shape != tuple(shape):
                self._follow(data_batch, data)
                break
        self._exec_group.forward(data_batch, is_train)

    def _follow(self, batch: Any, data: Any) -> None:
        data_shapes = getattr(batch, "provide_data", None) or _redescribed(self._data_shapes, data)
        label_shapes = getattr(batch, "provide_label", None) or _redescribed(
            self._label_shapes or self._unused_label_shapes, _columns(batch, "label")
        )
        # Labels come back with the first batch that has them again.
        self._unused_label_shapes = self._label_shapes or self._unused_label_shapes
        self.reshape(data_shapes, label_shapes or None)

    def backward(self, out_grads: NDArray | Sequence[NDArray] | None = None) -> None:
        self._require()
        self._exec_group.backward(out_grads)

    @uninterrupted
    def update(self) -> None:
        self._require(optimizer=True)
        group, names = self._exec_group, self._param_names
        if not group.for_training:
            raise AssertionError("update needs a module that is bound with for_training=True")
        self._params_dirty = True
        group.release_forward()
        arrays = group.param_arrays, group.grad_arrays
        if self._update_on_kvstore:
            return _update_params_on_kvstore(*arrays, self._kvstore, names)
        # Buckets may list the parameters in other orders, or have only some.
        positions = [self._positions.setdefault(name, len(self._positions)) for name in names]
        _update_params(*arrays, self._updater, len(self._context), self._kvstore, names, positions)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        self._exec_group.update_metric(eval_metric, labels, pre_sliced)

    def get_outputs(self, merge_multi_context: bool = True) -> Any:
        self._require()
        return self._exec_group.get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> Any:
        self._require()
        return self._exec_group.get_input_grads(merge_multi_context)

    def get_states(self, merge_multi_context: bool = True) -> Any:
        self._require()
        return self._exec_group.get_states(merge_multi_context)

    def set_states(self, states: Any = None, value: float | None = None) -> None:
        self._require()
        self._exec_group.set_states(states, value)

    def install_monitor(self, mon: Monitor) -> None:
        self._require(params=False)
        self._exec_group.install_monitor(mon)
