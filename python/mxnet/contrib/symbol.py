"""Another name for ``mx.sym.contrib``."""

from ..symbol.contrib import *  # noqa: F403
