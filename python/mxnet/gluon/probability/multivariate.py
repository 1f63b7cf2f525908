"""Distributions of vectors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from ... import numpy as np
from ... import numpy_extension as npx
from .constraint import (
    LowerCholesky,
    Positive,
    Real,
    Simplex,
)
from .continuous import LOG_ROOT_TWO_PI
from .distribution import Parametric, Shape, times_log

if TYPE_CHECKING:
    from ..._typing import ArrayLike

__all__ = ["Dirichlet", "MultivariateNormal"]


class Dirichlet(Parametric):
    """Shares that add up to 1, along the last axis.

    Args:
        alpha: The concentration of each share.
    """

    support = Simplex()
    _own_axes: ClassVar = {"alpha": 1}
    arg_constraints: ClassVar = {"alpha": Positive()}

    def __init__(self, alpha: ArrayLike, validate_args: bool | None = None) -> None:
        super().__init__(validate_args, 1, alpha=alpha)

    def _log_normalizer(self) -> Any:
        return npx.gammaln(self.alpha).sum(-1) - npx.gammaln(self.alpha.sum(-1))

    def _mean_logs(self) -> Any:
        return npx.digamma(self.alpha) - npx.digamma(self.alpha.sum(-1, keepdims=True))

    def _log_prob(self, x: Any) -> Any:
        return times_log(self.alpha - 1, x).sum(-1) - self._log_normalizer()

    def _draw(self, shape: Shape) -> Any:
        whole = (*shape, self.alpha.shape[-1])
        # In logarithms, since the draws for a small alpha would all be 0.
        logs = (
            np.log(self._gamma(self.alpha + 1, whole)) + np.log(self._uniform(whole)) / self.alpha
        )
        return npx.softmax(logs).detach()

    @property
    def mean(self) -> Any:
        return self.alpha / self.alpha.sum(-1, keepdims=True)

    @property
    def variance(self) -> Any:
        return self.mean * (1 - self.mean) / (self.alpha.sum(-1, keepdims=True) + 1)

    def entropy(self) -> Any:
        return self._log_normalizer() - ((self.alpha - 1) * self._mean_logs()).sum(-1)


class MultivariateNormal(Parametric):
    """A normal distribution of vectors. Its spread is given in one of three forms.

    Args:
        loc: The mean vector.
        cov: The covariance matrix.
        precision: Its inverse.
        scale_tril: Its lower Cholesky factor.
    """

    has_grad = True
    arg_constraints: ClassVar = {"loc": Real(), "scale_tril": LowerCholesky()}
    _own_axes: ClassVar = {"loc": 1, "scale_tril": 2}

    def __init__(
        self,
        loc: ArrayLike,
        cov: Any = None,
        precision: Any = None,
        scale_tril: Any = None,
        validate_args: bool | None = None,
    ) -> None:
        if sum(x is not None for x in (cov, precision, scale_tril)) != 1:
            raise ValueError("MultivariateNormal takes one of cov, precision and scale_tril")
        if scale_tril is None:
            scale_tril = np.linalg.cholesky(np.linalg.inv(precision) if cov is None else cov)
        super().__init__(validate_args, 1, loc=loc, scale_tril=scale_tril)

    @property
    def cov(self) -> Any:
        """The covariance matrix."""
        return self.scale_tril @ self.scale_tril.mT

    @property
    def precision(self) -> Any:
        """The inverse of the covariance matrix."""
        return np.linalg.inv(self.cov)

    def _whitened(self, columns: Any) -> Any:
        return np.linalg.inv(self.scale_tril) @ columns

    def _log_normalizer(self) -> Any:
        return (np.log(np.linalg.diagonal(self.scale_tril)) + LOG_ROOT_TWO_PI).sum(-1)

    def _log_prob(self, x: Any) -> Any:
        distance = np.square(self._whitened((x - self.loc)[..., None])).sum((-2, -1))
        return -distance / 2 - self._log_normalizer()

    def _draw(self, shape: Shape) -> Any:
        return self.loc + (self.scale_tril @ self._normal((*shape, self.loc.shape[-1], 1)))[..., 0]

    @property
    def mean(self) -> Any:
        return np.broadcast_to(self.loc, (*self._batch_shape, self.loc.shape[-1]))

    @property
    def variance(self) -> Any:
        return np.broadcast_to(np.square(self.scale_tril).sum(-1), self.mean.shape)

    def entropy(self) -> Any:
        return self._whole(self._log_normalizer() + self.loc.shape[-1] / 2)
