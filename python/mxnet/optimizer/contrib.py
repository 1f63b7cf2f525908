"""Optimizers outside the standard set."""

from typing import Any

import numpy as np

from .. import ndarray as nd
from ..ndarray import NDArray
from .base import register
from .fused import FusedOptimizer, Group, state_dtype

__all__ = ["GroupAdaGrad"]


@register
class GroupAdaGrad(FusedOptimizer):
    """AdaGrad with one history for each row of a matrix, such as an embedding. It has no decay.

    A row_sparse gradient changes only the rows that it has.

    Args:
        eps: Added to each history, under the root.
    """

    def __init__(self, eps: float = 1e-5, **kwargs: Any) -> None:
        self.float_stable_eps = eps
        super().__init__(**kwargs)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        if len(weight.shape) != 2:
            raise AssertionError(f"GroupAdaGrad is for matrices, but {index!r} is {weight.shape}")
        return nd.zeros((weight.shape[0], 1), weight.context, state_dtype(weight, np.float32))

    def _step(self, group: Group) -> None:
        if any(group.wds):
            raise AssertionError(f"GroupAdaGrad has no weight decay, but wd is {self.wd}")
        settings = self._gradient_attributes() | {"epsilon": self.float_stable_eps}
        if group.sparse:
            group.apply(nd.contrib.group_adagrad_update, lr=group.lrs[0], **settings)
        else:
            group.apply_fused("group_adagrad", lrs=group.lrs, **settings)
