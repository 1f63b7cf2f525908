"""The operators whose names start with ``_contrib_``."""

from typing import TYPE_CHECKING, Any

from .control_flow import cond, foreach, while_loop
from .extras import *  # noqa: F403
from .extras import __all__ as _extras
from .register import publish
from .updates import *  # noqa: F403
from .updates import __all__ as _updates

__all__ = ["cond", "foreach", "while_loop"]
__all__ += [*publish(globals()), *_extras, *_updates]

if TYPE_CHECKING:
    from .._stubs.ndarray_contrib import *  # noqa: F403

    def __getattr__(name: str) -> Any: ...
