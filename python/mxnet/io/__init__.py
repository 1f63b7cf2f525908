"""Iterators that feed batches to a Module."""

from . import io, utils  # noqa: F401
from .io import *  # noqa: F403
