"""Parallel branches, sparse embeddings, synchronized normalization and pixel shuffling."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from .... import ndarray as nd
from ...._typing import DType
from ....context import num_gpus
from ....initializer import InitializerLike
from ...block import Block, HybridBlock
from ...nn import BatchNorm, HybridSequential, Sequential
from ...nn.window import Sizes, per_axis
from ...parameter import ParameterDict

if TYPE_CHECKING:
    from ...._typing import Tensor
    from ....ndarray import NDArray

__all__ = [
    "Concurrent",
    "HybridConcurrent",
    "Identity",
    "PixelShuffle1D",
    "PixelShuffle2D",
    "PixelShuffle3D",
    "SparseEmbedding",
    "SyncBatchNorm",
]

# The special sizes of Reshape.
_REST, _JOIN, _SPLIT = -2, -3, -4


class Concurrent(Sequential):
    """Gives each child the same input, and joins their outputs.

    Args:
        axis: The axis along which they are joined.
    """

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def forward(self, x: NDArray) -> Any:
        return nd.concat(*(branch(x) for branch in self), dim=self.axis)


class HybridConcurrent(HybridSequential):
    """A Concurrent of HybridBlocks, which can be compiled as a whole.

    Args:
        axis: The axis along which the outputs are joined.
    """

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.concat(*(branch(x) for branch in self), dim=self.axis)


class Identity(HybridBlock):
    """Returns its input: the branch that skips the others."""

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return x


class SparseEmbedding(Block):
    """An Embedding whose table lives in the Trainer's store, which serves each batch its rows.

    Args:
        input_dim: The number of vectors.
        output_dim: The length of each.
        dtype: The type of the vectors.
        weight_initializer: For the vectors. By default the one given to ``initialize``.
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: DType = "float32",
        weight_initializer: InitializerLike | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs: dict[str, Any] = {"input_dim": input_dim, "output_dim": output_dim}
        self._kwargs["dtype"] = dtype
        self.weight = self.params.get(
            "weight",
            shape=(input_dim, output_dim),
            init=weight_initializer,
            dtype=dtype,
            stype="row_sparse",
            grad_stype="row_sparse",
        )

    def __repr__(self) -> str:
        rows, width = self.weight.shape
        return f"{type(self).__name__}({rows} -> {width}, {self._kwargs['dtype']})"

    def forward(self, x: NDArray) -> Any:
        return nd.Embedding(x, self.weight.row_sparse_data(x), sparse_grad=True, **self._kwargs)


class SyncBatchNorm(BatchNorm):
    """A BatchNorm whose statistics span several devices.

    In a job of several processes they span those instead, and each must call it as often.

    Args:
        in_channels: The size of axis 1. With 0, the first input decides.
        num_devices: The number of devices that share a batch. By default all GPUs.
    """

    def __init__(
        self,
        in_channels: int = 0,
        num_devices: int | None = None,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: InitializerLike = "zeros",
        gamma_initializer: InitializerLike = "ones",
        running_mean_initializer: InitializerLike = "zeros",
        running_variance_initializer: InitializerLike = "ones",
        **kwargs: Any,
    ) -> None:
        settings = momentum, epsilon, center, scale, use_global_stats
        learned = beta_initializer, gamma_initializer
        running = running_mean_initializer, running_variance_initializer
        super().__init__(1, *settings, *learned, *running, in_channels, **kwargs)
        del self._kwargs["axis"]
        self._kwargs |= {"ndev": num_devices or max(num_gpus(), 1), "key": self.prefix}

    def hybrid_forward(
        self,
        F: Any,
        x: Tensor,
        gamma: Tensor,
        beta: Tensor,
        running_mean: Tensor,
        running_var: Tensor,
    ) -> Any:
        inputs = x, gamma, beta, running_mean, running_var
        return F.contrib.SyncBatchNorm(*inputs, **self._kwargs, name="fwd")


class _PixelShuffle(HybridBlock):
    """Moves channels into space.

    Args:
        factor: How much each spatial axis grows: one number, or one for each.
    """

    _rank: ClassVar[int]

    def __init__(self, factor: Sizes) -> None:
        super().__init__()
        self._factors = per_axis("factor", factor, self._rank)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._factors if self._rank > 1 else self._factors[0]})"

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        # From the last spatial axis to the first, the innermost factor of the channels moves there.
        for axis, factor in reversed(list(enumerate(self._factors, 3))):
            x = F.reshape(x, (0, _SPLIT, -1, factor, _REST))
            x = F.transpose(x, (0, 1, *range(3, axis + 1), 2, *range(axis + 1, self._rank + 3)))
            x = F.reshape(x, (*[0] * (axis - 1), _JOIN, _REST))
        return x


class PixelShuffle1D(_PixelShuffle):
    """Trades channels for length: (N, C*f, W) becomes (N, C, W*f)."""

    _rank = 1


class PixelShuffle2D(_PixelShuffle):
    """Trades channels for resolution: (N, C*f1*f2, H, W) becomes (N, C, H*f1, W*f2)."""

    _rank = 2


class PixelShuffle3D(_PixelShuffle):
    """Like PixelShuffle2D, for volumes."""

    _rank = 3
