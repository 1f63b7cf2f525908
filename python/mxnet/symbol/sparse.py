"""The operators whose names start with ``_sparse_``."""

from typing import TYPE_CHECKING, Any

from .register import publish

__all__ = publish(globals())

if TYPE_CHECKING:
    from .._stubs.symbol_sparse import *  # noqa: F403

    def __getattr__(name: str) -> Any: ...
