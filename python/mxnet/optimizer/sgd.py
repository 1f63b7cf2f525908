"""Stochastic gradient descent, and other rules that move all elements at one rate."""

import math
import sys
from typing import Any

from .. import ndarray as nd
from ..ndarray import NDArray
from .base import Optimizer, register
from .fused import FusedOptimizer, Group, zeros_for


class _Descent(FusedOptimizer):
    """A rule with at most one state.

    Args:
        momentum: The share of the last step in the next. With 0 no state is kept.
        lazy_update: Let a row_sparse gradient change only the rows that it has.
    """

    momentum: float
    lazy_update = True

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight) if self.momentum else None

    def _descend(self, group: Group, momentum: float, rates: tuple[NDArray, ...] = ()) -> None:
        """``rates`` holds the group's learning rates and decays, if they are on the device."""
        name, settings = "sgd_update", self._gradient_attributes()
        if group.states:
            name, settings = "sgd_mom_update", settings | {"momentum": momentum}
        if group.sparse:
            settings |= {"lr": group.lrs[0], "wd": group.wds[0], "lazy_update": self.lazy_update}
            return group.apply(getattr(nd, name), **settings)
        name = f"multi_mp_{name}" if group.masters else f"multi_{name}"
        settings["num_weights"] = len(group.weights)
        if rates:
            return group.apply(getattr(nd, f"preloaded_{name}"), *rates, **settings)
        group.apply(getattr(nd, name), lrs=group.lrs, wds=group.wds, **settings)


@register
class SGD(_Descent):
    """Stochastic gradient descent.

    ``state = momentum * state - lr * (grad + wd * weight)``, then ``weight += state``.

    Example:
        >>> weight, sgd = mx.nd.array([1]), mx.optimizer.SGD(learning_rate=0.25)
        >>> sgd.update(0, weight, mx.nd.array([2]), sgd.create_state(0, weight))
        >>> weight.asnumpy()
        array([0.5], dtype=float32)
    """

    _handles_masters = _master_last = True

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lazy_update = momentum, lazy_update
        self.aggregate_num = sys.maxsize

    def _step(self, group: Group) -> None:
        self._descend(group, self.momentum)


@register
class ccSGD(SGD):
    """An old name of SGD."""


@register
class NAG(_Descent):
    """SGD with Nesterov's momentum, which looks one step ahead."""

    _handles_masters = _master_last = True

    def __init__(self, momentum: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def _age(self, state: dict[str, Any]) -> dict[str, bool]:
        # From 1.2 to 1.5 the state was a sum of gradients, and not of steps.
        marks = super()._age(state)
        return marks | {"_sums_gradients": all(marks.values()) and "lazy_update" not in state}

    def _step(self, group: Group) -> None:
        if not group.states:
            return self._descend(group, 0)
        settings = self._gradient_attributes() | {"momentum": self.momentum}
        group.apply_fused("nag_mom", lrs=group.lrs, wds=group.wds, **settings)


@register
class Signum(_Descent):
    """Steps by the sign of the momentum or, with none, of the gradient (Bernstein et al., 2018).

    Args:
        wd_lh: A decay that shrinks the weight directly, while ``wd`` joins the gradient.
    """

    def __init__(
        self, learning_rate: float = 0.01, momentum: float = 0.9, wd_lh: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.momentum, self.wd_lh = momentum, wd_lh

    def _step(self, group: Group) -> None:
        settings = self._gradient_attributes() | {"lrs": group.lrs}
        if group.states:
            settings |= {"momentum": self.momentum, "wd_lh": self.wd_lh}
            group.apply_fused("signum", wds=group.wds, **settings)
        else:
            group.apply_fused("signsgd", wds=[wd + self.wd_lh for wd in group.wds], **settings)


@register
class DCASGD(_Descent):
    """SGD that makes up for a gradient's being one step old (Zheng et al., 2017).

    Args:
        lamda: The gradient gains ``lamda * grad**2 * (weight - previous weight)``.
    """

    def __init__(self, momentum: float = 0.0, lamda: float = 0.04, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lamda = momentum, lamda

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return super().create_state(index, weight), weight.detach().tostype("default")

    def _step(self, group: Group) -> None:
        rule, settings = "dcasgd", self._gradient_attributes() | {"lamda": self.lamda}
        if len(group.states) == 2:
            rule, settings = "dcasgd_mom", settings | {"momentum": self.momentum}
        group.apply_fused(rule, lrs=group.lrs, wds=group.wds, **settings)


@register
class SGLD(Optimizer):
    """Langevin dynamics: half a step of SGD, and noise whose variance is the learning rate."""

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._update_count(index)
        lr, settings = self._get_lr(index), self._gradient_attributes()
        settings |= {"wd": self._get_wd(index), "lazy_update": False}
        nd.sgd_update(weight, grad, lr=lr / 2, out=weight, **settings)
        weight += nd.random.normal(0, math.sqrt(lr), weight.shape, weight.dtype, weight.context)


@register
class Test(Optimizer):
    """Adds the rescaled gradient to the weight, and remembers the result. For testing stores."""

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        weight += grad * self.rescale_grad
        weight.copyto(state)
