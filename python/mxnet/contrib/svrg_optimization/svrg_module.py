"""A Module that corrects each batch's gradient by that of the whole data set."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ... import ndarray as nd
from ...module import Module
from ...module.module import DEFAULT_CONTEXT
from ...ndarray import NDArray

if TYPE_CHECKING:
    from ..._typing import Descriptions
    from ...context import Context
    from ...io import DataBatch, DataIter


class SVRGModule(Module):
    """A Module that trains by the stochastic variance-reduced gradient (Johnson and Zhang, 2013).

    Now and then ``fit`` keeps the weights, and their mean gradient on all data. A step then uses
    the batch's gradient, less the batch's gradient at the kept weights, plus that mean. Without
    ``fit``, call ``update_full_grads`` to keep them.

    Args:
        update_freq: The number of epochs for which they are kept.
    """

    def __init__(
        self,
        symbol: Any,
        data_names: Sequence[str] = ("data",),
        label_names: Sequence[str] | None = ("softmax_label",),
        logger: logging.Logger | ModuleType = logging,
        context: Context | Sequence[Context] = DEFAULT_CONTEXT,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Mapping[str, Any] | None = None,
        update_freq: int | None = None,
    ) -> None:
        if not isinstance(update_freq, int):
            raise TypeError(f"update_freq must be a number of epochs, not {update_freq!r}")
        if update_freq < 1:
            raise ValueError(f"update_freq must be at least 1, not {update_freq}")
        settings = symbol, data_names, label_names, logger, context, work_load_list
        rest = fixed_param_names, state_names, group2ctxs, compression_params
        super().__init__(*settings, *rest)
        self.update_freq = update_freq
        # It has the kept weights.
        self._mod_aux = Module(*settings, *rest)
        # For each device, the mean of its shares of the kept weights' gradients, by name.
        self._param_dict: list[dict[str, NDArray]] = []

    def bind(
        self,
        data_shapes: Descriptions,
        label_shapes: Descriptions | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().bind(data_shapes, label_shapes, *args, **kwargs)
        if self.for_training:
            shapes = self.data_shapes, self.label_shapes
            self._mod_aux.bind(*shapes, force_rebind=self._mod_aux.binded)

    def _gradients(self, module: Module) -> list[tuple[int, str, NDArray]]:
        named = zip(self._param_names, module._exec_group.grad_arrays, strict=True)
        return [
            (device, name, gradient)
            for name, replicas in named
            for device, gradient in enumerate(replicas)
            if gradient is not None
        ]

    def update_full_grads(self, train_data: DataIter) -> None:
        """Keep the present weights, and their mean gradient over the batches of an iterator.

        Args:
            train_data: The DataIter.
        """
        self._mod_aux.set_params(*self.get_params())
        sums: list[dict[str, NDArray]] = [{} for _ in self._context]
        batches = 0.0
        train_data.reset()
        for batch in train_data:
            self._mod_aux.forward_backward(batch)
            batches += 1 - (batch.pad or 0) / self._exec_group.batch_size
            for device, name, gradient in self._gradients(self._mod_aux):
                sums[device][name] = gradient + sums[device].get(name, 0)
        self._param_dict = [{name: x / batches for name, x in own.items()} for own in sums]

    def forward(self, data_batch: DataBatch, is_train: bool | None = None) -> None:
        super().forward(data_batch, is_train)
        if self._param_dict and (self.for_training if is_train is None else is_train):
            self._mod_aux.forward(data_batch, True)

    def backward(self, out_grads: NDArray | Sequence[NDArray] | None = None) -> None:
        super().backward(out_grads)
        if self._param_dict:
            self._mod_aux.backward(out_grads)

    def update(self) -> None:
        if self._param_dict:
            pairs = zip(self._gradients(self), self._gradients(self._mod_aux), strict=True)
            for (device, name, gradient), (_, _, kept) in pairs:
                nd.add_n(gradient, -kept, self._param_dict[device][name], out=gradient)
        super().update()

    def _begin_epoch(self, epoch: int, train_data: Any) -> None:
        if epoch % self.update_freq == 0 or not self._param_dict:
            self.update_full_grads(train_data)
            train_data.reset()
