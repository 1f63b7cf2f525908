"""Operators written in Python, and facts about the built-in ones."""

import ctypes

from ..base import NDArrayHandle
from ..ndarray import NDArray
from .custom import CustomOp, CustomOpProp, register
from .legacy import NDArrayOp, NumpyOp, PythonOp
from .listing import OperatorArguments, get_all_registered_operators, get_operator_arguments

# Monitors written for 1.9.1 get the last three from here, by `import *`.
__all__ = [  # noqa: RUF022
    "CustomOp",
    "CustomOpProp",
    "NDArrayOp",
    "NumpyOp",
    "OperatorArguments",
    "PythonOp",
    "get_all_registered_operators",
    "get_operator_arguments",
    "register",
    "NDArray",
    "NDArrayHandle",
    "ctypes",
]
