"""Distributions of one real number."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar

from numpy import euler_gamma

from ... import numpy as np
from ... import numpy_extension as npx
from .constraint import (
    GreaterThanEq,
    Interval,
    NonNegative,
    Positive,
    Real,
    UnitInterval,
)
from .distribution import Parametric, Shape, times_log

if TYPE_CHECKING:
    from ..._typing import ArrayLike
    from ...ndarray import NDArray

__all__ = [
    "Beta",
    "Cauchy",
    "Chi2",
    "Exponential",
    "FisherSnedecor",
    "Gamma",
    "Gumbel",
    "HalfCauchy",
    "HalfNormal",
    "Laplace",
    "Normal",
    "Pareto",
    "StudentT",
    "Uniform",
    "Weibull",
]

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


def log_beta(a: Any, b: Any) -> Any:
    return npx.gammaln(a) + npx.gammaln(b) - npx.gammaln(a + b)


class Normal(Parametric):
    """The normal distribution.

    Args:
        loc: The mean.
        scale: The standard deviation.

    Example:
        >>> normal = mx.gluon.probability.Normal(loc=1.0, scale=2.0)
        >>> normal.cdf(mx.np.array(1.0)).item(), normal.sample_n(5).shape
        (0.5, (5,))
    """

    has_grad = True
    arg_constraints: ClassVar = {"loc": Real(), "scale": Positive()}

    def __init__(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, validate_args: bool | None = None
    ) -> None:
        super().__init__(validate_args, loc=loc, scale=scale)

    def _log_prob(self, x: Any) -> Any:
        z = (x - self.loc) / self.scale
        return -z * z / 2 - np.log(self.scale) - LOG_ROOT_TWO_PI

    def cdf(self, value: NDArray | float) -> Any:
        z = (self._array(value) - self.loc) / self.scale
        return (1 + npx.erf(z / math.sqrt(2))) / 2

    def icdf(self, value: NDArray | float) -> Any:
        return self.loc + self.scale * math.sqrt(2) * npx.erfinv(2 * self._array(value) - 1)

    def _draw(self, shape: Shape) -> Any:
        return self.loc + self.scale * self._normal(shape)

    @property
    def mean(self) -> Any:
        return self._whole(self.loc)

    @property
    def variance(self) -> Any:
        return self._whole(self.scale**2)

    def entropy(self) -> Any:
        return self._whole(np.log(self.scale) + LOG_ROOT_TWO_PI + 0.5)


class Laplace(Parametric):
    """Its density falls exponentially on both sides of ``loc``."""

    has_grad = True
    arg_constraints: ClassVar = {"loc": Real(), "scale": Positive()}

    def __init__(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, validate_args: bool | None = None
    ) -> None:
        super().__init__(validate_args, loc=loc, scale=scale)

    def _log_prob(self, x: Any) -> Any:
        return -abs(x - self.loc) / self.scale - np.log(2 * self.scale)

    def cdf(self, value: NDArray | float) -> Any:
        z = (self._array(value) - self.loc) / self.scale
        return (1 - np.sign(z) * np.expm1(-abs(z))) / 2

    def icdf(self, value: NDArray | float) -> Any:
        side = self._array(value) - 0.5
        return self.loc - self.scale * np.sign(side) * np.log1p(-2 * abs(side))

    @property
    def mean(self) -> Any:
        return self._whole(self.loc)

    @property
    def variance(self) -> Any:
        return self._whole(2 * self.scale**2)

    def entropy(self) -> Any:
        return self._whole(1 + np.log(2 * self.scale))


class Cauchy(Parametric):
    """Its mean and variance are undefined, and so NaN."""

    has_grad = True
    arg_constraints: ClassVar = {"loc": Real(), "scale": Positive()}

    def __init__(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, validate_args: bool | None = None
    ) -> None:
        super().__init__(validate_args, loc=loc, scale=scale)

    def _log_prob(self, x: Any) -> Any:
        z = (x - self.loc) / self.scale
        return -np.log1p(z * z) - np.log(math.pi * self.scale)

    def cdf(self, value: NDArray | float) -> Any:
        z = (self._array(value) - self.loc) / self.scale
        return 0.5 + np.arctan(z) / math.pi

    def icdf(self, value: NDArray | float) -> Any:
        return self.loc + self.scale * np.tan(math.pi * (self._array(value) - 0.5))

    @property
    def mean(self) -> Any:
        return self._whole(math.nan)

    @property
    def variance(self) -> Any:
        return self.mean

    def entropy(self) -> Any:
        return self._whole(np.log(4 * math.pi * self.scale))


class Gumbel(Parametric):
    """The limit of maxima."""

    has_grad = True
    arg_constraints: ClassVar = {"loc": Real(), "scale": Positive()}

    def __init__(
        self, loc: ArrayLike, scale: ArrayLike = 1, validate_args: bool | None = None
    ) -> None:
        super().__init__(validate_args, loc=loc, scale=scale)

    def _log_prob(self, x: Any) -> Any:
        z = (x - self.loc) / self.scale
        return -z - np.exp(-z) - np.log(self.scale)

    def cdf(self, value: NDArray | float) -> Any:
        z = (self._array(value) - self.loc) / self.scale
        return np.exp(-np.exp(-z))

    def icdf(self, value: NDArray | float) -> Any:
        return self.loc - self.scale * np.log(-np.log(self._array(value)))

    @property
    def mean(self) -> Any:
        return self.loc + euler_gamma * self.scale

    @property
    def variance(self) -> Any:
        return self._whole((math.pi * self.scale) ** 2 / 6)

    def entropy(self) -> Any:
        return self._whole(np.log(self.scale) + 1 + euler_gamma)


class Uniform(Parametric):
    """Even over an interval.

    Args:
        low, high: Its ends.
    """

    has_grad = True
    arg_constraints: ClassVar = {"low": Real(), "high": Real()}

    def __init__(
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, validate_args: bool | None = None
    ) -> None:
        super().__init__(validate_args, low=low, high=high)

    @property
    def support(self) -> Any:
        return Interval(self.low, self.high)

    def _log_prob(self, x: Any) -> Any:
        return np.where(self.support.holds(x), -self.entropy(), -math.inf)

    def cdf(self, value: NDArray | float) -> Any:
        return np.clip((self._array(value) - self.low) / (self.high - self.low), 0, 1)

    def icdf(self, value: NDArray | float) -> Any:
        return self.low + (self.high - self.low) * self._array(value)

    @property
    def mean(self) -> Any:
        return (self.low + self.high) / 2

    @property
    def variance(self) -> Any:
        return (self.high - self.low) ** 2 / 12

    def entropy(self) -> Any:
        return np.log(self.high - self.low)


class Exponential(Parametric):
    """The time until an event that has a constant rate.

    Args:
        scale: The mean.
    """

    has_grad = True
    support = NonNegative()
    arg_constraints: ClassVar = {"scale": Positive()}

    def __init__(self, scale: ArrayLike = 1.0, validate_args: bool | None = None) -> None:
        super().__init__(validate_args, scale=scale)

    @property
    def rate(self) -> Any:
        """The inverse of ``scale``."""
        return 1 / self.scale

    def _log_prob(self, x: Any) -> Any:
        return -x / self.scale - np.log(self.scale)

    def cdf(self, value: NDArray | float) -> Any:
        return -np.expm1(-self._array(value) / self.scale)

    def icdf(self, value: NDArray | float) -> Any:
        return -self.scale * np.log1p(-self._array(value))

    @property
    def mean(self) -> Any:
        return self.scale

    @property
    def variance(self) -> Any:
        return self.scale**2

    def entropy(self) -> Any:
        return 1 + np.log(self.scale)


class HalfNormal(Parametric):
    """The magnitude of a Normal around 0."""

    has_grad = True
    support = NonNegative()
    arg_constraints: ClassVar = {"scale": Positive()}

    def __init__(self, scale: ArrayLike = 1.0, validate_args: bool | None = None) -> None:
        super().__init__(validate_args, scale=scale)

    def _log_prob(self, x: Any) -> Any:
        return np.where(x >= 0, Normal(0, self.scale).log_prob(x) + math.log(2), -math.inf)

    def cdf(self, value: NDArray | float) -> Any:
        return npx.erf(self._array(value) / self.scale / math.sqrt(2))

    def icdf(self, value: NDArray | float) -> Any:
        return self.scale * math.sqrt(2) * npx.erfinv(self._array(value))

    @property
    def mean(self) -> Any:
        return self.scale * math.sqrt(2 / math.pi)

    @property
    def variance(self) -> Any:
        return self.scale**2 * (1 - 2 / math.pi)

    def entropy(self) -> Any:
        return Normal(0, self.scale).entropy() - math.log(2)


class HalfCauchy(Parametric):
    """The magnitude of a Cauchy around 0."""

    has_grad = True
    support = NonNegative()
    arg_constraints: ClassVar = {"scale": Positive()}

    def __init__(self, scale: ArrayLike = 1.0, validate_args: bool | None = None) -> None:
        super().__init__(validate_args, scale=scale)

    def _log_prob(self, x: Any) -> Any:
        return np.where(x >= 0, Cauchy(0, self.scale).log_prob(x) + math.log(2), -math.inf)

    def cdf(self, value: NDArray | float) -> Any:
        return np.arctan(self._array(value) / self.scale) * (2 / math.pi)

    def icdf(self, value: NDArray | float) -> Any:
        return self.scale * np.tan(self._array(value) * (math.pi / 2))

    @property
    def mean(self) -> Any:
        return self._whole(math.inf)

    @property
    def variance(self) -> Any:
        return self.mean

    def entropy(self) -> Any:
        return np.log(2 * math.pi * self.scale)


class Weibull(Parametric):
    """``(x / scale) ** concentration`` is exponential.

    Args:
        concentration: The exponent, which sets the shape.
    """

    has_grad = True
    support = NonNegative()
    arg_constraints: ClassVar = {"concentration": Positive(), "scale": Positive()}

    def __init__(
        self, concentration: ArrayLike, scale: ArrayLike = 1.0, validate_args: bool | None = None
    ) -> None:
        super().__init__(validate_args, concentration=concentration, scale=scale)

    def _log_prob(self, x: Any) -> Any:
        k, z = self.concentration, x / self.scale
        return np.log(k / self.scale) + times_log(k - 1, z) - z**k

    def cdf(self, value: NDArray | float) -> Any:
        return -np.expm1(-((self._array(value) / self.scale) ** self.concentration))

    def icdf(self, value: NDArray | float) -> Any:
        return self.scale * (-np.log1p(-self._array(value))) ** (1 / self.concentration)

    @property
    def mean(self) -> Any:
        return self.scale * npx.gamma(1 + 1 / self.concentration)

    @property
    def variance(self) -> Any:
        return self.scale**2 * npx.gamma(1 + 2 / self.concentration) - self.mean**2

    def entropy(self) -> Any:
        k = self.concentration
        return euler_gamma * (1 - 1 / k) + np.log(self.scale / k) + 1


class Pareto(Parametric):
    """A power law.

    Args:
        alpha: The exponent of the tail.
        scale: The least value.
    """

    has_grad = True
    arg_constraints: ClassVar = {"alpha": Positive(), "scale": Positive()}

    def __init__(
        self, alpha: ArrayLike, scale: ArrayLike = 1.0, validate_args: bool | None = None
    ) -> None:
        super().__init__(validate_args, alpha=alpha, scale=scale)

    @property
    def support(self) -> Any:
        return GreaterThanEq(self.scale)

    def _log_prob(self, x: Any) -> Any:
        return np.log(self.alpha / x) + self.alpha * np.log(self.scale / x)

    def cdf(self, value: NDArray | float) -> Any:
        return 1 - (self.scale / self._array(value)) ** self.alpha

    def icdf(self, value: NDArray | float) -> Any:
        return self.scale * (1 - self._array(value)) ** (-1 / self.alpha)

    @property
    def mean(self) -> Any:
        return self.scale * self.alpha / np.maximum(self.alpha - 1, 0)

    @property
    def variance(self) -> Any:
        return self.mean**2 / (self.alpha * np.maximum(self.alpha - 2, 0))

    def entropy(self) -> Any:
        return np.log(self.scale / self.alpha) + 1 + 1 / self.alpha


class Gamma(Parametric):
    """The gamma distribution, whose mean is ``shape * scale``.

    Args:
        shape: The shape parameter.
    """

    support = NonNegative()
    arg_constraints: ClassVar = {"shape": Positive(), "scale": Positive()}

    def __init__(
        self, shape: ArrayLike, scale: ArrayLike = 1.0, validate_args: bool | None = None
    ) -> None:
        super().__init__(validate_args, shape=shape, scale=scale)

    def _log_prob(self, x: Any) -> Any:
        z = x / self.scale
        return times_log(self.shape - 1, z) - z - np.log(self.scale) - npx.gammaln(self.shape)

    def _draw(self, shape: Shape) -> Any:
        return self._gamma(self.shape, shape) * self.scale.detach()

    @property
    def mean(self) -> Any:
        return self.shape * self.scale

    @property
    def variance(self) -> Any:
        return self.shape * self.scale**2

    def entropy(self) -> Any:
        k = self.shape
        return k + np.log(self.scale) + npx.gammaln(k) + (1 - k) * npx.digamma(k)


class Chi2(Gamma):
    """A sum of squared normals.

    Args:
        df: Their number, the degrees of freedom.
    """

    def __init__(self, df: Any, validate_args: bool | None = None) -> None:
        super().__init__(df / 2, 2, validate_args)

    @property
    def df(self) -> Any:
        """The degrees of freedom."""
        return 2 * self.shape


class Beta(Parametric):
    """The share of one Gamma in the sum of two.

    Args:
        alpha, beta: The shapes of the two. The mean is ``alpha / (alpha + beta)``.
    """

    support = UnitInterval()
    arg_constraints: ClassVar = {"alpha": Positive(), "beta": Positive()}

    def __init__(
        self, alpha: ArrayLike, beta: ArrayLike, validate_args: bool | None = None
    ) -> None:
        super().__init__(validate_args, alpha=alpha, beta=beta)

    def _log_prob(self, x: Any) -> Any:
        a, b = self.alpha, self.beta
        return times_log(a - 1, x) + times_log(b - 1, 1 - x) - log_beta(a, b)

    def _draw(self, shape: Shape) -> Any:
        return np.random.beta(self.alpha.detach(), self.beta.detach(), shape, self._place["dtype"])

    @property
    def mean(self) -> Any:
        return self.alpha / (self.alpha + self.beta)

    @property
    def variance(self) -> Any:
        return self.mean * (1 - self.mean) / (self.alpha + self.beta + 1)

    def entropy(self) -> Any:
        a, b = self.alpha, self.beta
        parts = (a - 1) * npx.digamma(a) + (b - 1) * npx.digamma(b)
        return log_beta(a, b) - parts + (a + b - 2) * npx.digamma(a + b)


class StudentT(Parametric):
    """Student's distribution.

    Args:
        df: The degrees of freedom.
    """

    arg_constraints: ClassVar = {"df": Positive(), "loc": Real(), "scale": Positive()}

    def __init__(
        self,
        df: ArrayLike,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(validate_args, df=df, loc=loc, scale=scale)

    def _log_prob(self, x: Any) -> Any:
        z = (x - self.loc) / self.scale
        return -(self.df + 1) / 2 * np.log1p(z * z / self.df) - self._log_normalizer()

    def _log_normalizer(self) -> Any:
        return np.log(self.scale * np.sqrt(self.df)) + log_beta(self.df / 2, self._array(0.5))

    def _draw(self, shape: Shape) -> Any:
        spread = np.sqrt(self.df / 2 / self._gamma(self.df / 2, shape))
        return (self.loc + self.scale * spread * self._normal(shape)).detach()

    @property
    def mean(self) -> Any:
        return self._whole(np.where(self.df > 1, self.loc, math.nan))

    @property
    def variance(self) -> Any:
        finite = self.scale**2 * self.df / np.maximum(self.df - 2, 0)
        return self._whole(np.where(self.df > 1, finite, math.nan))

    def entropy(self) -> Any:
        half = (self.df + 1) / 2
        tails = half * (npx.digamma(half) - npx.digamma(self.df / 2))
        return self._whole(tails + self._log_normalizer())


class FisherSnedecor(Parametric):
    """The ratio of two Chi2, each over its degrees of freedom.

    Args:
        df1, df2: Those of the numerator, and of the denominator.
    """

    support = NonNegative()
    arg_constraints: ClassVar = {"df1": Positive(), "df2": Positive()}

    def __init__(self, df1: ArrayLike, df2: ArrayLike, validate_args: bool | None = None) -> None:
        super().__init__(validate_args, df1=df1, df2=df2)

    def _log_prob(self, x: Any) -> Any:
        a, b, ratio = self.df1 / 2, self.df2 / 2, self.df1 / self.df2
        unscaled = times_log(a - 1, x) - (a + b) * np.log1p(ratio * x)
        return unscaled + a * np.log(ratio) - log_beta(a, b)

    def _draw(self, shape: Shape) -> Any:
        first, second = (self._gamma(df / 2, shape) / df.detach() for df in (self.df1, self.df2))
        return first / second

    @property
    def mean(self) -> Any:
        return self._whole(np.where(self.df2 > 2, self.df2 / (self.df2 - 2), math.nan))

    @property
    def variance(self) -> Any:
        m, n = self.df1, self.df2
        return np.where(n > 4, 2 * self.mean**2 * (m + n - 2) / (m * (n - 4)), math.nan)
