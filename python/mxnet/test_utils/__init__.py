"""Helpers for the tests of programs that use MXNet."""

# Tests written for 1.9.1 count on getting these from a star import too.
import os  # noqa: F401
import sys  # noqa: F401

import numpy as np  # noqa: F401
import numpy.random as rnd  # noqa: F401

import mxnet as mx  # noqa: F401

from ..context import Context, current_context  # noqa: F401
from ..ndarray import array  # noqa: F401
from ..symbol import Symbol  # noqa: F401
from .comparison import *  # noqa: F403
from .datasets import *  # noqa: F403
from .graphs import *  # noqa: F403
from .samples import *  # noqa: F403
from .statistics import *  # noqa: F403
from .surroundings import *  # noqa: F403
from .training import *  # noqa: F403
