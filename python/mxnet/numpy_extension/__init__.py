"""What ``mx.np`` programs need beyond NumPy: layers, devices, files and the mode switches."""

# ruff: noqa: F401
from typing import TYPE_CHECKING, Any

from ..context import Context, cpu, cpu_pinned, current_context, gpu, gpu_memory_info, num_gpus
from ..ndarray import waitall
from ..util import get_cuda_compute_capability, is_np_array, is_np_shape, reset_np, set_np, use_np
from . import image, random
from .operators import publish
from .utils import load, save

publish(globals(), "_npx_")

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
