"""The operators and the helpers for images."""

from typing import TYPE_CHECKING, Any

from ..image import *  # noqa: F403
from .operators import publish

publish(globals(), "_npx__image_")

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
