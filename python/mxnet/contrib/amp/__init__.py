"""Automatic mixed precision, which is not available yet."""

from . import amp  # noqa: F401
from .amp import *  # noqa: F403
