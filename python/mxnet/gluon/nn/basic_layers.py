"""Dense, Embedding, Dropout and Flatten."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..._typing import DType
from ...initializer import InitializerLike
from ..block import HybridBlock
from ..parameter import Parameter
from .activations import Activation, LeakyReLU, trailing_activation  # noqa: F401

# 1.9.1 has these in this module, and programs import them from here.
from .containers import HybridLambda, HybridSequential, Lambda, Sequential  # noqa: F401
from .normalization import (  # noqa: F401
    BatchNorm,
    BatchNormReLU,
    GroupNorm,
    InstanceNorm,
    LayerNorm,
    _BatchNorm,
)

if TYPE_CHECKING:
    from ..._typing import Tensor

__all__ = ["Dense", "Dropout", "Embedding", "Flatten"]


def declare(
    block: HybridBlock, name: str, shape: Any, init: InitializerLike | None, **options: Any
) -> Parameter:
    """Make a parameter whose unknown sizes the first input will settle."""
    return block.params.get(name, shape=shape, init=init, allow_deferred_init=True, **options)


class Dense(HybridBlock):
    """A fully connected layer: ``activation(x @ weight.T + bias)``.

    Args:
        units: The number of outputs.
        activation: A name that ``Activation`` takes, or None for none.
        use_bias: Whether there is a bias.
        flatten: Count all axes but the first as features. Otherwise only the last is.
        dtype: The type of the parameters.
        weight_initializer: For the weight. By default the one given to ``initialize``.
        bias_initializer: For the bias.
        in_units: The number of input features. With 0, the first input decides.

    Shapes:
        (batch, ...) to (batch, units); or, without ``flatten``, (..., in_units) to (..., units).
        The weight is (units, in_units).

    Example:
        >>> layer = mx.gluon.nn.Dense(10, activation="relu")
        >>> layer.initialize()
        >>> layer(mx.nd.ones((32, 3, 4))).shape, layer.weight.shape
        ((32, 10), (10, 12))
    """

    def __init__(
        self,
        units: int,
        activation: str | None = None,
        use_bias: bool = True,
        flatten: bool = True,
        dtype: DType = "float32",
        weight_initializer: InitializerLike | None = None,
        bias_initializer: InitializerLike = "zeros",
        in_units: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._units, self._in_units, self._flatten = units, in_units, flatten
        self.weight = declare(self, "weight", (units, in_units), weight_initializer, dtype=dtype)
        self.bias = (
            declare(self, "bias", units, bias_initializer, dtype=dtype) if use_bias else None
        )
        with self.name_scope():
            self.act: Activation | None = trailing_activation(activation)

    def __repr__(self) -> str:
        units, in_units = self.weight.shape
        return f"{type(self).__name__}({in_units or None} -> {units}, {self.act or 'linear'})"

    def hybrid_forward(self, F: Any, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Any:
        y = F.FullyConnected(
            x,
            weight,
            bias,
            num_hidden=self._units,
            flatten=self._flatten,
            no_bias=bias is None,
            name="fwd",
        )
        return y if self.act is None else self.act(y)


class Embedding(HybridBlock):
    """Replaces each index by a learned vector.

    Args:
        input_dim: The number of vectors, such as the size of a vocabulary.
        output_dim: The length of each.
        dtype: The type of the vectors.
        weight_initializer: For the vectors. By default the one given to ``initialize``.
        sparse_grad: Give a row_sparse gradient, so that a step touches only the rows in use.

    Shapes:
        (...) to (..., output_dim).

    Example:
        >>> layer = mx.gluon.nn.Embedding(1000, 16)
        >>> layer.initialize()
        >>> layer(mx.nd.array([[5, 7, 999]])).shape
        (1, 3, 16)
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: DType = "float32",
        weight_initializer: InitializerLike | None = None,
        sparse_grad: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        shape, storage = (input_dim, output_dim), "row_sparse" if sparse_grad else "default"
        self.weight = declare(
            self, "weight", shape, weight_initializer, dtype=dtype, grad_stype=storage
        )
        self._kwargs: dict[str, Any] = {"input_dim": input_dim, "output_dim": output_dim}
        self._kwargs |= {"dtype": dtype, "sparse_grad": sparse_grad}

    def __repr__(self) -> str:
        rows, width = self.weight.shape
        return f"{type(self).__name__}({rows} -> {width}, {self._kwargs['dtype']})"

    def cast(self, dtype: DType) -> None:
        super().cast(dtype)
        self._kwargs["dtype"] = dtype

    def hybrid_forward(self, F: Any, x: Tensor, weight: Tensor) -> Any:
        return F.Embedding(x, weight, name="fwd", **self._kwargs)


class Dropout(HybridBlock):
    """In training, zeroes random elements and scales up the rest. Otherwise it does nothing.

    Args:
        rate: The share of elements to zero.
        axes: Axes along which the same elements are dropped.

    Example:
        >>> mx.gluon.nn.Dropout(0.5)(mx.nd.ones(3)).asnumpy()  # outside autograd.record()
        array([1., 1., 1.], dtype=float32)
    """

    _axes: tuple[int, ...] = ()  # for the pickles of MXNet 1.1

    def __init__(self, rate: float, axes: tuple[int, ...] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._rate, self._axes = rate, axes

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p = {self._rate}, axes={self._axes})"

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return (
            F.Dropout(x, p=self._rate, axes=self._axes, name="fwd") if self._rate else F.identity(x)
        )


class Flatten(HybridBlock):
    """Joins all axes but the first.

    Shapes:
        (batch, a, b, ...) to (batch, a * b * ...).
    """

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.Flatten(x)
