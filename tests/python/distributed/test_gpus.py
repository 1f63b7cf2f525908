"""NCCL, on the test driver's two devices or on every real GPU."""

import os

import numpy as np
import pytest
from launchers import JOBS, assert_like_one_process, output_of, python_on, run_source

import mxnet as mx
from mxnet import autograd, gluon, nd


@pytest.fixture
def gpus(request):
    if os.environ.get("MXRT_TEST_GPU") != "real":
        request.getfixturevalue("stand_ins")
    return [mx.gpu(i) for i in range(mx.context.num_gpus())]


def test_a_rank_for_each_gpu_trains_as_one_process_does(gpus, one_process, tmp_path):
    ways = ["hvd", "halves", "module"]
    output_of([*python_on("mpich", len(gpus)), JOBS / "training_job.py", tmp_path, "gpu", *ways])
    assert_like_one_process(tmp_path, len(gpus), ways, one_process)


def test_collectives(gpus):
    output = output_of([*python_on("mpich", len(gpus)), JOBS / "collectives_job.py", "gpu"])
    assert output.count("all agree") == len(gpus)
    assert "misuse" not in output


def test_the_nccl_store_sums_over_the_gpus_of_one_process(gpus):
    store, parts = mx.kv.create("nccl"), [nd.full(5, gpu.device_id + 1, gpu) for gpu in gpus]
    store.init("w", nd.zeros(5))
    store.pushpull("w", parts)
    for part in parts:
        assert part.asnumpy().tolist() == [sum(range(len(gpus) + 1))] * 5


def test_it_is_nccl_that_the_store_uses(counter):
    before = counter("nccl_calls")
    store, parts = mx.kv.create("nccl"), [nd.ones(5, mx.gpu(i)) for i in range(2)]
    store.init(0, parts[0])
    store.pushpull(0, parts)
    nd.waitall()
    assert counter("nccl_calls") == before + 2


@pytest.mark.parametrize(
    "stall",
    [
        {"MXRT_TEST_NCCL_STALLS": 1},
        {"MXRT_TEST_NCCL_STALLS_IN": "ncclCommInitRankConfig"},
        {"MXRT_TEST_NCCL_STALLS_IN": "ncclGroupEnd"},
    ],
    ids=str,
)
def test_a_stalled_collective_is_given_up(stand_ins, stall):
    source = "hvd.allreduce(nd.ones(1, mx.gpu(hvd.rank())), name='loss').asnumpy()"
    output = run_source("mpich", 1, source, fails=True, MXRT_COLLECTIVE_TIMEOUT=8, **stall)
    assert "'loss'" in output and "no answer" in output


def test_two_ranks_on_one_gpu_are_told_so(gpus):
    output = run_source("mpich", 2, "hvd.allreduce(nd.ones(1, mx.gpu())).asnumpy()", fails=True)
    assert "needs a GPU of its own" in output


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("store", ["device", "nccl"])
def test_batch_norm_spans_the_devices_of_one_process(stand_ins, store, hybrid):
    images = np.random.default_rng(0).standard_normal((4, 3, 2)).cumsum(0)

    def train(norm, devices):
        norm.initialize(ctx=devices)
        norm.hybridize(hybrid)
        trainer = gluon.Trainer(norm.collect_params(), "sgd", kvstore=store)
        parts = gluon.utils.split_and_load(images, devices)
        for part in parts:
            part.attach_grad()
        with autograd.record():
            losses = [nd.exp(norm(part)) for part in parts]
        autograd.backward(losses)
        trainer.step(1)
        results = [p.data(devices[-1]).asnumpy() for p in norm.collect_params().values()]
        return [*results, np.concatenate([part.grad.asnumpy() for part in parts])]

    together = train(gluon.contrib.nn.SyncBatchNorm(num_devices=2), [mx.gpu(0), mx.gpu(1)])
    for ours, expected in zip(together, train(gluon.nn.BatchNorm(), [mx.cpu()]), strict=True):
        np.testing.assert_allclose(ours, expected, 0, 1e-5)
