"""DLPack's structures for ctypes, with which programs read or make a capsule themselves."""

import ctypes

__all__ = ["DLContext", "DLDataType", "DLManagedTensor", "DLTensor"]


class DLContext(ctypes.Structure):
    """A device: its kind ``device_type`` (1 is the CPU, 2 is CUDA) and its number ``device_id``."""

    _fields_ = (("device_type", ctypes.c_int), ("device_id", ctypes.c_int))


class DLDataType(ctypes.Structure):
    """A dtype: ``type_code`` (0 is signed, 1 unsigned, 2 floating), ``bits`` and ``lanes``."""

    _fields_ = (("type_code", ctypes.c_uint8), ("bits", ctypes.c_uint8), ("lanes", ctypes.c_uint16))


class DLTensor(ctypes.Structure):
    """Where an array's elements are, and how they are laid out. Strides count elements."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("ctx", DLContext),
        ("ndim", ctypes.c_int),
        ("dtype", DLDataType),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class DLManagedTensor(ctypes.Structure):
    """What a capsule points to: ``dl_tensor``, and the ``deleter`` to call when done with it."""


DLManagedTensor._fields_ = (
    ("dl_tensor", DLTensor),
    ("manager_ctx", ctypes.c_void_p),
    ("deleter", ctypes.CFUNCTYPE(None, ctypes.POINTER(DLManagedTensor))),
)
