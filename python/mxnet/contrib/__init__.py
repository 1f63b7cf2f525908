"""The less settled parts of the API."""

from . import autograd, io, ndarray, onnx, symbol, text
from . import ndarray as nd
from . import symbol as sym

__all__ = ["autograd", "io", "nd", "ndarray", "onnx", "sym", "symbol", "text"]
