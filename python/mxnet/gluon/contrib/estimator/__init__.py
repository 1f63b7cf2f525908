"""A training loop for Gluon models, which handlers of its events extend."""

from . import batch_processor, estimator, event_handler, utils  # noqa: F401
from .batch_processor import BatchProcessor  # noqa: F401
from .estimator import Estimator  # noqa: F401
from .event_handler import *  # noqa: F403
