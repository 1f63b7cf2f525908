"""The less settled parts of the API."""

from . import autograd, io, ndarray, symbol, text
from . import ndarray as nd
from . import symbol as sym

__all__ = ["autograd", "io", "nd", "ndarray", "sym", "symbol", "text"]
