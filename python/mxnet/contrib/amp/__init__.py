"""Automatic mixed precision."""

from . import amp, lists, loss_scaler  # noqa: F401
from .amp import *  # noqa: F403
