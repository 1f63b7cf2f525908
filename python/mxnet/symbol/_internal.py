"""The operators whose names start with an underscore."""

from typing import TYPE_CHECKING, Any

from .register import publish

__all__ = publish(globals())

if TYPE_CHECKING:
    from .._stubs.symbol__internal import *  # noqa: F403

    def __getattr__(name: str) -> Any: ...
