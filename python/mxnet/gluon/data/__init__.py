"""Data sets, and the loader that batches them."""

from . import batchify, vision  # noqa: F401
from .dataloader import *  # noqa: F403
from .dataset import *  # noqa: F403
from .sampler import *  # noqa: F403
