"""Rules that turn gradients into changes of the weights."""

from . import contrib, optimizer  # noqa: F401
from .optimizer import *  # noqa: F403
from .optimizer import __all__ as __all__
