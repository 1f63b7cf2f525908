"""The types of arguments that many functions take."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from .io import DataDesc
    from .ndarray import NDArray
    from .symbol import Symbol

DType = str | type | np.dtype[Any]
FileName = str | os.PathLike[str]
# Sizes or axes. One number stands for a tuple of it.
Dims = int | Sequence[int]
GradReq = str | Sequence[str] | Mapping[str, str]

if TYPE_CHECKING:
    # What a layer takes: an array, or a symbol while it is traced.
    Tensor: TypeAlias = NDArray | Symbol
    ArrayLike: TypeAlias = Tensor | np.ndarray[Any, Any] | np.generic | Sequence[Any] | float
    Descriptions: TypeAlias = Sequence[DataDesc | tuple[str, Sequence[int]]]
