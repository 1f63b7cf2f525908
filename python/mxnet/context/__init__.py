"""Devices, and the one that new arrays go to."""

from __future__ import annotations

import functools
import os
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

from .. import _old_distribution

# If Apache's wheel is installed after ours, its __init__.py replaces ours. That starts by importing
# `context`, and this package wins over its context.py. So the check runs in either order.
_old_distribution.refuse()

# ruff: noqa: E402
from .. import _core
from .._defaults import WithDefaults, thread_default

_core.add_python_paths([os.fsencode(path) for path in sys.path], os.fsencode(sys.prefix))
_core.add_mpi_prefix(os.fsencode(sys.prefix))

Function = TypeVar("Function", bound=Callable[..., Any])


class _Defaults(threading.local):
    def __init__(self) -> None:
        self.value = Context("cpu")
        self.outer: list[Context] = []


class Context(metaclass=WithDefaults):
    """A device. As a ``with`` block, it is the calling thread's default for new arrays.

    Args:
        device_type: "cpu", "gpu", "cpu_pinned" or "cpu_shared"; or a Context to copy.
        device_id: The number of the device.

    Example:
        >>> with mx.cpu(1):
        ...     mx.nd.ones(3).context
        cpu(1)
    """

    devtype2str: ClassVar[dict[int, str]] = {1: "cpu", 2: "gpu", 3: "cpu_pinned", 5: "cpu_shared"}
    devstr2type: ClassVar[dict[str, int]] = {name: number for number, name in devtype2str.items()}
    _default_ctx: ClassVar[_Defaults]
    default_ctx = thread_default("_default_ctx")

    def __init__(self, device_type: str | Context, device_id: int = 0) -> None:
        if isinstance(device_type, Context):
            device_id, device_type = device_type.device_id, device_type.device_type
        self.device_typeid: int = Context.devstr2type[device_type]
        self.device_id: int = device_id

    @property
    def device_type(self) -> str:
        """ "cpu", "gpu", "cpu_pinned" or "cpu_shared"."""
        return Context.devtype2str[self.device_typeid]

    @property
    def _computing(self) -> Context:
        """The device that computes on this one's arrays: the CPU, for shared and pinned memory."""
        return self if self.device_type == "gpu" else Context("cpu", self.device_id)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Context)
            and self.device_typeid == other.device_typeid
            and self.device_id == other.device_id
        )

    def __hash__(self) -> int:
        return hash((self.device_typeid, self.device_id))

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"

    def __enter__(self) -> Context:
        defaults = Context._default_ctx
        defaults.outer.append(defaults.value)
        defaults.value = self
        return self

    def __exit__(self, *exception: Any) -> None:
        Context._default_ctx.value = Context._default_ctx.outer.pop()

    def empty_cache(self) -> None:
        """Give the memory that is kept for reuse back to the system."""
        _core.empty_cache(self)


Context._default_ctx = _Defaults()


def cpu(device_id: int = 0) -> Context:
    """Return a CPU context. All device numbers share the same cores and memory.

    Args:
        device_id: The number of the device, from 0.
    """
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    """Return the context of host memory meant for a GPU. Here it is the same as ``cpu``.

    Args:
        device_id: The number of the device, from 0.
    """
    return Context("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Context:
    """Return a GPU context. Whether that GPU exists is checked when an array is put on it.

    Args:
        device_id: The number of the device, from 0.
    """
    return Context("gpu", device_id)


def current_context() -> Context:
    """Return the context of the innermost ``with`` block, or ``cpu(0)``."""
    return Context._default_ctx.value


def num_gpus() -> int:
    """Return the number of usable GPUs. It warns if there are some that cannot be used."""
    found = _core.installation()
    if found.gpus and found.problem:
        warnings.warn(f"the GPUs cannot be used: {found.problem}", stacklevel=2)
    return 0 if found.problem else len(found.gpus)


def gpu_memory_info(device_id: int = 0) -> tuple[int, int]:
    """Return the free and the total bytes of a GPU. Memory kept for reuse counts as used.

    Args:
        device_id: The number of the device, from 0.
    """
    return _core.gpu_memory_info(device_id)


def takes_device(function: Function) -> Function:
    """Decorate a function to take its ``ctx`` as ``device`` too, which MXNet 2.0 calls it."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if "device" in kwargs:
            if "ctx" in kwargs:
                raise TypeError(f"{function.__name__} takes either ctx or device")
            kwargs["ctx"] = kwargs.pop("device")
        return function(*args, **kwargs)

    return cast(Function, call)
