"""What ``mx.np`` programs need beyond NumPy: layers, devices, files and the mode switches."""

# ruff: noqa: F401
from typing import TYPE_CHECKING, Any

from ..context import Context, cpu, cpu_pinned, current_context, gpu, gpu_memory_info, num_gpus
from ..device import Device, current_device
from ..ndarray import waitall
from ..numpy._dispatch import accept_device
from ..util import (
    get_cuda_compute_capability,
    is_np_array,
    is_np_default_dtype,
    is_np_shape,
    reset_np,
    set_np,
    use_np,
)
from . import image, random
from .control_flow import cond, foreach, while_loop
from .operators import publish
from .utils import (
    from_dlpack,
    from_numpy,
    load,
    save,
    savez,
    to_dlpack_for_read,
    to_dlpack_for_write,
)

publish(globals(), "_npx_")
accept_device(random)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
