"""Data sets of images, and transforms of them."""

from . import transforms  # noqa: F401
from .datasets import *  # noqa: F403
