"""Save cuDNN's description of GPU 0, from which it can build plans on a machine without one."""

import ctypes
import sys
from ctypes import byref, c_int32, c_int64, c_void_p
from pathlib import Path

from . import probe

# From cudnn_graph.h, 9.8 and later.
BACKEND_DEVICEPROP_DESCRIPTOR = 38
ATTR_DEVICEPROP_DEVICE_ID, ATTR_DEVICEPROP_JSON_REPRESENTATION = 2700, 2702
TYPE_INT32, TYPE_CHAR = 23, 24


def call(function: str, *arguments: object) -> None:
    # The name finds the cuDNN that is already loaded.
    if status := getattr(ctypes.CDLL("libcudnn.so.9"), function)(*arguments):
        sys.exit(f"{function} returned {status}")


def as_json(descriptor: c_void_p) -> bytes:
    attribute, size = (descriptor, ATTR_DEVICEPROP_JSON_REPRESENTATION, TYPE_CHAR), c_int64()
    call("cudnnBackendGetAttribute", *attribute, c_int64(0), byref(size), None)
    text = ctypes.create_string_buffer(size.value)
    call("cudnnBackendGetAttribute", *attribute, size, byref(size), text)
    return text.value


def main(path: str) -> None:
    probe.main()
    descriptor = c_void_p()
    call("cudnnBackendCreateDescriptor", BACKEND_DEVICEPROP_DESCRIPTOR, byref(descriptor))
    device = (descriptor, ATTR_DEVICEPROP_DEVICE_ID, TYPE_INT32, c_int64(1), byref(c_int32(0)))
    call("cudnnBackendSetAttribute", *device)
    call("cudnnBackendFinalize", descriptor)
    Path(path).write_bytes(as_json(descriptor))


if __name__ == "__main__":
    main(*sys.argv[1:])
