"""The less settled parts of the API."""

from . import ndarray, symbol
from . import ndarray as nd
from . import symbol as sym

__all__ = ["nd", "ndarray", "sym", "symbol"]
