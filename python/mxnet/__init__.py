"""mxrt: an independent implementation of the Apache MXNet 1.9 API."""

# ruff: noqa: F401
import multiprocessing.pool  # programs count on 1.9.1 having imported it
import signal as _signal
import sys as _sys
import threading as _threading

from . import context  # isort: skip  # first, since it checks the installation
from . import (
    _core,
    _homes,
    attribute,
    autograd,
    base,
    callback,
    contrib,
    device,
    engine,
    error,
    executor,
    executor_manager,
    gluon,
    image,
    initializer,
    io,
    kvstore,
    libinfo,
    library,
    log,
    lr_scheduler,
    metric,
    model,
    module,
    monitor,
    name,
    ndarray,
    numpy,
    numpy_dispatch_protocol,
    numpy_extension,
    numpy_op_fallback,
    onnx,
    operator,
    optimizer,
    profiler,
    random,
    recordio,
    registry,
    rnn,
    rtc,
    runtime,
    symbol,
    test_utils,
    util,
    visualization,
)
from . import image as img
from . import initializer as init
from . import kvstore as kv
from . import module as mod
from . import monitor as mon
from . import ndarray as nd
from . import numpy as np
from . import numpy_extension as npx
from . import random as rnd
from . import symbol as sym
from . import visualization as viz
from .attribute import AttrScope
from .base import MXNetError, __version__
from .context import Context, cpu, cpu_pinned, current_context, gpu
from .contrib import amp
from .device import Device, current_device
from .symbol import numpy as _symbolic_np
from .symbol import numpy_extension as _symbolic_npx
from .util import (
    is_np_array,
    is_np_default_dtype,
    is_np_shape,
    np_array,
    np_shape,
    set_np_shape,
    use_np,
    use_np_array,
    use_np_shape,
)

# F.np and F.npx. These are built on the two modules, which therefore cannot import them.
vars(sym).update(np=_symbolic_np, npx=_symbolic_npx)
vars(nd).update(np=np, npx=npx)
np_symbol = _symbolic_np
_homes.install()

if (
    _threading.current_thread() is _threading.main_thread()
    and _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler
):
    _core.watch_for_ctrl_c()
