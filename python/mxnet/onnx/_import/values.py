"""What the rules for ONNX's operators work with."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ... import symbol as sym
from ...symbol.symbol import Symbol
from .._support import Unsupported

Array = np.ndarray[Any, Any]


@dataclass(frozen=True)
class OpenSize:
    """A size that is not known until the model runs. Those of one name are equal."""

    name: str
    # An array that has it, unless it comes from arithmetic.
    owner: Symbol | None = field(default=None, compare=False)
    axis: int = field(default=0, compare=False)


Size = int | OpenSize


class Parameters:
    """The constants that the symbol reads, each under a name of its own."""

    def __init__(self, reserved: set[str]) -> None:
        self.arrays: dict[str, Array] = {}
        self._reserved = reserved

    def add(self, name: str, values: Array) -> Symbol:
        if values.size == 0:
            raise Unsupported("it computes with an empty constant")
        while name in self.arrays or name in self._reserved:
            name += "_"
        self.arrays[name] = values = np.atleast_1d(values)
        return sym.var(name, shape=values.shape, dtype=values.dtype)


@dataclass
class Value:
    """A tensor. The symbol of a scalar has shape (1,)."""

    name: str
    dtype: Any
    parameters: Parameters
    sizes: tuple[Size, ...] | None = None
    computed: Symbol | None = None
    constant: Array | None = None
    # For a part of some shape: an array of ints and OpenSizes.
    contents: Array | None = None

    @property
    def symbol(self) -> Symbol:
        if self.computed is None:
            self.computed = self.parameter(self.values)
        return self.computed

    @property
    def shape(self) -> tuple[Size, ...]:
        if self.sizes is None:
            raise Unsupported("the rank of an input is unknown")
        return self.sizes

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def values(self) -> Array:
        if self.constant is None:
            raise needs_sizes("an input that must be a constant is computed")
        return self.constant

    def size(self, axis: int) -> int:
        size = self.shape[axis]
        if isinstance(size, OpenSize):
            raise needs_sizes("it needs a size that the file leaves open")
        return size

    def listed(self) -> list[Size]:
        """The elements, some of which may be open sizes."""
        return (self.values if self.contents is None else self.contents).ravel().tolist()

    def parameter(self, values: Array) -> Symbol:
        """A new variable for something that is made of this constant."""
        return self.parameters.add(self.name, values)


@dataclass
class Node:
    operator: str
    opset: int
    attributes: dict[str, Any]
    inputs: list[Value | None]
    # Of the first output.
    dtype: Any
    output_count: int

    def get(self, name: str, default: Any = None) -> Any:
        return self.attributes.get(name, default)

    def input(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def setting(self, name: str, index: int, default: Any = None) -> Any:
        """What is an attribute in older opsets, and a constant input in newer ones."""
        given = self.input(index)
        return self.get(name, default) if given is None else given.values.tolist()

    def require(self, name: str, *allowed: Any) -> Any:
        """The first that is allowed is the default."""
        value = self.get(name, allowed[0])
        if value not in allowed:
            raise Unsupported(f"{name}={value} is not supported")
        return value


# Takes the node and its inputs. It returns a symbol, or a list with one for each output.
Rule = Callable[..., Any]


def needs_sizes(problem: str) -> Unsupported:
    return Unsupported(f"{problem}. If that follows from the inputs' sizes, pass in_shapes")


def left_over(whole: Sequence[Size], part: Sequence[Size]) -> Size | None:
    """The size that multiplies those of `part` to as many elements as `whole` has."""
    above, below = (Counter(s for s in side if isinstance(s, OpenSize)) for side in (whole, part))
    numerator, denominator = (
        math.prod(s for s in side if isinstance(s, int)) for side in (whole, part)
    )
    if above == below:
        return numerator // denominator
    rest = list((above - below).elements())
    return rest[0] if len(rest) == 1 and below <= above and numerator == denominator else None


def zeros(shape: Sequence[Size], dtype: Any) -> Symbol:
    fixed = tuple(size if isinstance(size, int) else 1 for size in shape)
    if 0 in fixed:
        raise Unsupported("it makes an empty array")
    result = sym.zeros(fixed or (1,), dtype=dtype)
    for axis, size in enumerate(shape):
        if isinstance(size, OpenSize):
            if size.owner is None:
                raise needs_sizes("it needs a size that is computed from open ones")
            result = sym.broadcast_like(result, size.owner, lhs_axes=(axis,), rhs_axes=(size.axis,))
    return result


def padded(x: Symbol, pads: list[int], fill: float) -> Symbol:
    """`pads` has the margins before all axes, and then those after."""
    rank = len(pads) // 2
    for axis, (before, after) in enumerate(zip(pads[:rank], pads[rank:], strict=True)):
        if max(before, after) > 0:
            edge = sym.zeros_like(sym.slice_axis(x, axis, 0, 1)) + fill
            first, last = (
                [sym.broadcast_axis(edge, axis, width)] if width > 0 else []
                for width in (before, after)
            )
            x = sym.concat(*first, x, *last, dim=axis)
        if min(before, after) < 0:
            x = sym.slice_axis(x, axis, max(-before, 0), after if after < 0 else None)
    return x
