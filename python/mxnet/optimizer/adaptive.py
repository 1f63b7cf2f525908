"""Rules that divide by the size of past gradients."""

from typing import Any

import numpy as np

from .. import ndarray as nd
from ..ndarray import NDArray
from .base import register
from .fused import FusedOptimizer, Group, zeros_for


def _sums(weight: NDArray, count: int) -> tuple[NDArray, ...]:
    """Squares of gradients would vanish in float16."""
    return tuple(zeros_for(weight, at_least=np.float32) for _ in range(count))


@register
class AdaGrad(FusedOptimizer):
    """Divides by the root of the sum of all squared gradients (Duchi et al., 2011).

    A row_sparse gradient changes only the rows that it has.

    Args:
        eps: Added to that sum. MXNet 2.0's name, ``epsilon``, works too.
    """

    def __init__(self, eps: float = 1e-7, **kwargs: Any) -> None:
        self.float_stable_eps = kwargs.pop("epsilon", eps)  # its name in 2.0
        super().__init__(**kwargs)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _sums(weight, 1)[0]

    def _step(self, group: Group) -> None:
        settings = self._gradient_attributes() | {"epsilon": self.float_stable_eps}
        if group.sparse:
            operator = nd._internal._sparse_adagrad_update
            group.apply(operator, lr=group.lrs[0], wd=group.wds[0], **settings)
        else:
            group.apply_fused("adagrad", lrs=group.lrs, wds=group.wds, **settings)


@register
class AdaDelta(FusedOptimizer):
    """Scales the gradient by the running size of past steps over that of past gradients.

    It has no learning rate (Zeiler, 2012).

    Args:
        rho: The share of the past in both sizes.
        epsilon: Added to both, under the root.
    """

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        self.rho, self.epsilon = rho, epsilon
        super().__init__(**kwargs)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _sums(weight, 2)

    def _step(self, group: Group) -> None:
        settings = self._gradient_attributes() | {"rho": self.rho, "epsilon": self.epsilon}
        group.apply_fused("adadelta", wds=group.wds, **settings)


@register
class RMSProp(FusedOptimizer):
    """Divides by the root of the gradient's running mean square.

    Args:
        gamma1: The share of the past in that mean. MXNet 2.0's name, ``rho``, works too.
        gamma2: The momentum, if ``centered``. MXNet 2.0's name, ``momentum``, works too.
        epsilon: Keeps the divisor above zero.
        centered: Divide by the running deviation instead (Graves, 2013).
        clip_weights: A limit on the magnitude of the weights after each step.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        gamma1: float = 0.9,
        gamma2: float = 0.9,
        epsilon: float = 1e-8,
        centered: bool = False,
        clip_weights: float | None = None,
        **kwargs: Any,
    ) -> None:
        gamma1, gamma2 = kwargs.pop("rho", gamma1), kwargs.pop("momentum", gamma2)  # as in 2.0
        self.gamma1, self.gamma2, self.epsilon = gamma1, gamma2, epsilon
        self.centered, self.clip_weights = centered, clip_weights
        super().__init__(learning_rate=learning_rate, **kwargs)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _sums(weight, 3 if self.centered else 1)

    def _step(self, group: Group) -> None:
        settings = self._gradient_attributes() | {"lrs": group.lrs, "wds": group.wds}
        settings |= {"epsilon": self.epsilon, "clip_weights": self.clip_weights or -1.0}
        if self.centered:
            group.apply_fused("rmspropalex", gamma1=self.gamma1, gamma2=self.gamma2, **settings)
        else:
            group.apply_fused("rmsprop", gamma1=self.gamma1, **settings)


@register
class Ftrl(FusedOptimizer):
    """Follow the Regularized Leader (McMahan et al., 2013), which sets weights to exactly zero.

    A row_sparse gradient changes only the rows that it has.

    Args:
        lamda1: The L1 penalty.
        beta: Added to the root of the squared gradients' sum, which softens the first steps.
    """

    def __init__(
        self, lamda1: float = 0.01, learning_rate: float = 0.1, beta: float = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        # As in 1.9.1, this rate is not passed on to a scheduler.
        self.lr, self.lamda1, self.beta = learning_rate, lamda1, beta

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _sums(weight, 2)

    def _step(self, group: Group) -> None:
        settings = self._gradient_attributes() | {"lamda1": self.lamda1, "beta": self.beta}
        if group.sparse:
            group.apply(nd.ftrl_update, lr=group.lrs[0], wd=group.wds[0], **settings)
        else:
            group.apply_fused("ftrl", lrs=group.lrs, wds=group.wds, **settings)
