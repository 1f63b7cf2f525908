"""One binary serves every CUDA version, and machines with none, only if it links none."""

import re
import subprocess
from pathlib import Path

import pytest

from mxnet import _core

NVIDIA = re.compile(r"lib(cu|nv|nccl|npp)")


def nvidia_dependencies(path):
    dynamic = subprocess.run(["readelf", "-d", path], capture_output=True, text=True, check=True)
    needed = re.findall(r"\(NEEDED\).*\[(.+)\]", dynamic.stdout)
    assert "libc.so.6" in needed
    return [name for name in needed if NVIDIA.match(name)]


def test_the_library_links_nothing_of_nvidia():
    (library,) = set(re.findall(r"/.*/libmxrt\.so.*", Path("/proc/self/maps").read_text()))
    assert nvidia_dependencies(library) == []


def test_the_extension_links_nothing_of_nvidia():
    assert nvidia_dependencies(_core.__file__) == []


def test_a_library_that_does_is_noticed():
    wheels = pytest.importorskip("nvidia.cu13")
    assert "libcublasLt.so.13" in nvidia_dependencies(wheels.__path__[0] + "/lib/libcublas.so.13")
