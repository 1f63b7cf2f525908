"""Your own CUDA kernels, compiled at run time."""

import numbers
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core
from .base import MXNetError
from .context import Context
from .ndarray import NDArray

_DTYPE_CPP_TO_NP = {
    "float": np.float32,
    "double": np.float64,
    "__half": np.float16,
    "uint8_t": np.uint8,
    "int": np.int32,
    "int32_t": np.int32,
    "int8_t": np.int8,
    "char": np.int8,
    "int64_t": np.int64,
}
_DECLARATION = re.compile(
    r"(?P<const>const\s+)?(?P<type>\w+)(?P<const_after>\s+const\b)?\s*(?P<pointer>\*)?"
    r"\s*(?:const\b\s*)?(?:__restrict__\s*)?\w*"
)


class _Parameter(NamedTuple):
    dtype: Any
    is_array: bool
    written: bool


def _parse(declaration: str) -> _Parameter:
    parts = _DECLARATION.fullmatch(declaration.strip())
    if not parts:
        raise ValueError(f"{declaration.strip()!r} is not of the form '[const] type [*] [name]'")
    if parts["type"] not in _DTYPE_CPP_TO_NP:
        raise TypeError(
            f"the type in {declaration.strip()!r} must be one of {', '.join(_DTYPE_CPP_TO_NP)}"
        )
    constant = parts["const"] or parts["const_after"]
    return _Parameter(_DTYPE_CPP_TO_NP[parts["type"]], bool(parts["pointer"]), not constant)


def _listed(strings: str | Sequence[str]) -> list[str]:
    return [strings] if isinstance(strings, str) else list(strings)


class CudaModule:
    """CUDA source, compiled by NVRTC for the GPU that it runs on.

    Args:
        source: The text.
        options: NVRTC's options.
        exports: The kernels that are not ``extern "C"``, as in ``"scale<float>"``.
    """

    def __init__(
        self, source: str, options: str | Sequence[str] = (), exports: str | Sequence[str] = ()
    ) -> None:
        self.handle = _core.UserModule(source, _listed(options), _listed(exports))

    def get_kernel(self, name: str, signature: str) -> "CudaKernel":
        """Return a kernel.

        Args:
            name: Its name.
            signature: Its parameters, such as ``"const float *x, float *y, int n"``. Pointers take
                arrays, and those that are not ``const`` count as written.
        """
        parameters = [_parse(part) for part in signature.split(",")] if signature.strip() else []
        self.handle.check_kernel(name)
        return CudaKernel(self.handle, name, parameters)


class CudaKernel:
    """What ``CudaModule.get_kernel`` returns.

    Args:
        handle: The compiled module.
        name: The kernel's name.
        parameters: What its signature declares.
    """

    def __init__(self, handle: _core.UserModule, name: str, parameters: list[_Parameter]) -> None:
        self.handle, self._name, self._parameters = handle, name, parameters

    def launch(
        self,
        args: Sequence[Any],
        ctx: Context,
        grid_dims: Sequence[int],
        block_dims: Sequence[int],
        shared_mem: int = 0,
    ) -> None:
        """Run on a GPU, in order with other work on the arrays.

        Args:
            args: An array or a number for each parameter.
            ctx: The GPU.
            grid_dims, block_dims: Three sizes each.
            shared_mem: The bytes of dynamic shared memory.
        """
        self._expect(ctx.device_type == "gpu", f"runs on a GPU, not on {ctx}")
        for sizes in (grid_dims, block_dims):
            self._expect(
                len(sizes) == 3 and all(0 < size < 2**31 for size in sizes),
                f"needs three positive sizes for its grid and for its block, not {sizes}",
            )
        count = len(self._parameters)
        self._expect(len(args) == count, f"takes {count} arguments, but got {len(args)}")
        arguments = [self._argument(position, value) for position, value in enumerate(args)]
        self.handle.launch(self._name, ctx, grid_dims, block_dims, shared_mem, arguments)

    def _argument(self, position: int, value: Any) -> tuple[NDArray | bytes, bool]:
        dtype, is_array, written = self._parameters[position]
        wanted = NDArray if is_array else numbers.Number
        self._expect(
            isinstance(value, wanted),
            f"takes {'an NDArray' if is_array else 'a number'} as argument {position}, "
            f"not {type(value).__name__}",
        )
        if not is_array:
            return np.array(value, dtype).tobytes(), False
        if value.dtype != dtype:
            raise MXNetError(
                f"kernel {self._name!r} takes {dtype.__name__} as argument {position}, "
                f"not {np.dtype(value.dtype).name}"
            )
        return value, written

    def _expect(self, condition: bool, complaint: str) -> None:
        if not condition:  # 1.9.1 asserts these
            raise AssertionError(f"kernel {self._name!r} {complaint}")
