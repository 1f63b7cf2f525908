"""Every iterator, under the module name that 1.9.1 gives it."""

from .arrays import *  # noqa: F403
from .base import *  # noqa: F403
from .files import *  # noqa: F403
from .wrappers import *  # noqa: F403
