"""Another name for ``mx.nd.contrib``."""

from ..ndarray.contrib import *  # noqa: F403
