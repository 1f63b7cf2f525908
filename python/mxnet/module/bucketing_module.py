"""A module whose graph depends on the batch, as that of a recurrent network does on its length."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import ndarray as nd
from .. import symbol as symbols
from .._checkpoints import Arrays, checkpoint_files, load_params, save_checkpoint
from .._docstrings import shares_arguments
from .._files import together
from .._typing import FileName, GradReq
from ..initializer import InitializerLike
from ..name import NameManager
from .base_module import DEFAULT_INIT, DEFAULT_OPTIMIZER_PARAMS, BaseModule
from .module import DEFAULT_CONTEXT, Module

if TYPE_CHECKING:
    from .._typing import Descriptions
    from ..context import Context
    from ..io import DataBatch
    from ..kvstore import KVStoreBase
    from ..monitor import Monitor
    from ..ndarray import NDArray
    from ..optimizer import Optimizer


@shares_arguments(Module)
class BucketingModule(BaseModule):
    """Keeps a Module for each ``bucket_key`` that batches have, all with the same parameters.

    Args:
        sym_gen: A function from a key to (symbol, data names, label names).
        default_bucket_key: A key whose symbol has every parameter, usually the longest.
    """

    def __init__(
        self,
        sym_gen: Callable[[Any], Any],
        default_bucket_key: Any = None,
        logger: logging.Logger | ModuleType = logging,
        context: Context | Sequence[Context] = DEFAULT_CONTEXT,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(logger)
        if default_bucket_key is None:
            raise AssertionError("BucketingModule needs a default_bucket_key")
        self._sym_gen, self._default_bucket_key = sym_gen, default_bucket_key
        self._context, self._work_load_list = context, work_load_list
        self._fixed_param_names, self._state_names = fixed_param_names or [], state_names or []
        self._group2ctxs, self._compression_params = group2ctxs, compression_params
        self._monitor: Any = None
        self._grad_req: Any = None
        self._params_dirty = False
        self._curr_bucket_key = default_bucket_key
        self._curr_module = self._new_module(default_bucket_key)
        self._buckets = {default_bucket_key: self._curr_module}

    def _call_sym_gen(self, *args: Any, **kwargs: Any) -> Any:
        with NameManager():  # so that automatic names agree between buckets
            return self._sym_gen(*args, **kwargs)

    def _new_module(self, key: Any, symbol: Any = None) -> Module:
        generated, data_names, label_names = self._call_sym_gen(key)
        return Module(
            generated if symbol is None else symbol,
            data_names,
            label_names,
            self.logger,
            self._context,
            self._work_load_list,
            self._fixed_param_names,
            self._state_names,
            self._group2ctxs,
            self._compression_params,
        )

    @property
    def _default(self) -> Module:
        """The bucket that owns the parameters and the optimizer, with news of the others' steps."""
        module = self._buckets[self._default_bucket_key]
        module._params_dirty |= self._params_dirty
        self._params_dirty = False
        return module

    @property
    def symbol(self) -> Any:
        return self._curr_module.symbol

    @property
    def data_names(self) -> Any:
        return self._curr_module.data_names

    @property
    def output_names(self) -> Any:
        return self._curr_module.output_names

    @property
    def data_shapes(self) -> Any:
        return self._curr_module.data_shapes

    @property
    def label_shapes(self) -> Any:
        return self._curr_module.label_shapes

    @property
    def output_shapes(self) -> Any:
        return self._curr_module.output_shapes

    @shares_arguments(BaseModule.bind)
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
        """Bind the default bucket. The others are bound when a batch first needs them."""
        if shared_module is not None:
            raise AssertionError("a BucketingModule cannot have a shared_module")
        if self._keeps_binding(force_rebind):
            return
        default = self._default
        default.bind(
            data_shapes, label_shapes, for_training, inputs_need_grad, True, None, grad_req
        )
        for module in self._buckets.values():
            if module is not default:
                module._reset_bind()
        self._curr_module, self._curr_bucket_key = default, self._default_bucket_key
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self._grad_req, self.binded = grad_req, True

    @shares_arguments(BaseModule.bind)
    def switch_bucket(
        self, bucket_key: Any, data_shapes: Descriptions, label_shapes: Descriptions | None = None
    ) -> None:
        """Make a bucket the current one, binding it if it is new.

        Args:
            bucket_key: Its key.
        """
        self._require(params=False)
        module = self._buckets.get(bucket_key) or self._new_module(bucket_key)
        if not module.binded:
            modes = self.for_training, self.inputs_need_grad
            module.bind(data_shapes, label_shapes, *modes, False, self._default, self._grad_req)
            if self._monitor is not None:
                module.install_monitor(self._monitor)
            self._buckets[bucket_key] = module
        self._curr_module, self._curr_bucket_key = module, bucket_key

    def _switch_to(self, batch: Any) -> None:
        key = self._default_bucket_key if batch.bucket_key is None else batch.bucket_key
        self.switch_bucket(key, batch.provide_data, batch.provide_label)

    def get_params(self) -> tuple[Arrays, Arrays]:
        return self._default.get_params()

    def init_params(
        self,
        initializer: InitializerLike | None = DEFAULT_INIT,
        arg_params: Mapping[str, NDArray] | None = None,
        aux_params: Mapping[str, NDArray] | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        if force_init or not self.params_initialized:
            options = allow_missing, force_init, allow_extra
            self._default.init_params(initializer, arg_params, aux_params, *options)
            self.params_initialized = True

    def set_params(
        self,
        arg_params: Mapping[str, NDArray] | None,
        aux_params: Mapping[str, NDArray] | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        self._default.set_params(arg_params, aux_params, allow_missing, force_init, allow_extra)
        self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: str | KVStoreBase | None = "local",
        optimizer: str | Optimizer = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        if self._keeps_optimizer(force_init):
            return
        default = self._default
        default.init_optimizer(kvstore, optimizer, optimizer_params, force_init)
        for module in self._buckets.values():
            module.borrow_optimizer(default)
        self.optimizer_initialized = True

    def prepare(
        self, data_batch: DataBatch, sparse_row_id_fn: Callable[..., Any] | None = None
    ) -> None:
        self._require()
        current = self._curr_module, self._curr_bucket_key
        self._switch_to(data_batch)
        self._curr_module.prepare(data_batch, sparse_row_id_fn)
        self._curr_module, self._curr_bucket_key = current

    def forward(self, data_batch: DataBatch, is_train: bool | None = None) -> None:
        self._require()
        self._switch_to(data_batch)
        self._curr_module.forward(data_batch, is_train)

    def backward(self, out_grads: NDArray | Sequence[NDArray] | None = None) -> None:
        self._curr_module.backward(out_grads)

    def update(self) -> None:
        self._curr_module.update()
        self._params_dirty = True

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        self._curr_module.update_metric(eval_metric, labels, pre_sliced)

    def get_outputs(self, merge_multi_context: bool = True) -> Any:
        return self._curr_module.get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> Any:
        return self._curr_module.get_input_grads(merge_multi_context)

    def get_states(self, merge_multi_context: bool = True) -> Any:
        return self._curr_module.get_states(merge_multi_context)

    def set_states(self, states: Any = None, value: float | None = None) -> None:
        self._curr_module.set_states(states, value)

    def install_monitor(self, mon: Monitor) -> None:
        self._require(params=False)
        self._monitor = mon
        for module in self._buckets.values():
            if module.binded:
                module.install_monitor(mon)

    @shares_arguments(Module.save_checkpoint)
    def save_checkpoint(self, prefix: FileName, epoch: int, remove_amp_cast: bool = False) -> None:
        """Write the parameters, each bucket's symbol, and the keys, which must be integers."""
        stem = os.fspath(prefix)
        keys = nd.array(list(self._buckets), dtype=np.int32)
        graphs = {f"{stem}-{key}-symbol.json": m.symbol for key, m in self._buckets.items()}
        with together(*checkpoint_files(prefix, epoch), *graphs, f"{stem}.buckets"):
            save_checkpoint(prefix, epoch, None, *self.get_params())
            for path, graph in graphs.items():
                graph.save(path, remove_amp_cast=remove_amp_cast)
            nd.save(f"{stem}.buckets", keys)

    @staticmethod
    @shares_arguments(Module.load)
    def load(
        prefix: FileName,
        epoch: int,
        sym_gen: Callable[..., Any] | None = None,
        default_bucket_key: Any = None,
        **kwargs: Any,
    ) -> BucketingModule:
        """Make a module from what ``save_checkpoint`` wrote.

        Args:
            sym_gen, default_bucket_key: As for the constructor.
        """
        stem = os.fspath(prefix)
        keys = nd.load(f"{stem}.buckets")[0].asnumpy().astype(int).tolist()
        graphs = {key: symbols.load(f"{stem}-{key}-symbol.json") for key in keys}
        values = load_params(prefix, epoch)
        return BucketingModule.load_dict(graphs, sym_gen, default_bucket_key, *values, **kwargs)

    @staticmethod
    @shares_arguments(load)
    def load_dict(
        sym_dict: Mapping[Any, Any] | None = None,
        sym_gen: Callable[..., Any] | None = None,
        default_bucket_key: Any = None,
        arg_params: Mapping[str, NDArray] | None = None,
        aux_params: Mapping[str, NDArray] | None = None,
        **kwargs: Any,
    ) -> BucketingModule:
        """Make a module from symbols and values. ``sym_gen`` serves the keys that have no symbol.

        Args:
            sym_dict: The symbols, by key.
            arg_params, aux_params: The parameters and the auxiliary states, by name.
        """
        if sym_dict is None or sym_gen is None or arg_params is None or aux_params is None:
            raise AssertionError("a BucketingModule is loaded with its sym_gen, symbols and values")
        loaded = BucketingModule(sym_gen, default_bucket_key, **kwargs)
        loaded._buckets |= {key: loaded._new_module(key, graph) for key, graph in sym_dict.items()}
        default = loaded._curr_module = loaded._default
        default._arg_params, default._aux_params = dict(arg_params), dict(aux_params)
        default.params_initialized = loaded.params_initialized = True
        return loaded
