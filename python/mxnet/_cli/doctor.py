"""A report on what mxrt finds on this machine."""

import os
import platform
import re
from pathlib import Path

import numpy as np

from .. import _core, nd, profiler
from ..base import MXNetError, __version__
from ..context import Context, cpu, gpu


def missing_extra() -> str | None:
    """The extra that would bring the libraries which this machine's GPUs lack."""
    found = _core.installation()
    if not found.gpus:
        return None
    if found.problem:
        return found.extra
    # An error that other libraries would mend gives their command.
    return found.extra if found.install_command in (_trial(gpu()) or "") else None


def _show(label: str, text: str) -> None:
    print(f"{label + ':':<10} {text}")


def _show_component(component: _core.Component, remedy: str = "") -> None:
    place = os.fsdecode(component.path)
    found = f"{component.version}, {os.path.normpath(place)}"
    _show(component.name, found if place else f"not found. {remedy}")


def _trial(ctx: Context) -> str | None:
    """What goes wrong with a convolution, a product and a kernel of our own, if anything."""
    # A cuBLAS that is too new for the driver still manages tiny products.
    side = 256
    try:
        image = nd.ones((1, 1, 3, 3), ctx)
        nine = nd.Convolution(image, image, kernel=(3, 3), num_filter=1, no_bias=True)
        square = nine.reshape(1, 1).broadcast_to((side, side))
        result = (nd.dot(square, square) + 1).asnumpy()
    except MXNetError as error:
        return str(error)
    wrong = result[result != side * 9 * 9 + 1]
    return f"it computed {side} * 9 * 9 + 1 as {wrong[0]}" if wrong.size else None


def report() -> bool:
    """Print the report. Return whether every device that is there works."""
    found = _core.installation()
    usable = [] if found.problem else [gpu(i) for i in range(len(found.gpus))]
    failures = {ctx: failure for ctx in [cpu(), *usable] if (failure := _trial(ctx))}

    _show("mxrt", f"MXNet API {__version__}, {Path(__file__).parents[1]}")
    _show("Python", f"{platform.python_version()}, NumPy {np.__version__}")
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    _show(
        "CPU",
        f"{model[1] if model else platform.machine()}, {_core.instruction_set()}, "
        f"{_core.thread_count()} threads",
    )
    for library in _core.cpu_libraries():
        _show_component(library)
    _show_component(
        found.driver,
        "For an NVIDIA GPU, on Ubuntu: sudo ubuntu-drivers install. In Docker: --gpus all",
    )
    for i, device in enumerate(found.gpus):
        capability, size = f"{device.capability / 10:.1f}", f"{device.bytes / 2**30:.1f} GiB"
        _show(f"gpu({i})", f"{device.name}, compute capability {capability}, {size}")
    if found.gpus:
        for library in _core.gpu_libraries(True):
            _show_component(library, f"To get it: {found.install_command}")

    print()
    for ctx in [cpu(), *usable]:
        print(f"{ctx} fails: {failures[ctx]}" if ctx in failures else f"{ctx} works.")
    for fallback in profiler.fallbacks():
        print(f"Slower than it should be, {fallback}.")
    if found.problem:
        print(f"No GPU can be used: {found.problem}.")
    return not failures and not (found.gpus and found.problem)
