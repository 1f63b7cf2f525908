"""Recurrent cells outside the standard set."""

from . import conv_rnn_cell, rnn_cell  # noqa: F401
from .conv_rnn_cell import *  # noqa: F403
from .rnn_cell import *  # noqa: F403
