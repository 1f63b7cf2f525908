"""Adam (Kingma and Ba, 2015) and its relatives, which keep running means of the gradient."""

import math
from typing import Any

from .. import ndarray as nd
from ..ndarray import NDArray
from .base import register
from .fused import FusedOptimizer, Group, zeros_for


class _Moments(FusedOptimizer):
    """A rule with two running means.

    Args:
        beta1: The share of the past in the running mean of the gradient.
        beta2: The share of the past in the running measure of its size.
        epsilon: Keeps the divisor above zero.
    """

    beta1: float
    beta2: float

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight), zeros_for(weight)

    def _settings(self, **more: Any) -> dict[str, Any]:
        return {"beta1": self.beta1, "beta2": self.beta2, **self._gradient_attributes(), **more}


@register
class Adam(_Moments):
    """Steps by the running mean of the gradient over the root of its running mean square.

    Weight decay is added to the gradient; AdamW keeps the two apart.

    Args:
        lazy_update: Let a row_sparse gradient change only the rows that it has.

    Example:
        >>> weight, adam = mx.nd.zeros(1), mx.optimizer.Adam(learning_rate=0.5)
        >>> adam.update(0, weight, mx.nd.array([100]), adam.create_state(0, weight))
        >>> weight.asnumpy().round(3)  # the first step has the size of the rate
        array([-0.5], dtype=float32)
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

    def _step(self, group: Group) -> None:
        counts = self._counts(group)
        corrections = {t: math.sqrt(1 - self.beta2**t) / (1 - self.beta1**t) for t in set(counts)}
        lrs = [lr * corrections[t] for lr, t in zip(group.lrs, counts, strict=True)]
        settings = self._settings(epsilon=self.epsilon)
        if group.sparse:
            settings["lazy_update"] = self.lazy_update
            group.apply(nd.adam_update, lr=lrs[0], wd=group.wds[0], **settings)
        else:
            group.apply_fused("adam", lrs=lrs, wds=group.wds, **settings)


@register
class AdamW(_Moments):
    """Adam whose weight decay shrinks the weight itself, by ``lr * wd`` (Loshchilov and Hutter).

    It follows ``torch.optim.AdamW``.

    Args:
        correct_bias: Make up for the means' starting at zero.
    """

    correct_bias = True
    _handles_masters = True

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        correct_bias: bool = True,
        **kwargs: Any,
    ) -> None:
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        self.correct_bias = correct_bias
        super().__init__(learning_rate=learning_rate, **kwargs)

    def _step(self, group: Group) -> None:
        counts, internal = self._counts(group), nd._internal
        scale = nd.full(1, self.rescale_grad, group.weights[0].context)
        if group.factor is not None:
            scale, group = scale * group.factor, group._replace(factor=None)
        for step in sorted(set(counts)):
            part = group.part([count == step for count in counts], group.sparse)
            age = step if self.correct_bias else math.inf
            root = math.sqrt(1 - self.beta2**age)
            part.apply(
                internal._multi_mp_adamw_update if part.masters else internal._multi_adamw_update,
                scale,
                num_weights=len(part.weights),
                lrs=[root / (1 - self.beta1**age)] * len(part.weights),
                etas=part.lrs,
                wds=part.wds,
                beta1=self.beta1,
                beta2=self.beta2,
                epsilon=self.epsilon * root,
                clip_gradient=self._gradient_attributes().get("clip_gradient", -1),
            )


@register
class Adamax(_Moments):
    """Adam that divides by the fading maximum of the gradient's magnitude."""

    def __init__(
        self, learning_rate: float = 0.002, beta1: float = 0.9, beta2: float = 0.999, **kwargs: Any
    ) -> None:
        self.beta1, self.beta2 = beta1, beta2
        super().__init__(learning_rate=learning_rate, **kwargs)

    def _step(self, group: Group) -> None:
        rates = zip(group.lrs, self._counts(group), strict=True)
        lrs = [lr / (1 - self.beta1**t) for lr, t in rates]
        group.apply_fused("adamax", **self._settings(lrs=lrs, wds=group.wds))


@register
class Nadam(_Moments):
    """Adam with Nesterov's momentum (Dozat, 2016).

    Args:
        schedule_decay: How fast the momentum grows from half of ``beta1`` to all of it.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        schedule_decay: float = 0.004,
        **kwargs: Any,
    ) -> None:
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        self.schedule_decay, self.m_schedule = schedule_decay, 1.0
        super().__init__(learning_rate=learning_rate, **kwargs)

    def _momentum_at(self, step: int) -> float:
        return self.beta1 * (1 - 0.96 ** (step * self.schedule_decay) / 2)

    def _step(self, group: Group) -> None:
        grad_shares, mean_shares, var_scales = [], [], []
        for step in self._counts(group):
            now, ahead = self._momentum_at(step), self._momentum_at(step + 1)
            # As in 1.9.1, the product gains a factor for each weight, not only for each step.
            self.m_schedule *= now
            grad_shares.append((1 - now) / (1 - self.m_schedule))
            mean_shares.append(ahead / (1 - self.m_schedule * ahead))
            var_scales.append(1 / (1 - self.beta2**step))
        group.apply_fused(
            "nadam",
            grad_shares=grad_shares,
            mean_shares=mean_shares,
            var_scales=var_scales,
            **self._settings(lrs=group.lrs, wds=group.wds, epsilon=self.epsilon),
        )


@register
class FTML(_Moments):
    """Follow the Moving Leader (Zheng and Kwok, 2017)."""

    def __init__(
        self, beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-8, **kwargs: Any
    ) -> None:
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        super().__init__(**kwargs)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return tuple(zeros_for(weight) for _ in range(3))

    def _step(self, group: Group) -> None:
        settings = self._settings(lrs=group.lrs, wds=group.wds, epsilon=self.epsilon)
        group.apply_fused("ftml", step_count=self._counts(group), **settings)
