"""The classes of error, by name."""

from typing import Any

from .base import MXNetError, NotImplementedForSymbol

__all__ = ["InternalError", "MXNetError", "register"]

error_types: dict[str, type[Exception]] = {}


def register(func_name: Any = None, cls: type[Exception] | None = None) -> Any:
    """Enter an exception's class in ``error_types``. It also works as a decorator.

    Args:
        func_name: The name to enter it under, or the class itself.
        cls: The class, if a name is given.
    """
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
