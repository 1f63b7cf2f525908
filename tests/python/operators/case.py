"""How a case is written. Nothing here calls MXNet."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

FLOATS = ("float32", "float64", "float16")
# Each kernel costs the test driver a compile, and the check of gradients runs float32 anyway.
DOUBLE = ("float64",)
NUMBERS = (*FLOATS, "int32", "int64", "int8")


@dataclass
class Real:
    """An input that is differentiated. Its elements differ, and float16 holds them exactly."""

    shape: tuple
    low: float
    high: float

    def make(self, rng, dtype):
        count = math.prod(self.shape)
        places = (rng.permutation(count) + rng.uniform(0.2, 0.8, count)) / count
        values = (self.low + places * (self.high - self.low)).reshape(self.shape)
        if np.issubdtype(dtype, np.integer):
            values = np.sign(values) * np.ceil(np.abs(values) * 2)
        return values.astype("float16").astype(dtype)


def real(*shape, low=-2.0, high=2.0):
    return Real(shape, low, high)


def positive(*shape):
    return Real(shape, 0.5, 2.0)


@dataclass
class Given:
    """An input with stated values. Without a dtype of its own it takes the one under test."""

    values: object
    dtype: str | None = None

    def make(self, rng, dtype):
        return np.asarray(self.values).astype(self.dtype or dtype)


@dataclass
class Case:
    operator: str
    inputs: list
    # From the inputs, with floats as float64, to the output or a list of them.
    reference: Callable
    attributes: dict = field(default_factory=dict)
    dtypes: tuple = FLOATS
    # Of each output, where it is not the dtype under test.
    output_dtypes: tuple = ()
    # How many times it can be differentiated.
    order: int = 2
    # Where finite differences do not apply: from the head gradient and the inputs to the
    # gradient of the first input.
    gradient: Callable | None = None
    # From the inputs to {position: new contents} for those that the operator writes.
    updates: Callable | None = None
    training: bool = False
    # The shape of its output depends on values.
    dynamic: bool = False

    def __str__(self):
        attributes = ",".join(f"{name}={value}" for name, value in self.attributes.items())
        return f"{self.operator}({attributes})".replace(" ", "")

    def arrays(self, dtype):
        rng = np.random.default_rng(0)
        return [maker.make(rng, dtype) for maker in self.inputs]

    def variables(self):
        """The positions of the inputs whose gradients are checked."""
        if self.gradient:
            return [0]
        return [i for i, maker in enumerate(self.inputs) if self.order and isinstance(maker, Real)]

    def expected(self, arrays):
        results = self.reference(*widened(arrays))
        return [np.atleast_1d(r) for r in (results if isinstance(results, list) else [results])]


def widened(arrays):
    return [a.astype("float64") if a.dtype.kind == "f" else a for a in arrays]


@dataclass
class Refusal:
    """A bad call on arrays of ones, and a pattern for what follows the operator's name."""

    operator: str
    shapes: list
    attributes: dict
    message: str
    error: type | None = None

    def __str__(self):
        return f"{self.operator}-{self.message[:30]}"
