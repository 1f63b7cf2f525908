"""The operators whose names start with ``_contrib_``."""

from typing import TYPE_CHECKING, Any

from ..ndarray.extras import backward_gradientmultiplier, backward_quadratic
from .control_flow import cond, foreach, while_loop
from .extras import adamw_update, mp_adamw_update, rand_zipfian
from .register import publish

__all__ = ["adamw_update", "cond", "foreach", "mp_adamw_update", "rand_zipfian", "while_loop"]
__all__ += ["backward_gradientmultiplier", "backward_quadratic", *publish(globals())]

if TYPE_CHECKING:
    from .._stubs.symbol_contrib import *  # noqa: F403

    def __getattr__(name: str) -> Any: ...
