"""mxrt: an independent implementation of the Apache MXNet 1.9 API."""

from . import (
    attribute,
    autograd,
    base,
    context,
    executor,
    gluon,
    initializer,
    io,
    lr_scheduler,
    metric,
    model,
    name,
    ndarray,
    optimizer,
    random,
    registry,
    rtc,
    runtime,
    symbol,
    util,
)
from . import initializer as init
from . import ndarray as nd
from . import symbol as sym
from .attribute import AttrScope
from .base import MXNetError, __version__
from .context import Context, cpu, cpu_pinned, current_context, gpu
from .util import is_np_array, is_np_shape, np_shape, set_np_shape, use_np_shape

__all__ = [
    "AttrScope",
    "Context",
    "MXNetError",
    "__version__",
    "attribute",
    "autograd",
    "base",
    "context",
    "cpu",
    "cpu_pinned",
    "current_context",
    "executor",
    "gluon",
    "gpu",
    "init",
    "initializer",
    "io",
    "is_np_array",
    "is_np_shape",
    "lr_scheduler",
    "metric",
    "model",
    "name",
    "nd",
    "ndarray",
    "np_shape",
    "optimizer",
    "random",
    "registry",
    "rtc",
    "runtime",
    "set_np_shape",
    "sym",
    "symbol",
    "use_np_shape",
    "util",
]
