"""Distributions made from others."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..._typing import Dims
from ...base import _as_list
from .distribution import Distribution, sum_last
from .transformation import ComposeTransform

if TYPE_CHECKING:
    from ...ndarray import NDArray

__all__ = ["Independent", "TransformedDistribution"]


class Independent(Distribution):
    """Takes the last axes of another's batch for axes of one sample.

    Args:
        base_distribution: The other distribution.
        reinterpreted_batch_ndims: The number of those axes.
    """

    def __init__(
        self,
        base_distribution: Distribution,
        reinterpreted_batch_ndims: int,
        validate_args: bool | None = None,
    ) -> None:
        self.base_dist, self.reinterpreted_batch_ndims = (
            base_distribution,
            reinterpreted_batch_ndims,
        )
        self.has_grad, self.support = base_distribution.has_grad, base_distribution.support
        super().__init__(base_distribution.event_dim + reinterpreted_batch_ndims, validate_args)

    def log_prob(self, value: NDArray | float) -> Any:
        return sum_last(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def sample(self, size: Dims | None = None) -> Any:
        """Draw one of each.

        Args:
            size: The shape to which the base's batch is broadcast.
        """
        return self.base_dist.sample(size)

    def sample_n(self, size: Dims | None = None) -> Any:
        return self.base_dist.sample_n(size)

    @property
    def mean(self) -> Any:
        return self.base_dist.mean

    @property
    def variance(self) -> Any:
        return self.base_dist.variance

    def entropy(self) -> Any:
        return sum_last(self.base_dist.entropy(), self.reinterpreted_batch_ndims)


class TransformedDistribution(Distribution):
    """The distribution of another's samples, after invertible functions.

    Args:
        base_dist: The other distribution.
        transforms: A Transformation, or a list of them.
    """

    def __init__(
        self, base_dist: Distribution, transforms: Any, validate_args: bool | None = None
    ) -> None:
        self._base, self._transform = base_dist, ComposeTransform(_as_list(transforms))
        self.has_grad = base_dist.has_grad
        super().__init__(max(base_dist.event_dim, self._transform.event_dim), validate_args)

    def log_prob(self, value: NDArray | float) -> Any:
        source = self._transform.inv(value)
        stretch = self._transform.log_det_jacobian(source, value)
        density = sum_last(self._base.log_prob(source), self.event_dim - self._base.event_dim)
        return density - sum_last(stretch, self.event_dim - self._transform.event_dim)

    def sample(self, size: Dims | None = None) -> Any:
        return self._transform(self._base.sample(size))

    def sample_n(self, size: Dims | None = None) -> Any:
        return self._transform(self._base.sample_n(size))

    def cdf(self, value: NDArray | float) -> Any:
        return 0.5 + self._transform.sign * (self._base.cdf(self._transform.inv(value)) - 0.5)

    def icdf(self, value: NDArray | float) -> Any:
        return self._transform(self._base.icdf(0.5 + self._transform.sign * (value - 0.5)))
