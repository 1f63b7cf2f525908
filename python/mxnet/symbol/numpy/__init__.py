"""``F.np`` for symbols: the functions of ``mx.np``, which build a graph."""

import sys
from types import ModuleType
from typing import Any

from ... import numpy as _eager
from ...numpy._dispatch import for_symbols, own_functions
from ._symbol import _Symbol as _Symbol


def mirror(module: ModuleType) -> ModuleType:
    """Make the module of ``mx.sym`` that has the same functions."""
    name = module.__name__.replace("mxnet.", "mxnet.symbol.")
    symbolic = sys.modules[name] = ModuleType(name, module.__doc__)
    vars(symbolic).update({key: for_symbols(f) for key, f in own_functions(module).items()})
    return symbolic


globals().update({name: for_symbols(function) for name, function in _eager._FUNCTIONS.items()})
linalg, random = mirror(_eager.linalg), mirror(_eager.random)


def __getattr__(name: str) -> Any:
    """The constants and dtypes."""
    if name in ("array", "ndarray", *_eager.fallback.__all__) or name.startswith("__"):
        raise AttributeError(f"F.np.{name} needs values, which a hybridized block does not have")
    return getattr(_eager, name)
