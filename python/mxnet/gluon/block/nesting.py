"""Converts between nested arguments and the flat lists that a graph takes and gives.

A layout mirrors the nesting. In it a list stands for a list or tuple, 0 for one array or symbol,
-1 for None, and n > 1 for a symbol with n outputs.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from ...ndarray import NDArray
from ...symbol import Symbol

ONE, ABSENT = 0, -1


def tensors_in(nested: Any) -> Iterator[Any]:
    """Yield the arrays and symbols, and pass over all else."""
    if isinstance(nested, NDArray | Symbol):
        yield nested
    elif isinstance(nested, list | tuple):
        for item in nested:
            yield from tensors_in(item)


def _flatten(args: Any, inout_str: str) -> tuple[list[Any], Any]:
    """Return the arrays or single-output symbols, and their layout."""
    leaves: list[Any] = []
    return leaves, _describe(args, leaves, inout_str)


def _describe(item: Any, leaves: list[Any], role: str) -> Any:
    if isinstance(item, NDArray):
        leaves.append(item)
        return ONE
    if isinstance(item, list | tuple):
        return [_describe(part, leaves, role) for part in item]
    if isinstance(item, Symbol):
        count = len(item.list_outputs())
        leaves.extend(item)
        return ONE if count == 1 else count
    if item is None:
        return ABSENT
    raise ValueError(
        f"the {role} of a hybridized block must be arrays, None or lists of those, "
        f"but one is of type {type(item).__name__}"
    )


def _regroup(args: Iterable[Any], fmt: Any) -> Any:
    """Undo ``_flatten``. Tuples come back as lists."""
    leaves = iter(args)
    if isinstance(fmt, list):
        return [_regroup(leaves, part) for part in fmt]
    if fmt == ABSENT:
        return None
    return next(leaves) if fmt == ONE else [next(leaves) for _ in range(fmt)]


def without_trailing_none(layout: list[Any]) -> list[Any]:
    """Leaving out an optional argument is the same as passing None."""
    return without_trailing_none(layout[:-1]) if layout[-1:] == [ABSENT] else layout
