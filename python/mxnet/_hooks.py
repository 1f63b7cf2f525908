"""What the extension module looks up in Python."""

import functools
import importlib
import re
from typing import Any

import numpy as np

from ._dtypes import DTYPE_BY_FLAG, dtype_flag, dtype_name
from ._handles import array_behind
from .base import MXNetError
from .context import Context, current_context

__all__ = ["DTYPE_BY_FLAG", "array_behind", "current_context", "dtype_flag"]


def _also(builtin: type[Exception]) -> type[Exception]:
    """1.9.1 raises the built-in for some of these faults and MXNetError for others."""
    name = f"MXNet{builtin.__name__}"
    error: type[Exception] = type(name, (MXNetError, builtin), {"__module__": __name__})
    globals()[name] = error  # so that a worker process can pickle it
    return error


# In the order of ErrorKind in src/base/error.h.
ERROR_BY_KIND: Any = (
    MXNetError,
    *map(_also, (ValueError, IndexError, TypeError, NotImplementedError)),
)
MXNetValueError = ERROR_BY_KIND[1]

_SYSTEM_ERRORS = {
    builtin: _also(builtin)
    for builtin in (OSError, FileNotFoundError, IsADirectoryError, PermissionError)
}


def system_error(code: int, message: str) -> Any:
    error: Any = _SYSTEM_ERRORS.get(type(OSError(code, "")), _SYSTEM_ERRORS[OSError])(message)
    error.errno = code
    return error


@functools.cache
def prepare_sharing() -> None:
    # Only once a program uses cpu_shared, since multiprocessing is slow to import.
    importlib.import_module("._shared_arrays", __package__)


def make_context(type_id: int, device_id: int) -> Context:
    return Context(Context.devtype2str[type_id], device_id)


def custom_bridge(attributes: dict[str, str]) -> Any:
    from .operator.bridge import Bridge

    return Bridge(attributes)


def call_with_others(operator: str, inputs: list[Any], settings: dict[str, Any]) -> Any:
    from .numpy import _dispatch

    return _dispatch.call_with_others(operator, inputs, settings)


def as_context(context: Any) -> Any:
    """Operators also take a context as text, such as "cpu(0)"."""
    spelled = re.fullmatch(r"(\w+)\((\d+)\)", context) if isinstance(context, str) else None
    return Context(spelled[1], int(spelled[2])) if spelled else context


def attribute_text(value: Any) -> str:
    """Spell an attribute so that the library can parse it."""
    if isinstance(value, np.dtype | type):
        return dtype_name(value)
    if isinstance(value, np.ndarray | np.generic):
        return attribute_text(value.tolist())
    if isinstance(value, range):
        return attribute_text(tuple(value))
    if isinstance(value, list):
        return f"[{', '.join(map(attribute_text, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(attribute_text, value))}{',' if len(value) == 1 else ''})"
    return str(value)
