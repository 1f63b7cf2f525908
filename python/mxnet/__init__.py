"""mxrt: an independent implementation of the Apache MXNet 1.9 API."""

from . import autograd, base, context, ndarray, random, util
from . import ndarray as nd
from .base import MXNetError, __version__
from .context import Context, cpu, cpu_pinned, current_context, gpu
from .util import is_np_array, is_np_shape, np_shape, set_np_shape, use_np_shape

__all__ = [
    "Context",
    "MXNetError",
    "__version__",
    "autograd",
    "base",
    "context",
    "cpu",
    "cpu_pinned",
    "current_context",
    "gpu",
    "is_np_array",
    "is_np_shape",
    "nd",
    "ndarray",
    "np_shape",
    "random",
    "set_np_shape",
    "use_np_shape",
    "util",
]
