"""Sharing memory by the array API's protocol."""

import gc
import weakref

import numpy as np
import pytest

import mxnet as mx
from mxnet import nd


class Producer:
    """Stands for another library's array."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64", "int8", "int64", "bool"])
def test_both_directions_share_memory(dtype):
    values = np.zeros((2, 3), dtype)
    array = nd.from_dlpack(values)
    back = np.from_dlpack(array[1])
    assert (back.ctypes.data, back.shape, back.dtype) == (values[1].ctypes.data, (3,), dtype)
    back[2] = 1
    assert array.asnumpy().tolist() == [[0, 0, 0], [0, 0, 1]]


def test_an_export_raises_the_error_that_pending_work_has_left():
    picked = nd.take(nd.ones(2), nd.array([5]), mode="raise")
    with pytest.raises(mx.MXNetError, match="5"):
        np.from_dlpack(picked)


def test_work_on_an_array_and_on_its_own_capsule_is_ordered(ctx):
    array = nd.zeros(3, ctx)
    for twin in (nd.from_dlpack(array), nd.from_dlpack(Producer(array))):
        twin += 1
        array *= 10
    assert (twin.context, twin.asnumpy().tolist()) == (ctx, [110] * 3)


def test_the_lender_lives_as_long_as_the_array():
    values = np.ones(3, "float32")
    alive = weakref.ref(values)
    array = nd.from_dlpack(values)
    del values
    gc.collect()
    assert alive() is not None
    del array
    nd.waitall()
    assert alive() is None


@pytest.mark.parametrize(
    ("version", "name"), [(None, "dltensor"), ((0, 8), "dltensor"), ((2, 0), "dltensor_versioned")]
)
def test_the_capsule_is_of_a_version_that_the_consumer_knows(version, name):
    assert f'"{name}"' in repr(nd.ones(1).__dlpack__(max_version=version))


def test_a_producer_from_before_the_versioned_protocol_is_understood():
    values = np.arange(3)
    assert np.shares_memory(np.from_dlpack(nd.from_dlpack(OldProducer(values))), values)


def test_copies_are_made_when_asked_for():
    values = np.ones(2, "float32")
    array = nd.from_dlpack(values, copy=True)
    values += 1
    np.from_dlpack(array, copy=True)[:] = 5
    assert array.asnumpy().tolist() == [1, 1]


def test_memory_that_is_read_only_is_never_written():
    values = np.frombuffer(bytes(8), "float32")
    array = nd.from_dlpack(values)
    array += 1
    assert (array.asnumpy().tolist(), values.tolist()) == ([1, 1], [0, 0])
    with pytest.raises(BufferError, match="read-only"):
        nd.from_dlpack(values, copy=False)


def test_what_cannot_be_shared_is_explained():
    with pytest.raises(BufferError, match="dense"):
        nd.ones((1, 1)).tostype("csr").__dlpack__()
    with pytest.raises(BufferError, match="device type 10"):
        nd.ones(1).__dlpack__(dl_device=(10, 0))
    with pytest.raises(ValueError, match="takes no stream"):
        nd.ones(1).__dlpack__(stream=1)
    with pytest.raises(ValueError, match="contiguous"):
        nd.from_dlpack(np.ones((2, 2)).T)
    with pytest.raises(ValueError, match="__dlpack__"):
        nd.from_dlpack([1, 2])


def test_a_gpu_array_reaches_the_host_only_as_a_copy(gpu):
    array = nd.arange(3, ctx=gpu)
    assert array.__dlpack_device__() == (2, gpu.device_id)
    assert np.from_dlpack(array, device="cpu").tolist() == [0, 1, 2]
    assert nd.from_dlpack(np.ones(2), device=gpu).context == gpu
    with pytest.raises(BufferError, match="copy=False"):
        array.__dlpack__(dl_device=(1, 0), copy=False)
    with pytest.raises(ValueError, match="stream"):
        array.__dlpack__(stream=0)


# The test driver's streams put work off as long as they may, so a missing wait gives old values.
ON_ANOTHER_STREAM = """
import ctypes as c, sys
sys.path.insert(0, sys.argv[1])
import mxnet as mx, raw_driver as raw

api = c.pythonapi
api.PyCapsule_GetPointer.restype = c.c_void_p
api.PyCapsule_GetPointer.argtypes = c.py_object, c.c_char_p
api.PyCapsule_New.restype = c.py_object
api.PyCapsule_New.argtypes = c.c_void_p, c.c_char_p, c.c_void_p
raw.enter(0)
theirs = raw.Stream()

ours = mx.nd.ones(2, mx.gpu()) * 3
capsule = ours.__dlpack__(stream=theirs._as_parameter_.value)
print(theirs.read(c.c_void_p.from_address(api.PyCapsule_GetPointer(capsule, b"dltensor")), 2))

memory, host, shape = raw.device_floats(2), raw.pinned_floats(2), (c.c_int64 * 1)(2)
host[:] = 5, 6
release = c.CFUNCTYPE(None, c.c_void_p)(lambda _: print(theirs.read(memory, 2)))
# A DLManagedTensor as eight words: two floats on the first GPU.
words = memory.value, 2, 1 | 2 << 32 | 32 << 40 | 1 << 48, c.addressof(shape), 0, 0, 0
tensor, name = (c.c_uint64 * 8)(*words, c.cast(release, c.c_void_p).value), b"dltensor"

class Producer:
    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream, **options):
        raw.call("cuMemcpyHtoDAsync_v2", memory, host, c.c_size_t(8), theirs)
        raw.call("cuStreamWaitEvent", c.c_void_p(stream), theirs.record(), 0)
        return api.PyCapsule_New(c.addressof(tensor), name, None)

borrowed = mx.nd.from_dlpack(Producer())
borrowed *= 2
del borrowed
mx.nd.waitall()
"""


def test_work_is_ordered_against_another_librarys_stream(stand_ins, fresh_process, pytestconfig):
    printed = fresh_process(ON_ANOTHER_STREAM, pytestconfig.rootpath / "tests/python/cuda")
    assert printed.splitlines() == ["[3.0, 3.0]", "[10.0, 12.0]"]
