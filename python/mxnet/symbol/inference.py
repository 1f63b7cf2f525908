"""The arguments and results of shape and type inference, as Python spells them."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

from .. import _core
from .._typing import DType
from ..executor import checked_shapes
from ..util import is_np_shape

# For the arguments, the outputs and the auxiliary states.
Inferred = tuple[Any, Any, Any]

_MOST_NAMES = 10


def _given(symbol: _core.Symbol, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    if args and kwargs:
        raise ValueError("give what is known either by position or by name, but not both ways")
    if args:
        names = symbol.argument_names()
        if len(args) > len(names):
            raise ValueError(f"the symbol has {len(names)} arguments, but {len(args)} are given")
        kwargs = dict(zip(names, args, strict=False))
    return {name: fact for name, fact in kwargs.items() if fact is not None}


def shapes(symbol: _core.Symbol, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Inferred:
    given = checked_shapes(_given(symbol, args, kwargs))
    arguments, outputs, auxiliary = (
        [None if shape is None else tuple(shape) for shape in part]
        for part in symbol.infer_shape(given)
    )
    return arguments, outputs, auxiliary


def dtypes(symbol: _core.Symbol, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Inferred:
    return symbol.infer_type(_given(symbol, args, kwargs))


def is_known_shape(shape: tuple[int, ...] | None) -> bool:
    if is_np_shape():
        return shape is not None and -1 not in shape
    return shape is not None and shape != () and 0 not in shape


def is_known_dtype(dtype: DType) -> bool:
    return dtype is not None


def all_or_nothing(
    symbol: _core.Symbol, inferred: Inferred, what: str, is_known: Callable[[Any], bool]
) -> Inferred:
    """Return what was inferred if that is everything; otherwise warn, and return three Nones."""
    if all(is_known(fact) for part in inferred for fact in part):
        return inferred
    names = (symbol.argument_names(), symbol.output_names(), symbol.auxiliary_names())
    unknown = [
        f"{name}: {fact}"
        for part_names, part in zip(names, inferred, strict=True)
        for name, fact in zip(part_names, part, strict=True)
        if not is_known(fact)
    ]
    if len(unknown) > _MOST_NAMES:
        unknown[_MOST_NAMES:] = [f"and {len(unknown) - _MOST_NAMES} more"]
    # Callers filter this warning by its first three words.
    heading = f"Cannot decide {what} of these from what is given. Pass more inputs by name:"
    warnings.warn("\n\t".join([heading, *unknown]), stacklevel=3)
    return None, None, None
