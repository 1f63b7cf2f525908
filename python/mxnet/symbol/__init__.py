"""Graphs of operators, which are described first and run later."""

from typing import TYPE_CHECKING, Any

# The hand-written functions come last, to replace operators of the same name.
# isort: off
from .symbol import Symbol  # noqa: F401
from .op import *  # noqa: F403
from . import _internal, contrib, image, linalg, op, random, sparse  # noqa: F401
from .arithmetic import *  # noqa: F403
from .creation import *  # noqa: F403
from .files import *  # noqa: F403
from .cuts import *  # noqa: F403
# isort: on

if TYPE_CHECKING:
    from .._stubs.symbol_op import *  # noqa: F403

    def __getattr__(name: str) -> Any: ...
