"""The stand-in driver and NVRTC through ctypes, for tests of the stand-ins themselves."""

import ctypes
import os
from ctypes import byref, c_char_p, c_float, c_size_t, c_void_p

driver = ctypes.CDLL(os.environ["MXRT_CUDA_PATH"] + "/libcuda.so.1")
nvrtc = ctypes.CDLL(os.environ["MXRT_CUDA_PATH"] + "/libnvrtc.so.13")


def status(function, *arguments):
    name = c_char_p()
    driver.cuGetErrorName(getattr(driver, function)(*arguments), byref(name))
    return name.value.decode().removeprefix("CUDA_").removeprefix("ERROR_")


def call(function, *arguments):
    result = status(function, *arguments)
    assert result == "SUCCESS", f"{function}: {result}"


def create(function, *arguments):
    made = c_void_p()
    call(function, byref(made), *arguments)
    return made


def enter(device):
    call("cuInit", 0)
    call("cuCtxPushCurrent_v2", create("cuDevicePrimaryCtxRetain", device))


def device_floats(count):
    return create("cuMemAlloc_v2", c_size_t(4 * count))


def pinned_floats(count):
    return (c_float * count).from_address(create("cuMemHostAlloc", c_size_t(4 * count), 0).value)


def compile_kernel(source, name="kernel"):
    program, size = c_void_p(), c_size_t()
    nvrtc.nvrtcCreateProgram(byref(program), source.encode(), None, 0, None, None)
    nvrtc.nvrtcAddNameExpression(program, name.encode())
    assert nvrtc.nvrtcCompileProgram(program, 1, byref(c_char_p(b"-arch=sm_90"))) == 0
    nvrtc.nvrtcGetCUBINSize(program, byref(size))
    image, lowered = ctypes.create_string_buffer(size.value), c_char_p()
    nvrtc.nvrtcGetCUBIN(program, image)
    nvrtc.nvrtcGetLoweredName(program, name.encode(), byref(lowered))
    return create("cuModuleGetFunction", create("cuModuleLoadData", image), lowered)


class Stream:
    def __init__(self):
        self._as_parameter_ = create("cuStreamCreate", 1)

    def launch(self, kernel, threads, *arguments, shared_bytes=0):
        pointers = (c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
        call("cuLaunchKernel", kernel, 1, 1, 1, threads, 1, 1, shared_bytes, self, pointers, None)

    def record(self):
        event = create("cuEventCreate", 0)
        call("cuEventRecord", event, self)
        return event

    def finish(self):
        return status("cuEventSynchronize", self.record())

    def read(self, data, count):
        host = pinned_floats(count)
        call("cuMemcpyDtoHAsync_v2", host, data, c_size_t(4 * count), self)
        assert self.finish() == "SUCCESS"
        return list(host)
