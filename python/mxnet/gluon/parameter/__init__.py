"""The arrays that a model learns, and collections of them."""

from ...ndarray import NDArray
from ...symbol import Symbol
from .collection import ParameterDict
from .single import Constant, DeferredInitializationError, Parameter

tensor_types = (Symbol, NDArray)

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]
