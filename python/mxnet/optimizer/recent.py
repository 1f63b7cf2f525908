"""The optimizers that MXNet 2.0 has added. Each step is a graph, so that it fuses."""

import functools
import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import ndarray as nd
from .. import numpy as mx_np
from .. import symbol
from ..ndarray import NDArray
from .base import Optimizer, register
from .fused import zeros_for


class _Compiled(Optimizer):
    """A rule with two running means, written once as ``_rule`` over named symbols.

    Args:
        beta1: The share of the past in the running mean of the gradient.
        beta2: The share of the past in the running variance.
        epsilon: Keeps the divisor above zero.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return zeros_for(weight, np.float32), zeros_for(weight, np.float32)

    def _numbers(self, count: int) -> dict[str, float]:
        """The inputs of ``_rule`` that are a subclass's own, for the step of that number."""
        raise NotImplementedError

    @staticmethod
    def _rule(x: Any) -> tuple[Any, Any, Any]:
        """Return the new weight, mean and variance from the attributes of ``x``."""
        raise NotImplementedError

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._update_count(index)
        numbers = {"lr": self._get_lr(index), "wd": self._get_wd(index), "scale": self.rescale_grad}
        numbers |= {"beta1": self.beta1, "beta2": self.beta2, "epsilon": self.epsilon}
        numbers |= {"clip": self.clip_gradient or math.inf}
        numbers |= self._numbers(self._index_update_count[index])
        mean, variance = state
        arrays = {
            "weight": weight,
            "grad": grad.tostype("default") if grad.stype != "default" else grad,
        }
        arrays = {name: array.astype(mean.dtype, copy=False) for name, array in arrays.items()}
        arrays |= {"mean": mean, "variance": variance}
        arrays["numbers"] = nd.array(list(numbers.values()), weight.context, mean.dtype)
        operator, names = _compile(self._rule, tuple(numbers))
        for result, target in zip(
            operator(*(arrays[name].as_np_ndarray() for name in names)),
            (weight, mean, variance),
            strict=True,
        ):
            result.as_nd_ndarray().copyto(target)


@functools.cache
def _compile(rule: Any, numbers: tuple[str, ...]) -> tuple[nd.CachedOp, list[str]]:
    tensors = {
        n: symbol.var(n).as_np_ndarray() for n in ("weight", "grad", "mean", "variance", "numbers")
    }
    x = SimpleNamespace(
        **tensors, **{name: tensors["numbers"][i] for i, name in enumerate(numbers)}
    )
    x.grad = mx_np.clip(x.grad * x.scale, -x.clip, x.clip)
    graph = symbol.Group([result.as_nd_ndarray() for result in rule(x)])
    return nd.CachedOp(graph), graph.list_inputs()


@register
class AdaBelief(_Compiled):
    """Adam that divides by the gradient's deviation from its mean (Zhuang et al., 2020).

    Args:
        correct_bias: Make up for the means' starting at zero.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        correct_bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, **kwargs)
        self.correct_bias = correct_bias

    def _numbers(self, count: int) -> dict[str, float]:
        correction = math.sqrt(1 - self.beta2**count) / (1 - self.beta1**count)
        return {"correction": correction if self.correct_bias else 1}

    @staticmethod
    def _rule(x: Any) -> tuple[Any, Any, Any]:
        grad = x.grad + x.wd * x.weight
        mean = x.beta1 * x.mean + (1 - x.beta1) * grad
        variance = x.beta2 * x.variance + (1 - x.beta2) * mx_np.square(grad - mean) + x.epsilon
        step = x.lr * x.correction * mean / (mx_np.sqrt(variance) + x.epsilon)
        return x.weight - step, mean, variance


@register
class LANS(_Compiled):
    """LAMB on each layer's normalized gradient, with Nesterov's momentum (Zheng et al., 2020).

    Args:
        lower_bound, upper_bound: Limits on the norm of the weight, to which the step is stretched.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, **kwargs)
        self.lower_bound, self.upper_bound = lower_bound, upper_bound

    def _numbers(self, count: int) -> dict[str, float]:
        shares = {"mean_share": 1 - self.beta1**count, "variance_share": 1 - self.beta2**count}
        return shares | {"least": self.lower_bound or 0, "most": self.upper_bound or math.inf}

    @staticmethod
    def _rule(x: Any) -> tuple[Any, Any, Any]:
        def norm(values: Any) -> Any:
            return mx_np.sqrt(mx_np.square(values).sum())

        def stretched(direction: Any) -> Any:
            step = direction / deviation + x.wd * x.weight
            return step * mx_np.where((size > 0) & (norm(step) > 0), size / norm(step), 1)

        grad = x.grad / mx_np.where(norm(x.grad) > 0, norm(x.grad), 1)
        mean = x.beta1 * x.mean + (1 - x.beta1) * grad
        variance = x.beta2 * x.variance + (1 - x.beta2) * mx_np.square(grad)
        deviation = mx_np.sqrt(variance / x.variance_share) + x.epsilon
        size = mx_np.clip(norm(x.weight), x.least, x.most)
        step = x.beta1 * stretched(mean / x.mean_share) + (1 - x.beta1) * stretched(grad)
        return x.weight - x.lr * step, mean, variance
