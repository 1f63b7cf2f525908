"""Modules in a row."""

from __future__ import annotations

import copy
import logging
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .._checkpoints import Arrays
from .._interrupts import uninterrupted
from .._typing import GradReq
from ..initializer import InitializerLike
from .base_module import DEFAULT_INIT, DEFAULT_OPTIMIZER_PARAMS, BaseModule

if TYPE_CHECKING:
    from .._typing import Descriptions
    from ..io import DataBatch
    from ..kvstore import KVStoreBase
    from ..monitor import Monitor
    from ..ndarray import NDArray
    from ..optimizer import Optimizer


class SequentialModule(BaseModule):
    """Passes the outputs of each module to the next. One symbol is faster, where it can be had."""

    META_TAKE_LABELS = "take_labels"
    META_AUTO_WIRING = "auto_wiring"

    def __init__(self, logger: logging.Logger | ModuleType = logging) -> None:
        super().__init__(logger)
        self._modules: list[Any] = []
        self._metas: list[dict[str, Any]] = []
        self._label_shapes: Any = None

    def add(self, module: BaseModule, **kwargs: Any) -> SequentialModule:
        """Append a module, after which the whole must be bound again, and return this one.

        Args:
            module: The module.
            **kwargs: With ``take_labels=True`` it gets the labels. With ``auto_wiring=True`` its
                inputs are the outputs before it by position, whatever their names.
        """
        if unknown := kwargs.keys() - {self.META_TAKE_LABELS, self.META_AUTO_WIRING}:
            raise AssertionError(f"add takes take_labels and auto_wiring, not {sorted(unknown)}")
        self._modules.append(module)
        self._metas.append(kwargs)
        self.binded = self.params_initialized = self.optimizer_initialized = False
        return self

    def _labelled(self) -> list[Any]:
        pairs = zip(self._modules, self._metas, strict=True)
        return [module for module, meta in pairs if meta.get(self.META_TAKE_LABELS)]

    @property
    def data_names(self) -> Any:
        return self._modules[0].data_names if self._modules else []

    @property
    def output_names(self) -> Any:
        return self._modules[-1].output_names if self._modules else []

    @property
    def data_shapes(self) -> Any:
        self._require(params=False)
        return self._modules[0].data_shapes

    @property
    def label_shapes(self) -> Any:
        self._require(params=False)
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        self._require(params=False)
        return self._modules[-1].output_shapes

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
        if shared_module is not None or not self._modules:
            raise AssertionError("a SequentialModule needs modules of its own, and shares none")
        labelled, shapes = self._labelled(), data_shapes
        for position, (module, meta) in enumerate(zip(self._modules, self._metas, strict=True)):
            if meta.get(self.META_AUTO_WIRING):
                if len(module.data_names) != len(shapes):
                    raise AssertionError(f"{shapes} cannot be wired to {module.data_names}")
                shapes = list(zip(module.data_names, (shape for _, shape in shapes), strict=True))
            module.bind(
                shapes,
                label_shapes if module in labelled else None,
                for_training=for_training,
                inputs_need_grad=inputs_need_grad or (for_training and position > 0),
                force_rebind=force_rebind,
                grad_req=grad_req,
            )
            shapes = module.output_shapes
        self._label_shapes = label_shapes if labelled else None
        self.for_training, self.inputs_need_grad, self.binded = for_training, inputs_need_grad, True

    def get_params(self) -> tuple[Arrays, Arrays]:
        self._require()
        merged: tuple[Arrays, Arrays] = {}, {}
        for module in self._modules:
            for whole, own in zip(merged, module.get_params(), strict=True):
                if repeated := whole.keys() & own.keys():
                    raise AssertionError(f"two modules both have {sorted(repeated)}")
                whole.update(own)
        return merged

    def init_params(
        self,
        initializer: InitializerLike | None = DEFAULT_INIT,
        arg_params: Mapping[str, NDArray] | None = None,
        aux_params: Mapping[str, NDArray] | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        if self.params_initialized and not force_init:
            return
        self._require(params=False)
        options = allow_missing, force_init, allow_extra
        for module in self._modules:
            module.init_params(initializer, arg_params, aux_params, *options)
        self.params_initialized = True
        self.get_params()  # refuses a name that two modules use

    def init_optimizer(
        self,
        kvstore: str | KVStoreBase | None = "local",
        optimizer: str | Optimizer = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        if self._keeps_optimizer(force_init):
            return
        for module in self._modules:
            module.init_optimizer(kvstore, optimizer, optimizer_params, force_init)
        self.optimizer_initialized = True

    def forward(self, data_batch: DataBatch, is_train: bool | None = None) -> None:
        self._require()
        self._modules[0].forward(data_batch, is_train=is_train)
        for before, module in zip(self._modules, self._modules[1:], strict=False):
            batch = copy.copy(data_batch)
            batch.data, batch.provide_data = before.get_outputs(), None
            if module not in self._labelled():
                batch.label = batch.provide_label = None
            module.forward(batch, is_train=is_train)

    def backward(self, out_grads: NDArray | Sequence[NDArray] | None = None) -> None:
        self._require()
        for module in self._modules[:0:-1]:
            module.backward(out_grads)
            out_grads = module.get_input_grads()
        self._modules[0].backward(out_grads)

    @uninterrupted
    def update(self) -> None:
        self._require(optimizer=True)
        for module in self._modules:
            module.update()

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        self._require()
        for module in self._labelled():
            module.update_metric(eval_metric, labels, pre_sliced)

    def get_outputs(self, merge_multi_context: bool = True) -> Any:
        self._require()
        return self._modules[-1].get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> Any:
        self._require()
        return self._modules[0].get_input_grads(merge_multi_context)

    def install_monitor(self, mon: Monitor) -> None:
        self._require(params=False)
        for module in self._modules:
            module.install_monitor(mon)
