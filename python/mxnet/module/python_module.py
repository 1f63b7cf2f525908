"""Modules that are written in Python, as parts of a SequentialModule."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .. import ndarray as nd
from .._checkpoints import Arrays
from .._typing import GradReq
from ..initializer import InitializerLike
from ..ndarray import NDArray
from .base_module import DEFAULT_INIT, DEFAULT_OPTIMIZER_PARAMS, BaseModule
from .descriptions import _check_names_match

if TYPE_CHECKING:
    from .._typing import Descriptions
    from ..io import DataBatch
    from ..kvstore import KVStoreBase
    from ..optimizer import Optimizer


class PythonModule(BaseModule):
    """A module without parameters.

    A subclass defines ``_compute_output_shapes``, ``forward``, ``backward``, ``get_outputs`` and
    ``get_input_grads``.

    Args:
        data_names, label_names, output_names: The names of its inputs, labels and outputs.
    """

    def __init__(
        self,
        data_names: Sequence[str],
        label_names: Sequence[str] | None,
        output_names: Sequence[str],
        logger: logging.Logger | ModuleType = logging,
    ) -> None:
        super().__init__(logger)
        self._data_names, self._output_names = list(data_names), output_names
        self._label_names = label_names and list(label_names)
        self._data_shapes: Any = None
        self._label_shapes: Any = None
        self._output_shapes: Any = None

    @property
    def data_names(self) -> Any:
        return self._data_names

    @property
    def output_names(self) -> Any:
        return self._output_names

    @property
    def data_shapes(self) -> Any:
        return self._data_shapes

    @property
    def label_shapes(self) -> Any:
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        return self._output_shapes

    def _compute_output_shapes(self) -> Any:
        """Return (name, shape) for each output, from ``_data_shapes`` and ``_label_shapes``."""
        raise self._lacks("_compute_output_shapes")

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
        if grad_req != "write":
            raise AssertionError(f"a PythonModule has grad_req='write', not {grad_req!r}")
        _check_names_match(self._data_names, data_shapes, "data", True)
        if label_shapes is not None:
            _check_names_match(self._label_names or (), label_shapes, "label", True)
        self._data_shapes, self._label_shapes = data_shapes, label_shapes
        self._output_shapes = self._compute_output_shapes()
        self.for_training, self.inputs_need_grad, self.binded = for_training, inputs_need_grad, True

    def get_params(self) -> tuple[Arrays, Arrays]:
        return {}, {}

    def init_params(
        self,
        initializer: InitializerLike | None = DEFAULT_INIT,
        arg_params: Mapping[str, NDArray] | None = None,
        aux_params: Mapping[str, NDArray] | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: str | KVStoreBase | None = "local",
        optimizer: str | Optimizer = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        self.optimizer_initialized = True

    def update(self) -> None:
        """There is nothing to update."""

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        if pre_sliced:
            raise RuntimeError("a PythonModule runs on one device, so its labels are not sliced")
        if self._label_shapes is not None:
            eval_metric.update(labels, self.get_outputs())


class PythonLossModule(PythonModule):
    """A loss whose gradient is written in Python. It passes the scores through.

    Args:
        name: What the name of its output starts with.
        grad_func: A function from (scores, labels) to the gradient of the scores.
    """

    def __init__(
        self,
        name: str = "pyloss",
        data_names: Sequence[str] = ("data",),
        label_names: Sequence[str] = ("softmax_label",),
        logger: logging.Logger | ModuleType = logging,
        grad_func: Callable[[NDArray, NDArray], Any] | None = None,
    ) -> None:
        if len(data_names) != 1 or len(label_names) != 1:
            raise AssertionError(f"a loss has one input and one label: {data_names}, {label_names}")
        super().__init__(data_names, label_names, [f"{name}_output"], logger)
        self._name, self._grad_func = name, grad_func
        self._scores: Any = None
        self._labels: Any = None
        self._scores_grad: Any = None

    def _compute_output_shapes(self) -> Any:
        return [(self._output_names[0], self._data_shapes[0][1])]

    def forward(self, data_batch: DataBatch, is_train: bool | None = None) -> None:
        (self._scores,) = data_batch.data
        if self.for_training if is_train is None else is_train:
            (self._labels,) = data_batch.label

    def backward(self, out_grads: NDArray | Sequence[NDArray] | None = None) -> None:
        if out_grads is not None or not self.for_training:
            raise AssertionError("a loss is the last module in training, and takes no out_grads")
        self._backward_impl()

    def _backward_impl(self) -> None:
        """Set ``_scores_grad``. A subclass defines this in place of a ``grad_func``."""
        if self._grad_func is None:
            raise self._lacks("_backward_impl, and has no grad_func")
        gradient = self._grad_func(self._scores, self._labels)
        self._scores_grad = gradient if isinstance(gradient, NDArray) else nd.array(gradient)

    def get_outputs(self, merge_multi_context: bool = True) -> Any:
        return [self._scores if merge_multi_context else [self._scores]]

    def get_input_grads(self, merge_multi_context: bool = True) -> Any:
        return [self._scores_grad if merge_multi_context else [self._scores_grad]]
