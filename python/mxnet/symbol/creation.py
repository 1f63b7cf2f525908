"""Functions that make symbols out of no others, or by grouping them.

Args:
    name: The name of the node.
    infer_range: Infer ``stop`` from where the result is used.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import _core
from .._docstrings import explain_functions
from .._dtypes import dtype_flag, dtype_name
from .._hooks import attribute_text
from .._typing import Dims, DType
from ..attribute import AttrScope, require_strings
from ..ndarray import creation as _on_arrays
from ..ndarray.ndarray import _STORAGE_TYPE_STR_TO_ID as _STORAGE_TYPE_FLAGS
from . import _internal
from .symbol import Symbol

__all__ = ["Group", "Variable", "arange", "eye", "full", "linspace", "ones", "var", "zeros"]


def var(
    name: str,
    attr: Mapping[str, str] | None = None,
    shape: Dims | None = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    dtype: DType | None = None,
    init: Any = None,
    stype: str | None = None,
    **kwargs: Any,
) -> Symbol:
    """Return a named input of a graph.

    Args:
        name: Its name.
        attr: Its attributes, as a dict of strings.
        shape, dtype: What inference uses unless it is told otherwise.
        lr_mult, wd_mult: Factors on the optimizer's learning rate and weight decay.
        init: Its initializer.
        stype: Its storage type: "default", "csr" or "row_sparse".
        **kwargs: More attributes, with names like ``__this__``.
    """
    if not isinstance(name, str):
        raise TypeError(f"a variable's name must be a string, not {type(name).__name__}")
    for key in kwargs:
        if not (key.startswith("__") and key.endswith("__")):
            raise ValueError(f"a variable takes no '{key}'. For an attribute, write __{key}__.")
    if stype is not None and stype not in _STORAGE_TYPE_FLAGS:
        raise ValueError(f"stype must be one of {', '.join(_STORAGE_TYPE_FLAGS)}, not {stype!r}")
    attributes = AttrScope._current.value.get(attr)
    require_strings(attributes)
    facts = {
        "__shape__": shape,
        "__lr_mult__": lr_mult,
        "__wd_mult__": wd_mult,
        "__dtype__": None if dtype is None else dtype_flag(dtype),
        "__init__": init if init is None or isinstance(init, str) else init.dumps(),
        "__storage_type__": None if stype is None else _STORAGE_TYPE_FLAGS[stype],
    }
    given = {key: value for key, value in facts.items() if value is not None} | kwargs
    handle = _core.Symbol.variable(name, attributes)
    handle.annotate({key: attribute_text(value) for key, value in given.items()})
    return Symbol(handle)


Variable = var


def Group(
    symbols: Sequence[Symbol], create_fn: Callable[[_core.Symbol], Symbol] = Symbol
) -> Symbol:
    """Return one symbol with the outputs of all these.

    Args:
        symbols: The list of them.
        create_fn: The class of the result.
    """
    members = list(symbols)
    if not members or not all(isinstance(member, Symbol) for member in members):
        raise TypeError("Group takes a list of one or more symbols")
    return create_fn(_core.Symbol.group([member.handle for member in members]))


def zeros(shape: Dims, dtype: DType | None = None, **kwargs: Any) -> Symbol:
    """Return zeros, float32 by default. An unknown size is inferred from where they are used."""
    return _internal._zeros(shape=shape, dtype=dtype_name(dtype), **kwargs)


def ones(shape: Dims, dtype: DType | None = None, **kwargs: Any) -> Symbol:
    """Return ones, float32 by default. An unknown size is inferred from where they are used."""
    return _internal._ones(shape=shape, dtype=dtype_name(dtype), **kwargs)


def full(shape: Dims, val: float, dtype: DType | None = None, **kwargs: Any) -> Symbol:
    """Return an array filled with ``val``."""
    return _internal._full(shape=shape, dtype=dtype_name(dtype), value=float(val), **kwargs)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    name: str | None = None,
    dtype: DType | None = None,
) -> Symbol:
    """Return the numbers from ``start`` up to ``stop``, each of them ``repeat`` times."""
    return _internal._arange(
        start=start,
        stop=stop,
        step=step,
        repeat=repeat,
        infer_range=infer_range,
        name=name,
        dtype=dtype_name(dtype),
    )


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    name: str | None = None,
    dtype: DType | None = None,
) -> Symbol:
    """Return ``num`` evenly spaced numbers, the last of them ``stop`` if ``endpoint`` is set."""
    return _internal._linspace(
        start=start, stop=stop, num=num, endpoint=endpoint, name=name, dtype=dtype_name(dtype)
    )


def eye(N: int, M: int = 0, k: int = 0, dtype: DType | None = None, **kwargs: Any) -> Symbol:
    """Return N rows and M (by default N) columns, with ones on the k-th diagonal."""
    return _internal._eye(N=N, M=M, k=k, dtype=dtype_name(dtype), **kwargs)


explain_functions(globals(), _on_arrays)
