"""Functions that take either a number of equal parts, or the places to cut at."""

from __future__ import annotations

from typing import Any

from .._docstrings import shares_arguments
from .._typing import Dims
from ..base import integer_types
from ..ndarray import rearrange as _on_arrays
from . import _internal
from .symbol import Symbol

__all__ = ["histogram", "split_v2"]


def histogram(
    a: Symbol, bins: Any = 10, range: tuple[float, float] | None = None, **kwargs: Any
) -> Symbol:
    """Return the count in each bin, and the edges. A number of bins needs a ``range``.

    Args:
        a: The data.
        bins: A symbol of edges, or the number of equal bins.
        range: The lowest and the highest edge.
        **kwargs: The operator's other arguments, such as ``name``.
    """
    if isinstance(bins, Symbol):
        return _internal._histogram(data=a, bins=bins, **kwargs)
    if not isinstance(bins, integer_types) or range is None:
        raise ValueError("histogram: bins must be a Symbol of edges, or an int with a range")
    return _internal._histogram(data=a, bin_cnt=bins, range=range, **kwargs)


@shares_arguments(_on_arrays.split_v2)
def split_v2(
    ary: Symbol, indices_or_sections: Dims, axis: int = 0, squeeze_axis: bool = False
) -> Symbol:
    """Cut along an axis, into a number of equal parts or at the given positions."""
    if isinstance(indices_or_sections, integer_types):
        return _internal._split_v2(ary, (), axis, squeeze_axis, indices_or_sections)
    return _internal._split_v2(ary, (0, *indices_or_sections), axis, squeeze_axis, 0)


Symbol.split_v2 = split_v2
