"""Sizes that differ between the sample shapes at which a model is lowered."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Varying:
    """A number's value in each sample."""

    values: tuple[Any, ...]


Size = int | Varying
Shape = tuple[Size, ...]


def merged(values: Iterable[Any]) -> Any:
    """The value that all samples share, or else a Varying."""
    each_one = tuple(values)
    shared = all(value == each_one[0] for value in each_one) or len(set(map(repr, each_one))) == 1
    return each_one[0] if shared else Varying(each_one)


def merged_shape(shapes: Iterable[Iterable[int]]) -> Shape:
    return tuple(merged(sizes) for sizes in zip(*shapes, strict=True))


def at(size: Any, sample: int) -> Any:
    return size.values[sample] if isinstance(size, Varying) else size


def values_of(size: Any) -> tuple[Any, ...]:
    return size.values if isinstance(size, Varying) else (size,)


def each(function: Callable[..., Any], *sizes: Any) -> Any:
    """Apply a function of numbers sample by sample."""
    count = max((len(values_of(size)) for size in sizes), default=1)
    return merged(function(*(at(size, i) for size in sizes)) for i in range(count))


def is_fixed(sizes: Iterable[Any]) -> bool:
    return not any(isinstance(size, Varying) for size in sizes)
