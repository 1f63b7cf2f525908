"""Layers that apply a function to each element."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ... import initializer
from ...initializer import InitializerLike
from ..block import HybridBlock

if TYPE_CHECKING:
    from ..._typing import Tensor

__all__ = ["ELU", "GELU", "SELU", "Activation", "LeakyReLU", "PReLU", "SiLU", "Swish"]

_FIRST_SLOPE = initializer.Constant(0.25)


class Activation(HybridBlock):
    """Applies an activation function to each element.

    Args:
        activation: "relu", "sigmoid", "tanh", "softrelu", "softsign", "log_sigmoid" or "mish".

    Example:
        >>> mx.gluon.nn.Activation("relu")(mx.nd.array([-1, 2])).asnumpy()
        array([0., 2.], dtype=float32)
    """

    def __init__(self, activation: str, **kwargs: Any) -> None:
        self._act_type = activation
        super().__init__(**kwargs)

    def _alias(self) -> str:
        return self._act_type

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._act_type})"

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.Activation(x, act_type=self._act_type, name="fwd")


def trailing_activation(name: str | None) -> Activation | None:
    """The child that a layer's ``activation`` argument asks for."""
    return None if name is None else Activation(name, prefix=f"{name}_")


class LeakyReLU(HybridBlock):
    """``x`` above zero, and ``alpha * x`` below.

    Args:
        alpha: The slope below zero.
    """

    def __init__(self, alpha: float, **kwargs: Any) -> None:
        if alpha < 0:
            raise AssertionError(f"the slope of LeakyReLU cannot be negative, but is {alpha}")
        super().__init__(**kwargs)
        self._alpha = alpha

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._alpha})"

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.LeakyReLU(x, act_type="leaky", slope=self._alpha, name="fwd")


class PReLU(HybridBlock):
    """A LeakyReLU that learns its slope.

    Args:
        alpha_initializer: Gives the first slope, by default 0.25.
        in_channels: The size of axis 1, for one slope each; or 1, for one slope in all.
    """

    def __init__(
        self, alpha_initializer: InitializerLike = _FIRST_SLOPE, in_channels: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.alpha = self.params.get("alpha", shape=(in_channels,), init=alpha_initializer)

    def hybrid_forward(self, F: Any, x: Tensor, alpha: Tensor) -> Any:
        return F.LeakyReLU(x, alpha, act_type="prelu", name="fwd")


class ELU(HybridBlock):
    """``x`` above zero, and ``alpha * (exp(x) - 1)`` below.

    Args:
        alpha: The output approaches ``-alpha`` for very negative inputs.
    """

    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.LeakyReLU(x, act_type="elu", slope=self._alpha)


class SELU(HybridBlock):
    """The ELU whose scale keeps activations at zero mean and unit variance."""

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.LeakyReLU(x, act_type="selu", name="fwd")


class GELU(HybridBlock):
    """``x`` times the normal distribution function at ``x``."""

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.LeakyReLU(x, act_type="gelu", name="fwd")


class Swish(HybridBlock):
    """``x * sigmoid(beta * x)``.

    Args:
        beta: The steepness of the sigmoid.
    """

    def __init__(self, beta: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._beta = beta

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return x * F.sigmoid(x * self._beta, name="fwd")


class SiLU(HybridBlock):
    """``x * sigmoid(x)``."""

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return x * F.sigmoid(x, name="fwd")
