"""Recurrent networks as symbols, for Module. ``mx.gluon.rnn`` has those for Gluon."""

from . import io, rnn, rnn_cell  # noqa: F401
from .io import BucketSentenceIter, encode_sentences  # noqa: F401
from .rnn import *  # noqa: F403
from .rnn_cell import *  # noqa: F403
