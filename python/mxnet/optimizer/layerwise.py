"""Optimizers for very large batches, which fit each layer's step to the norm of its weight."""

import math
import sys
from typing import Any

import numpy as np

from .. import ndarray as nd
from ..ndarray import NDArray
from .adam import _Moments
from .base import Optimizer, register
from .fused import Group, zeros_for
from .sgd import _Descent

_WARMUP_POWERS = {"linear": 1, "power2": 2, "sqrt": 0.5}


@register
class LAMB(_Moments):
    """Adam's direction, plus the decay, stretched to the norm of the weight (You et al., 2020).

    Args:
        lower_bound, upper_bound: Limits on that norm.
        bias_correction: Make up for the means' starting at zero.
    """

    _handles_masters = True

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        bias_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        self.lower_bound, self.upper_bound = lower_bound, upper_bound
        self.bias_correction, self.aggregate_num = bias_correction, sys.maxsize

    def _step(self, group: Group) -> None:
        internal = nd._internal
        group.apply(
            internal._multi_mp_lamb_update if group.masters else internal._multi_lamb_update,
            num_tensors=len(group.weights),
            step_count=self._counts(group),
            lower_bound=self.lower_bound or -1.0,
            upper_bound=self.upper_bound or -1.0,
            bias_correction=self.bias_correction,
            **self._settings(learning_rates=group.lrs, wds=group.wds, epsilon=self.epsilon),
        )


@register
class LARS(_Descent):
    """SGD whose rate is multiplied by ``eta * |weight| / (|grad| + wd * |weight| + eps)``.

    See You et al., 2017. Weights whose names end in gamma, beta or bias keep the plain rate.

    Args:
        eta: The factor in that formula.
        eps: Keeps the divisor above zero.
        momentum_correction: Scale the momentum along with a change of the rate.
    """

    _handles_masters = _master_last = True
    _decaying = ("_weight",)

    def __init__(
        self,
        momentum: float = 0.0,
        lazy_update: bool = True,
        eta: float = 0.001,
        eps: float = 0,
        momentum_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        eps = kwargs.pop("epsilon", eps)  # its name in 2.0
        super().__init__(**kwargs)
        self.momentum, self.momentum_correction = momentum, momentum_correction
        self.eta, self.eps, self.lazy_update = eta, eps, lazy_update
        self.aggregate_num = sys.maxsize
        self.last_lr: float | None = None
        self.cur_lr: float | None = None

    def _update_impl(self, *args: Any, **kwargs: Any) -> None:
        self._rate_noted = False
        super()._update_impl(*args, **kwargs)

    def _corrected_momentum(self) -> float:
        if not self._rate_noted:
            self.last_lr, self.cur_lr, self._rate_noted = self.cur_lr, self.learning_rate, True
        if self.momentum_correction and self.last_lr:
            return self.momentum * self.learning_rate / self.last_lr
        return self.momentum

    def _step(self, group: Group) -> None:
        names = (str(self.idx2name.get(index, index)) for index in group.indices)
        adapted = [not name.endswith(("gamma", "beta", "bias")) for name in names]
        lrs, wds, mask = nd.array([group.lrs, group.wds, adapted], group.weights[0].context)
        if group.factor is not None:
            mask = mask * group.factor.square()
        # A gradient's norm of zero leaves the rate as it is.
        norms = nd.multi_sum_sq(*group.weights), nd.multi_sum_sq(*group.grads) * mask
        lrs = nd.multi_lars(lrs, *norms, wds, self.eta, self.eps, self.rescale_grad)
        if group.sparse:
            group = group._replace(lrs=[float(lrs.asscalar())])
        self._descend(group, self._corrected_momentum(), (lrs, wds))


@register
class LBSGD(Optimizer):
    """SGD on the mean of successive gradients, which stand for one large batch.

    Args:
        momentum: The share of the last step in the next.
        warmup_strategy: The curve along which the rate grows to ``batch_scale`` times its value:
            "linear", "power2" or "sqrt". With "lars" the rate is instead multiplied by the weight's
            norm over the gradient's.
        warmup_epochs: The length of that growth.
        batch_scale: The number of gradients in a step.
        updates_per_epoch: The number of gradients in an epoch.
        begin_epoch: The number of epochs that were run before.
        num_epochs: Accepted, and ignored.
    """

    def __init__(
        self,
        momentum: float = 0.0,
        multi_precision: bool = False,
        warmup_strategy: str = "linear",
        warmup_epochs: int = 5,
        batch_scale: int = 1,
        updates_per_epoch: int = 32,
        begin_epoch: int = 0,
        num_epochs: int = 60,
        **kwargs: Any,
    ) -> None:
        if warmup_strategy not in (known := (*_WARMUP_POWERS, "lars")):
            raise ValueError(f"warmup_strategy must be one of {known}, not {warmup_strategy!r}")
        super().__init__(multi_precision=multi_precision, **kwargs)
        self.momentum, self.batch_scale, self.num_epochs = momentum, batch_scale, num_epochs
        self.warmup_strategy, self.warmup_epochs = warmup_strategy, warmup_epochs
        self.updates_per_epoch = updates_per_epoch
        self.init_updates = begin_epoch * updates_per_epoch
        # For each weight, the sum of its unused gradients and the number of all that it has had.
        self.cumgrads: dict[Any, dict[str, Any]] = {}

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight) if self.momentum else None

    def _boost(self, count: int, weight: NDArray, grad: NDArray, wd: float) -> float:
        if self.warmup_strategy == "lars":
            weight_sq, grad_sq = nd.multi_sum_sq(weight, grad).asnumpy().tolist()
            ratio = math.sqrt(weight_sq / (grad_sq + wd * weight_sq + 1e-18))
            return float(np.clip(ratio, 0.01, 100)) if math.isfinite(weight_sq + grad_sq) else 1.0
        progress = count / max(self.warmup_epochs * self.updates_per_epoch, count)
        return 1 + (self.batch_scale - 1) * progress ** _WARMUP_POWERS[self.warmup_strategy]

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        lr, wd = self._get_lr(index), self._get_wd(index)
        self._update_count(index)
        pending = self.cumgrads.setdefault(index, {"cum_grad": 0, "num_cums": self.init_updates})
        total, count = grad + pending["cum_grad"], pending["num_cums"] + 1
        waiting = count % self.batch_scale
        pending.update(cum_grad=total if waiting else 0, num_cums=count)
        if waiting:
            return
        mean = total / self.batch_scale
        settings: dict[str, Any] = self._gradient_attributes() | {"wd": wd, "out": weight}
        settings["lr"] = lr * self._boost(count, weight, mean, wd)
        if state is None:
            nd.sgd_update(weight, mean, **settings)
        else:
            nd.sgd_mom_update(weight, mean, state, momentum=self.momentum, **settings)
