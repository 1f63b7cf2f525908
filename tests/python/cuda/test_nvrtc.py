"""Real compilers take every kind of kernel. The stand-in driver loads their output and runs none.

MXRT_TEST_HIPRTC names the folder of libhiprtc.so.
"""

import ctypes
import os
import re
import struct
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SOURCES = HERE.parents[2] / "src"
EM_CUDA, EM_AMDGPU = 190, 224


def folder_named_by(variable):
    if variable not in os.environ:
        pytest.skip(f"{variable} names no folder")
    return Path(os.environ[variable])


@pytest.fixture(scope="module")
def compile_all(real_libraries, fresh_process, tmp_path_factory):
    """Maps the source of each kernel to its image, as the kernel cache holds them."""
    known = {}

    def compile_all(major, capability):
        if (major, capability) in known:
            return known[major, capability]
        real = real_libraries("oldest" if major == 12 else "pinned")
        cache = tmp_path_factory.mktemp("cache")
        fresh_process(
            (HERE / "every_kernel.py").read_text(),
            MXRT_CUDA_PATH=f"{real.nvrtc}:{real.others}",
            MXRT_KERNEL_CACHE=str(cache),
            MXRT_TEST_CAPABILITY=str(capability),
            MXRT_TEST_LOAD_ONLY="1",
        )
        entries = [path.read_bytes().split(b"\n", 2)[2].split(b"\0", 1) for path in cache.iterdir()]
        assert entries
        return known.setdefault((major, capability), {s.decode(): image for s, image in entries})

    return compile_all


def machine_and_flags(image):
    assert image.startswith(b"\x7fELF")
    return struct.unpack_from("<H", image, 18)[0], image[48:52]


def assert_every_kind_is_among(sources, capability):
    text = "".join(sources)
    files = [path.read_text() for path in (SOURCES / "backend/cuda").rglob("*.*")]
    kernels = set(re.findall(r"KERNEL (mxrt_\w+)", "".join(files)))
    assert "mxrt_loop" in kernels
    if capability < 80:
        kernels -= {"mxrt_attention_begin", "mxrt_attention_end"}
    assert kernels == set(re.findall(r"KERNEL (mxrt_\w+)", text))

    table = (SOURCES / "ir/elementwise.def").read_text()
    functions = set(re.findall(r"^\w+ARY\((\w+),", table, re.MULTILINE))
    assert "add" in functions
    assert functions <= set(re.findall(r"\bf_(\w+)\(v", text))

    for variant in ["Index = Long", "Index = int", "SCATTER_ADDS 0", "SCATTER_ADDS 1"]:
        assert variant in text


@pytest.mark.parametrize(
    ("major", "capability"), [(13, 75), (13, 90), (13, 100), (13, 120), (12, 70), (12, 80)]
)
def test_nvrtc_compiles_every_kernel_for_the_gpu(compile_all, major, capability):
    images = compile_all(major, capability)
    assert_every_kind_is_among(images, capability)
    for image in images.values():
        machine, flags = machine_and_flags(image)
        assert machine == EM_CUDA
        assert capability in flags[:2]  # which of the two depends on the version of the format


@pytest.mark.parametrize("major", [13, 12])
def test_a_gpu_newer_than_nvrtc_gets_ptx_for_its_newest_target(compile_all, major):
    for image in compile_all(major, 150).values():
        assert re.search(rb"^\.target sm_121$", image, re.MULTILINE)


@pytest.mark.parametrize("capability", [75, 90, 120])
@pytest.mark.parametrize(
    "mark",
    [
        "KERNEL mxrt_loops",
        "constexpr int kSteps",
        ".join_blocks(",
        "= choose",
        "KERNEL mxrt_routine",
    ],
)
def test_kernels_stay_in_registers(compile_all, capability, mark):
    """A spill, or a copy of the parameters, would take a stack frame."""
    images = [image for source, image in compile_all(13, capability).items() if mark in source]
    assert len(images) >= 2
    for image in images:
        # The attribute EIATTR_FRAME_SIZE: its format, its number, its length, a symbol and bytes.
        assert re.findall(rb"\x04\x11\x08\x00.\x00{3}(....)", image, re.DOTALL)[0] == bytes(4)


def test_no_multiplication_may_be_fused_with_an_addition(compile_all):
    # The assembler may fuse those that name no rounding.
    ptx = b"".join(compile_all(13, 150).values())
    assert re.search(rb"\bmul\.rn\.f32\b", ptx)
    assert not re.search(rb"\bmul\.f(32|64)\b", ptx)


def test_hiprtc_compiles_the_same_sources(compile_all):
    hiprtc = ctypes.CDLL(folder_named_by("MXRT_TEST_HIPRTC") / "libhiprtc.so")
    options = (ctypes.c_char_p * 2)(b"--offload-arch=gfx942", b"-std=c++17")

    def read(program, part):
        size = ctypes.c_size_t()
        getattr(hiprtc, f"hiprtcGet{part}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        getattr(hiprtc, f"hiprtcGet{part}")(program, buffer)
        return buffer.raw

    for source in compile_all(13, 90):
        program = ctypes.c_void_p()
        hiprtc.hiprtcCreateProgram(ctypes.byref(program), source.encode(), None, 0, None, None)
        status = hiprtc.hiprtcCompileProgram(program, len(options), options)
        assert status == 0, read(program, "ProgramLog").decode()
        assert machine_and_flags(read(program, "Code"))[0] == EM_AMDGPU
