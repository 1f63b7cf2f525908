"""The classes of error, by name."""

from typing import Any

from .base import MXNetError, NotImplementedForSymbol

__all__ = ["InternalError", "MXNetError", "register"]

error_types: dict[str, type[Exception]] = {}


def register(func_name: Any = None, cls: type[Exception] | None = None) -> Any:
    """Enter a class in ``error_types``. As a decorator it may be given another name."""
    if callable(func_name):
        return register(func_name.__name__, func_name)
    if cls is None:
        return lambda decorated: register(func_name or decorated.__name__, decorated)
    error_types[func_name] = cls
    return cls


register_error = register


@register
class InternalError(MXNetError):
    """A fault of the runtime, not of its caller."""


for _known in (
    AttributeError,
    IndexError,
    NotImplementedError,
    NotImplementedForSymbol,
    TypeError,
    ValueError,
):
    register(_known)
