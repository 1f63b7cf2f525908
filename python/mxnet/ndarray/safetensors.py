"""The safetensors format, through the library of that name."""

import os
from collections.abc import Mapping
from types import ModuleType

import numpy as np

from .._dtypes import DTYPE_BY_FLAG, bfloat16
from .._files import replacing
from ..base import MXNetError
from ..context import cpu
from .creation import array
from .ndarray import NDArray
from .utils import FileName

__all__ = ["load_safetensors", "save_safetensors"]


def _libraries() -> tuple[ModuleType, ModuleType]:
    try:
        import ml_dtypes
        import safetensors.numpy
    except ImportError as error:
        raise ImportError("safetensors files need `pip install safetensors ml_dtypes`") from error
    return safetensors, ml_dtypes


def load_safetensors(fname: FileName) -> dict[str, NDArray]:
    """Return a file's arrays by name, on the CPU. Outside ``np_shape``, a scalar has shape (1,)."""
    safetensors, ml_dtypes = _libraries()
    arrays = {}
    try:
        with safetensors.safe_open(os.fspath(fname), framework="numpy") as file:
            for name in file.keys():  # noqa: SIM118, since it is no dict
                values = file.get_tensor(name)
                if values.dtype == ml_dtypes.bfloat16:
                    values = values.view(bfloat16)
                if values.dtype not in map(np.dtype, DTYPE_BY_FLAG):
                    raise MXNetError(
                        f"{fname}: {name!r} has dtype {values.dtype}, which mxrt lacks"
                    )
                arrays[name] = array(values, cpu(), values.dtype)
    except safetensors.SafetensorError as error:
        raise MXNetError(f"{fname} is cut short, or is no safetensors file: {error}") from error
    return arrays


def save_safetensors(
    fname: FileName, data: Mapping[str, NDArray], metadata: Mapping[str, str] | None = None
) -> None:
    """Write a dict of dense arrays. A failure leaves the old file intact."""
    safetensors, ml_dtypes = _libraries()
    if not isinstance(data, Mapping):
        raise TypeError(f"save_safetensors takes a dict of arrays, not {type(data).__name__}")
    tensors = {}
    for name, given in data.items():
        if not isinstance(name, str) or not isinstance(given, NDArray) or given.stype != "default":
            raise TypeError(
                f"save_safetensors needs dense NDArrays by name, but {name!r} is not one"
            )
        values = given.asnumpy()
        tensors[name] = values.view(ml_dtypes.bfloat16) if values.dtype == bfloat16 else values
    with replacing(fname) as draft:
        safetensors.numpy.save_file(tensors, draft, metadata and dict(metadata))
