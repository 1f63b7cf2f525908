"""How DataLoader's workers hand batches over."""

import multiprocessing
import os
import signal
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from mxnet.gluon import data
from mxnet.gluon.data import dataloader

SAMPLES = np.arange(4 << 17, dtype=np.float32).reshape(4, -1)


def mappings():
    return Path("/proc/self/maps").read_text().count("mxrt-array")


def test_large_batches_are_mapped_until_they_are_dropped():
    batches = list(data.DataLoader(data.ArrayDataset(SAMPLES, np.arange(4)), 2, num_workers=2))
    assert mappings() == 2
    assert {array.context.device_type for batch in batches for array in batch} == {"cpu_shared"}
    np.testing.assert_array_equal(np.concatenate([x.asnumpy() for x, _ in batches]), SAMPLES)
    del batches
    assert mappings() == 0


def test_a_network_trains_on_a_shared_batch_as_it_is():
    x, y = next(
        iter(data.DataLoader(data.ArrayDataset(SAMPLES[:, :1], SAMPLES[:, 1]), 1, num_workers=1))
    )
    net = mx.gluon.nn.Dense(1)
    net.initialize("zeros")
    for _ in range(2):
        with mx.autograd.record():
            loss = mx.gluon.loss.L2Loss()(net(x), y)
        loss.backward()
        assert net.bias.grad().asscalar() == -1
        net.hybridize()


def test_workers_share_one_record_file(records, encode):
    samples = data.vision.ImageRecordDataset(records([encode([[i]]) for i in range(40)]), flag=0)
    samples[3]
    images, labels = zip(*data.DataLoader(samples, 1, num_workers=2), strict=True)
    assert [x.asscalar() for x in images] == [y.asscalar() for y in labels] == list(range(40))


@pytest.mark.parametrize("auto_reload", [False, True])
def test_auto_reload_starts_each_pass_early(auto_reload):
    class Counting(data.SequentialSampler):
        passes = 0

        def __iter__(self):
            self.passes += 1
            return super().__iter__()

    order = Counting(3)
    loader = data.DataLoader([5, 6, 7], 3, sampler=order, num_workers=1, auto_reload=auto_reload)
    for done in (1, 2):
        assert [batch.asnumpy().tolist() for batch in loader] == [[5, 6, 7]]
        assert order.passes == done + auto_reload


def test_a_pool_of_the_caller_can_do_the_work():
    setup = dataloader._worker_initializer, (SAMPLES, False, False)
    with multiprocessing.get_context("fork").Pool(1, *setup) as pool:
        order = [[3, 0], [1]]
        batches = list(dataloader._MultiWorkerIter(pool, dataloader.default_mp_batchify_fn, order))
    for batch, rows in zip(batches, order, strict=True):
        np.testing.assert_array_equal(batch.asnumpy(), SAMPLES[rows])


@pytest.mark.parametrize("threads", [False, True])
def test_workers_have_the_numpy_modes_of_each_pass_and_no_other_scope(threads):
    def modes(_):
        flags = mx.autograd.is_training(), mx.autograd.is_recording(), mx.is_np_array()
        return np.array([*flags, mx.is_np_shape(), mx.current_context().device_id], np.int32)

    samples = data.SimpleDataset([0]).transform(modes)
    loader = data.DataLoader(samples, 1, num_workers=1, thread_pool=threads)
    with mx.autograd.record(), mx.cpu(1), mx.np_shape(), mx.np_array():
        assert next(iter(loader)).asnumpy().tolist() == [[0, 0, 1, 1, 0]]
    assert next(iter(loader)).asnumpy().tolist() == [[0, 0, 0, 0, 0]]


def test_a_worker_may_fill_one_array_again_and_send_any_number_of_them():
    buffer = mx.nd.zeros(1 << 17, mx.Context("cpu_shared"))

    def batchify(samples):
        buffer[:] = samples[0]
        return [buffer, *(buffer + i for i in range(70))]

    batches = list(data.DataLoader([1, 2], 1, batchify_fn=batchify, num_workers=1))
    for first, batch in enumerate(batches, 1):
        assert [x.mean().asscalar() for x in batch] == [first, *range(first, first + 70)]


class Unpicklable(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} {second}")


def test_an_error_in_a_worker_comes_with_its_traceback_and_spoils_no_later_pass():
    def read(index):
        if index == 1:
            raise KeyError("plain")
        if index == 2:
            raise Unpicklable("two", "parts")
        return index

    order = []
    loader = data.DataLoader(
        data.SimpleDataset(range(4)).transform(read), batch_sampler=order, num_workers=1
    )
    for index, kind, text in (1, KeyError, "plain"), (2, RuntimeError, "Unpicklable: two parts"):
        order[:] = [[index], [0], [0]]
        with pytest.raises(kind, match=text) as caught:
            list(loader)
        assert "in read" in str(caught.value.__cause__)
    order[:] = [[3]] * 1000
    loader._prefetch = 1000
    assert [batch.asscalar() for batch in loader] == [3] * 1000


def test_workers_leave_a_request_to_end_to_their_parent_s_handler():
    before = signal.signal(signal.SIGTERM, lambda *_: os._exit(1))
    try:
        samples = data.SimpleDataset([signal.SIGTERM]).transform(signal.raise_signal)
        assert list(data.DataLoader(samples, 1, batchify_fn=len, num_workers=1)) == [1]
    finally:
        signal.signal(signal.SIGTERM, before)


def test_workers_end_with_their_loader():
    before = set(multiprocessing.active_children())
    loader = data.DataLoader(range(9), 1, num_workers=2)
    next(iter(loader))
    assert len(workers := set(multiprocessing.active_children()) - before) == 2
    del loader
    assert [worker.exitcode for worker in workers] == [0, 0]
