"""What ``mx.np`` programs need beyond NumPy. Only devices and the mode switches exist so far."""

from ..context import cpu, cpu_pinned, current_context, gpu, num_gpus
from ..ndarray import waitall
from ..util import get_cuda_compute_capability, is_np_array, is_np_shape, reset_np, set_np, use_np

__all__ = [
    "cpu",
    "cpu_pinned",
    "current_context",
    "get_cuda_compute_capability",
    "gpu",
    "is_np_array",
    "is_np_shape",
    "num_gpus",
    "reset_np",
    "set_np",
    "use_np",
    "waitall",
]
