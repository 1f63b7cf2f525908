"""Recurrent networks: cells that take one step, and fused layers that take a whole sequence."""

from . import rnn_cell, rnn_layer  # noqa: F401
from .rnn_cell import *  # noqa: F403
from .rnn_layer import *  # noqa: F403
