"""What all distributions share."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, ClassVar

import numpy

from ... import numpy as np
from ... import numpy_extension as npx
from ..._docstrings import Documented, shares_arguments
from ..._typing import Dims
from ...ndarray import NDArray
from .constraint import Constraint, Real

Shape = tuple[int, ...]


def as_shape(size: Dims | None) -> Shape:
    return () if size is None else tuple(numpy.ravel(size).tolist())


def times_log(factor: Any, x: Any) -> Any:
    """``factor * log(x)``, which is 0 wherever the factor is."""
    return factor * np.log(np.where(factor == 0, 1, x))


def softplus(x: Any) -> Any:
    return npx.activation(x, "softrelu")


def sum_last(x: Any, count: int) -> Any:
    return x.sum(tuple(range(-count, 0))) if count else x


class Distribution(Documented):
    """A batch of distributions.

    Args:
        event_dim: The number of axes of one sample.
        validate_args: Check parameters and samples against their constraints.
    """

    # Whether a sample's gradient reaches the parameters.
    has_grad = False
    has_enumerate_support = False
    arg_constraints: ClassVar[dict[str, Constraint]] = {}
    support: Any = Real()
    _validate_args = False

    def __init__(self, event_dim: int | None = None, validate_args: bool | None = None) -> None:
        self.event_dim = event_dim or 0
        if validate_args is not None:
            self._validate_args = validate_args
        for name, constraint in self.arg_constraints.items() if self._validate_args else ():
            if name in vars(self):
                constraint.check(vars(self)[name])

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Set what ``validate_args=None`` means.

        Args:
            value: Whether to check.
        """
        Distribution._validate_args = bool(value)

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} has no {name}")

    def log_prob(self, value: NDArray | float) -> Any:
        """Return the logarithm of the density, or of the probability.

        Args:
            value: The samples.
        """
        raise self._lacks("log_prob")

    @shares_arguments(log_prob)
    def pdf(self, value: NDArray | float) -> Any:
        """Return the density, or the probability."""
        return np.exp(self.log_prob(value))

    @shares_arguments(log_prob)
    def cdf(self, value: NDArray | float) -> Any:
        """Return the probability of a sample that is no greater."""
        raise self._lacks("cdf")

    def icdf(self, value: NDArray | float) -> Any:
        """The inverse of ``cdf``.

        Args:
            value: The probabilities.
        """
        raise self._lacks("icdf")

    def sample(self, size: Dims | None = None) -> Any:
        """Draw one of each.

        Args:
            size: A shape to which the batch is broadcast first.
        """
        raise self._lacks("sample")

    def sample_n(self, size: Dims | None = None) -> Any:
        """Draw several of each, along new leading axes.

        Args:
            size: The sizes of those axes.
        """
        raise self._lacks("sample_n")

    def broadcast_to(self, batch_shape: Dims) -> Distribution:
        """Return the same distributions, repeated to a larger batch.

        Args:
            batch_shape: The shape of that batch.
        """
        raise self._lacks("broadcast_to")

    def enumerate_support(self) -> Any:
        """Return every possible sample, along a new first axis."""
        raise self._lacks("enumerate_support")

    @property
    def mean(self) -> Any:
        """The expected value."""
        raise self._lacks("mean")

    @property
    def variance(self) -> Any:
        """The expected squared distance from the mean."""
        raise self._lacks("variance")

    @property
    def stddev(self) -> Any:
        """The root of the variance."""
        return np.sqrt(self.variance)

    def entropy(self) -> Any:
        """Return the entropy, in nats."""
        raise self._lacks("entropy")

    def perplexity(self) -> Any:
        """Return the exponential of the entropy."""
        return np.exp(self.entropy())


class ExponentialFamily(Distribution):
    """A base that some of 2.0's programs name."""


class Parametric(Distribution):
    """Its parameters broadcast. A subclass defines ``_log_prob``, and ``_draw`` or ``icdf``.

    Args:
        loc: The centre.
        scale: The spread, which is positive.
    """

    # How many last axes of a parameter are no part of the batch, where there are some.
    _own_axes: ClassVar[dict[str, int]] = {}

    def __init__(self, validate_args: bool | None, event_dim: int = 0, **parameters: Any) -> None:
        given = [value for value in parameters.values() if isinstance(value, NDArray)]
        floats = [x.dtype for x in given if numpy.dtype(x.dtype).kind == "f"]
        self._place = {"ctx": given[0].ctx if given else None, "dtype": (*floats, "float32")[0]}
        self._names = list(parameters)
        vars(self).update({name: self._array(value) for name, value in parameters.items()})
        super().__init__(event_dim, validate_args)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __repr__(self) -> str:
        parameters = ", ".join(f"{name}={getattr(self, name)}" for name in self._names)
        return f"{type(self).__name__}({parameters})"

    def _array(self, value: Any) -> Any:
        return np.asarray(value, **self._place)

    def _split_shape(self, name: str) -> tuple[Shape, Shape]:
        shape = vars(self)[name].shape
        cut = len(shape) - self._own_axes.get(name, 0)
        return shape[:cut], shape[cut:]

    @property
    def _batch_shape(self) -> Shape:
        return numpy.broadcast_shapes(*(self._split_shape(name)[0] for name in self._names))

    def _whole(self, value: Any) -> Any:
        """A statistic that depends on only some parameters, for each of the batch."""
        return np.broadcast_to(self._array(value), self._batch_shape)

    def broadcast_to(self, batch_shape: Dims) -> Distribution:
        wider = copy.copy(self)
        for name in self._names:
            shape = as_shape(batch_shape) + self._split_shape(name)[1]
            vars(wider)[name] = np.broadcast_to(vars(self)[name], shape)
        return wider

    def log_prob(self, value: NDArray | float) -> Any:
        value = self._array(value)
        return self._log_prob(self.support.check(value) if self._validate_args else value)

    def _log_prob(self, x: Any) -> Any:
        raise self._lacks("log_prob")

    def sample(self, size: Dims | None = None) -> Any:
        return self._draw(numpy.broadcast_shapes(as_shape(size), self._batch_shape))

    def sample_n(self, size: Dims | None = None) -> Any:
        return self._draw(as_shape(size) + self._batch_shape)

    def _uniform(self, shape: Shape) -> Any:
        """Strictly between 0 and 1."""
        margin = float(numpy.finfo(self._place["dtype"]).eps) / 2
        return np.clip(np.random.uniform(size=shape, **self._place), margin, 1 - margin)

    def _normal(self, shape: Shape) -> Any:
        return np.random.normal(size=shape, **self._place)

    def _gamma(self, concentration: Any, shape: Shape) -> Any:
        return np.random.gamma(
            np.broadcast_to(concentration, shape).detach(), dtype=self._place["dtype"]
        )

    def _draw(self, shape: Shape) -> Any:
        return self.icdf(self._uniform(shape))
