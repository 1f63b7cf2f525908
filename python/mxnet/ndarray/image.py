"""The operators on images whose names start with ``_image_``."""

from typing import TYPE_CHECKING, Any

from .register import publish

__all__ = publish(globals())

if TYPE_CHECKING:
    from .._stubs.ndarray_image import *  # noqa: F403

    def __getattr__(name: str) -> Any: ...
