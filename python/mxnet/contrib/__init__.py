"""The less settled parts of the API."""

import importlib
from typing import Any

from . import autograd, io, ndarray, onnx, quantization, symbol, tensorboard, text
from . import ndarray as nd
from . import quantization as quant
from . import symbol as sym

__all__ = [
    "autograd",
    "io",
    "nd",
    "ndarray",
    "onnx",
    "quant",
    "quantization",
    "sym",
    "symbol",
    "tensorboard",
    "text",
]


def __getattr__(name: str) -> Any:
    if name != "amp":  # it needs Gluon, which needs this package
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(".amp", __name__)
