"""The stand-in driver catches the mistakes that it is there to catch."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

OPENING = """
from ctypes import *
from raw_driver import *
enter({device})
stream, data = Stream(), device_floats(64)
def kernel(body):
    return compile_kernel('extern "C" __global__ void kernel(float* x) {{' + body + '}}')
"""


@pytest.fixture
def run(stand_ins):
    """Each script has a process of its own, since a fault ends its context."""

    def run(script, device=0, returncode=0):
        done = subprocess.run(
            [sys.executable, "-c", OPENING.format(device=device) + textwrap.dedent(script)],
            cwd=Path(__file__).parent,
            capture_output=True,
            text=True,
        )
        assert done.returncode == returncode, done.stderr
        return done.stdout.strip()

    return run


def test_a_missing_event_gives_a_wrong_answer(run):
    script = """
        stream.launch(kernel("x[0] = 7;"), 1, data)
        written, other = stream.record(), Stream()
        print(other.read(data, 1), status("cuEventQuery", written))
        call("cuStreamWaitEvent", other, written, 0)
        print(other.read(data, 1), status("cuEventQuery", written))
    """
    assert run(script) == "[nan] NOT_READY\n[7.0] SUCCESS"


def test_pinned_memory_that_is_reused_early_gives_a_wrong_answer(run):
    script = """
        host = pinned_floats(1)
        host[0] = 1
        call("cuMemcpyHtoDAsync_v2", data, host, c_size_t(4), stream)
        host[0] = 2
        print(stream.read(data, 1))
    """
    assert run(script) == "[2.0]"


@pytest.mark.parametrize(
    ("barrier", "writer", "device", "seen"),
    [
        ("", 0, 0, "[5.0]"),
        ("", 0, 1, "[nan]"),
        ("", 63, 0, "[nan]"),
        ("", 63, 1, "[5.0]"),
        ("__syncthreads();", 0, 1, "[5.0]"),
        ("__syncthreads();", 63, 0, "[5.0]"),
    ],
)
def test_a_missing_barrier_shows_in_one_of_the_two_orders(run, barrier, writer, device, seen):
    body = f"""
        __shared__ float passed;
        if (threadIdx.x == {writer}) passed = 5;
        {barrier}
        if (threadIdx.x == 40) x[0] = passed;
    """
    script = f"stream.launch(kernel({body!r}), 64, data); print(stream.read(data, 1))"
    assert run(script, device) == seen


@pytest.mark.parametrize("device", [0, 1])
def test_shuffles_and_dynamic_shared_memory_sum_a_block(run, device):
    source = """
        template <class T> __global__ void total(T* x, int scale) {
          extern __shared__ T warps[];
          T sum = threadIdx.x * scale;
          for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
          warps[threadIdx.x / 32] = sum;
          __syncthreads();
          x[0] = warps[0] + warps[1];
        }
    """
    script = f"""
        total = compile_kernel({source!r}, "total<float>")
        stream.launch(total, 64, data, c_int(3), shared_bytes=8)
        print(stream.read(data, 1))
    """
    assert run(script, device) == str([3.0 * sum(range(64))])


VECTOR = "struct alignas(16) Four { float lanes[4]; };"


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (VECTOR + "Four v = *(Four*)(x + 4); *(Four*)x = v;", "SUCCESS"),
        (VECTOR + "Four v = *(Four*)(x + 1); *(Four*)x = v;", "MISALIGNED_ADDRESS"),
        (VECTOR + "Four v = *(Four*)x; *(Four*)(x + 6) = v;", "MISALIGNED_ADDRESS"),
        ("x[threadIdx.x + 1] = 0;", "ILLEGAL_ADDRESS"),
        ("extern __shared__ float none[]; none[0] = 0;", "ILLEGAL_ADDRESS"),
        ("if (threadIdx.x < 32) __syncthreads();\nelse __syncthreads();", "LAUNCH_FAILED"),
        ("if (threadIdx.x < 5) __shfl_xor_sync(~0u, 1, 1); __syncthreads();", "LAUNCH_FAILED"),
    ],
)
def test_a_faulty_kernel_is_reported_at_the_next_wait(run, body, fault):
    assert run(f"stream.launch(kernel({body!r}), 64, data); print(stream.finish())") == fault


@pytest.mark.parametrize("mistake", ['call("cuMemFree_v2", data)', "enter(1); stream = Stream()"])
def test_a_kernel_cannot_touch_freed_memory_or_another_device(run, mistake):
    script = f'{mistake}; stream.launch(kernel("x[0] = 0;"), 1, data); print(stream.finish())'
    assert run(script) == "ILLEGAL_ADDRESS"


def test_the_host_cannot_read_device_memory(run):
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        print(stream.read(data, 1), flush=True)
        print(c_float.from_address(data.value).value)
    """
    assert run(script, returncode=-11) == "[nan]"


def test_copies_need_pinned_memory_bounds_and_the_right_context(run):
    script = """
        def copy(host, count):
            print(status("cuMemcpyHtoDAsync_v2", data, host, c_size_t(4 * count), stream))
        pinned = pinned_floats(65)
        copy(pinned, 64)
        copy(pinned, 65)
        copy((c_float * 64)(), 64)
        call("cuCtxPopCurrent_v2", None)
        copy(pinned, 64)
    """
    assert run(script).split() == ["SUCCESS", "INVALID_VALUE", "INVALID_VALUE", "INVALID_CONTEXT"]


def test_a_graph_keeps_the_arguments_of_its_capture(run):
    script = """
        add = compile_kernel("__global__ void kernel(float* x, float y) { x[0] += y; }")
        amount, graph = c_float(2), c_void_p()
        call("cuMemsetD8Async", data, 0, c_size_t(4), stream)
        call("cuStreamBeginCapture_v2", stream, 1)
        stream.launch(add, 1, data, amount)
        call("cuStreamEndCapture", stream, byref(graph))
        amount.value = 100
        executable = create("cuGraphInstantiateWithFlags", graph, c_ulonglong(0))
        for _ in range(3):
            call("cuGraphLaunch", executable, stream)
        print(stream.read(data, 1))
    """
    assert run(script) == "[6.0]"


@pytest.mark.parametrize(
    ("arguments", "refusal"),
    [
        ('"cuMemAlloc_v2", byref(c_void_p()), c_size_t(4)', "STREAM_CAPTURE_UNSUPPORTED"),
        ('"cuEventQuery", earlier', "STREAM_CAPTURE_UNSUPPORTED"),
        ('"cuStreamWaitEvent", stream, earlier, 0', "STREAM_CAPTURE_ISOLATION"),
        ('"cuEventSynchronize", stream.record()', "CAPTURED_EVENT"),
    ],
)
def test_a_forbidden_call_invalidates_a_capture(run, arguments, refusal):
    script = f"""
        earlier = Stream().record()
        call("cuStreamBeginCapture_v2", stream, 1)
        print(status({arguments}), status("cuStreamEndCapture", stream, byref(c_void_p())))
    """
    assert run(script).split() == [refusal, "STREAM_CAPTURE_INVALIDATED"]


def test_a_forked_child_cannot_use_the_driver(run):
    script = """
        import os
        if os.fork():
            os.wait()
        print(status("cuInit", 0))
    """
    assert run(script).split() == ["NOT_INITIALIZED", "SUCCESS"]
