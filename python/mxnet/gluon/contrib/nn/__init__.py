"""Layers outside the standard set."""

from . import basic_layers  # noqa: F401
from .basic_layers import *  # noqa: F403
