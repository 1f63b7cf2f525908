"""Layers outside the standard set."""

from . import nn

__all__ = ["nn"]
