"""Layers that standardize their input, then scale it by ``gamma`` and shift it by ``beta``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._dtypes import as_dtype
from ..._typing import DType
from ...initializer import InitializerLike
from ..block import HybridBlock
from ..parameter import Parameter, ParameterDict

if TYPE_CHECKING:
    from ..._typing import Tensor

__all__ = ["BatchNorm", "BatchNormReLU", "GroupNorm", "InstanceNorm", "LayerNorm"]


class _Normalization(HybridBlock):
    """What all these layers take.

    Args:
        epsilon: Added to the variance, so that its root is not zero.
        center: Whether the shift ``beta`` is trained.
        scale: Whether the factor ``gamma`` is trained.
        beta_initializer: For ``beta``.
        gamma_initializer: For ``gamma``.
        axis: The axis of the channels.
        in_channels: The size of that axis. With 0, the first input decides.
    """

    _kwargs: dict[str, Any]
    gamma: Parameter
    beta: Parameter

    def _vector(self, name: str, size: int, init: Any, learned: bool, **options: Any) -> Parameter:
        options["grad_req"] = "write" if learned else "null"
        return self.params.get(name, shape=(size,), init=init, allow_deferred_init=True, **options)

    def __repr__(self) -> str:
        settings = self._kwargs | {"in_channels": self.gamma.shape[0] or None}
        return f"{type(self).__name__}({', '.join(f'{k}={v}' for k, v in settings.items())})"


class _BatchNorm(_Normalization):
    """What batch normalizations take besides.

    Args:
        momentum: The share of the past in the running mean and variance.
        use_global_stats: Use the running statistics in training too, and leave them unchanged.
        running_mean_initializer: For the running mean.
        running_variance_initializer: For the running variance.
    """

    def __init__(
        self,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: InitializerLike = "zeros",
        gamma_initializer: InitializerLike = "ones",
        running_mean_initializer: InitializerLike = "zeros",
        running_variance_initializer: InitializerLike = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        for name, init, learned in (
            ("gamma", gamma_initializer, scale),
            ("beta", beta_initializer, center),
            ("running_mean", running_mean_initializer, False),
            ("running_var", running_variance_initializer, False),
        ):
            setattr(
                self, name, self._vector(name, in_channels, init, learned, differentiable=learned)
            )
        self._kwargs = {"axis": axis, "eps": epsilon, "momentum": momentum}
        self._kwargs |= {"fix_gamma": not scale, "use_global_stats": use_global_stats}
        if in_channels:
            self.in_channels = in_channels

    def cast(self, dtype: DType) -> None:
        # Statistics need the range of float32, also beside float16 data.
        super().cast("float32" if as_dtype(dtype) == np.float16 else dtype)

    def hybrid_forward(
        self,
        F: Any,
        x: Tensor,
        gamma: Tensor,
        beta: Tensor,
        running_mean: Tensor,
        running_var: Tensor,
    ) -> Any:
        return F.BatchNorm(x, gamma, beta, running_mean, running_var, **self._kwargs, name="fwd")


class BatchNorm(_BatchNorm):
    """Standardizes each channel by the batch in training, and by running statistics otherwise.

    Example:
        >>> layer = mx.gluon.nn.BatchNorm()
        >>> layer.initialize()
        >>> with mx.autograd.record():
        ...     y = layer(mx.nd.array([[10], [30]]))
        >>> y.asnumpy().round(3).tolist()
        [[-1.0], [1.0]]
    """


class BatchNormReLU(_BatchNorm):
    """A BatchNorm followed by a ReLU."""

    def hybrid_forward(self, F: Any, x: Tensor, *args: Any, **kwargs: Any) -> Any:
        return F.relu(super().hybrid_forward(F, x, *args, **kwargs))


class InstanceNorm(_Normalization):
    """Standardizes each channel of each sample."""

    def __init__(
        self,
        axis: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = False,
        beta_initializer: InitializerLike = "zeros",
        gamma_initializer: InitializerLike = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.gamma = self._vector("gamma", in_channels, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels, beta_initializer, center)
        self._axis, self._epsilon = axis, epsilon
        self._kwargs = {"eps": epsilon, "axis": axis, "center": center, "scale": scale}

    def hybrid_forward(self, F: Any, x: Tensor, gamma: Tensor, beta: Tensor) -> Any:
        def exchange(y: Any) -> Any:
            return y if self._axis == 1 else F.swapaxes(y, 1, self._axis)

        return exchange(F.InstanceNorm(exchange(x), gamma, beta, eps=self._epsilon, name="fwd"))


class LayerNorm(_Normalization):
    """Standardizes each sample along one axis.

    Args:
        axis: The axis over which the mean and the variance are taken.

    Example:
        >>> layer = mx.gluon.nn.LayerNorm()
        >>> layer.initialize()
        >>> layer(mx.nd.array([[10, 30]])).asnumpy().round(3).tolist()
        [[-1.0, 1.0]]
    """

    def __init__(
        self,
        axis: int = -1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: InitializerLike = "zeros",
        gamma_initializer: InitializerLike = "ones",
        in_channels: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self.gamma = self._vector("gamma", in_channels, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels, beta_initializer, center)
        self._axis, self._epsilon, self._center, self._scale = axis, epsilon, center, scale
        self._kwargs = {"eps": epsilon, "axis": axis, "center": center, "scale": scale}

    def hybrid_forward(self, F: Any, data: Tensor, gamma: Tensor, beta: Tensor) -> Any:
        return F.LayerNorm(data, gamma, beta, axis=self._axis, eps=self._epsilon)


class GroupNorm(_Normalization):
    """Standardizes each group of channels of each sample. The channels are on axis 1.

    Args:
        num_groups: The number of groups, which divides that of the channels.
        in_channels: With 0, a group has one gamma and one beta. Given the number of channels, each
            channel has its own, as in MXNet 2.0; so too after loading a file that has so many.
    """

    def __init__(
        self,
        num_groups: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: InitializerLike = "zeros",
        gamma_initializer: InitializerLike = "ones",
        prefix: str | None = None,
        params: ParameterDict | None = None,
        in_channels: int = 0,
    ) -> None:
        super().__init__(prefix, params)
        self.gamma = self._vector("gamma", in_channels or num_groups, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels or num_groups, beta_initializer, center)
        self._num_groups, self._epsilon = num_groups, epsilon
        self._kwargs = {"eps": epsilon, "num_groups": num_groups, "center": center, "scale": scale}

    def _convert_saved(self, arrays: dict[str, Any], path: str) -> None:
        for name, parameter in self._reg_params.items():
            (own,), size = parameter.shape, getattr(arrays.get(path + name), "size", 0)
            if own == self._num_groups < size and size % own == 0:
                parameter._repeat(size // own)
                self._clear_cached_op()

    def hybrid_forward(self, F: Any, data: Tensor, gamma: Tensor, beta: Tensor) -> Any:
        return F.GroupNorm(data, gamma, beta, num_groups=self._num_groups, eps=self._epsilon)
