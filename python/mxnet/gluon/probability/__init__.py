"""Probability distributions over ``mx.np`` arrays, as in MXNet 2.0."""

# ruff: noqa: F401, F403
from ... import _homes
from . import constraint, transformation
from .block import StochasticBlock, StochasticSequential
from .continuous import *
from .derived import *
from .discrete import *
from .distribution import Distribution, ExponentialFamily
from .divergence import empirical_kl, kl_divergence, register_kl
from .multivariate import *
from .transformation import *

_homes.install_for_probability()
