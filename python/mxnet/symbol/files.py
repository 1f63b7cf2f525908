"""Reading symbols from JSON."""

import os
import warnings

from .. import _core
from .._typing import FileName
from . import old_pooling
from .symbol import Symbol

__all__ = ["load", "load_json"]

_NEWEST_VERSION = 20000


def _checked(handle: _core.Symbol, version: int) -> Symbol:
    if version > _NEWEST_VERSION:
        release = f"{version // 10000}.{version // 100 % 100}.{version % 100}"
        warnings.warn(
            f"the symbol was saved by MXNet {release}; its operators are read as those of 2.0",
            stacklevel=3,
        )
    old_pooling.mark(handle, version)
    return Symbol(handle)


def load(fname: FileName) -> Symbol:
    """Return the symbol in a file that any release from 0.8 on has written.

    Args:
        fname: The file, usually ``<prefix>-symbol.json``.
    """
    return _checked(*_core.load_symbol(os.fsencode(fname)))


def load_json(json_str: str) -> Symbol:
    """Like ``load``, for the text of a file.

    Args:
        json_str: That text.
    """
    if not isinstance(json_str, str):
        raise TypeError(f"load_json takes a string, not {type(json_str).__name__}")
    return _checked(*_core.symbol_from_json(json_str))
