"""Adam (Kingma and Ba, 2015)."""

import math
from typing import Any

from .. import ndarray as nd
from ..ndarray import NDArray
from .optimizer import Optimizer, register


@register
class Adam(Optimizer):
    """Steps by the running mean of the gradient over the root of its running mean square.

    Weight decay is added to the gradient. ``lazy_update`` concerns sparse gradients only.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        lazy_update: bool = True,
        **kwargs: Any,
    ) -> None:
        self.beta1, self.beta2, self.epsilon, self.lazy_update = beta1, beta2, epsilon, lazy_update
        super().__init__(learning_rate=learning_rate, **kwargs)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return tuple(nd.zeros(weight.shape, weight.context, weight.dtype) for _ in range(2))

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._update_count(index)
        step = self._index_update_count[index]
        bias_correction = math.sqrt(1 - self.beta2**step) / (1 - self.beta1**step)
        nd.adam_update(
            weight,
            grad,
            *state,
            lr=self._get_lr(index) * bias_correction,
            wd=self._get_wd(index),
            beta1=self.beta1,
            beta2=self.beta2,
            epsilon=self.epsilon,
            out=weight,
            **self._gradient_attributes(),
        )
