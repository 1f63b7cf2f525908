"""How DataLoader's workers hand batches over."""

import multiprocessing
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
