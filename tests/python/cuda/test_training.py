"""Whole training runs on GPUs, beside the same on the CPU."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn


class Network(gluon.HybridBlock):
    def __init__(self, dropout, norm):
        super().__init__()
        self.stem, self.body, self.head = (nn.HybridSequential() for _ in range(3))
        self.stem.add(nn.Conv2D(8, 3, padding=1), nn.Activation("relu"), nn.MaxPool2D(2))
        self.body.add(nn.Conv2D(8, 3, padding=1, use_bias=False), norm())
        self.head.add(nn.AvgPool2D(2), nn.Dense(16, "tanh"), nn.Dropout(dropout), nn.Dense(4))

    def hybrid_forward(self, F, x):
        x = self.stem(x)
        return self.head(F.relu(self.body(x) + x))


def train(contexts, steps=12, dtype="float32", dropout=0.0, norm=nn.BatchNorm):
    """The loss at each step, and at the end a prediction."""
    random = np.random.default_rng(0)
    images = nd.array(random.normal(size=(16, 3, 8, 8)), dtype=dtype)
    labels = nd.array(random.integers(4, size=16))
    mx.random.seed(0)
    net = Network(dropout, norm)
    net.initialize(mx.init.Xavier())
    net(images.astype("float32"))
    net.collect_params().reset_ctx(contexts)
    net.cast(dtype)
    net.hybridize()
    mx.random.seed(1, contexts[0])
    options = {"momentum": 0.9, "wd": 1e-3, "multi_precision": True}
    trainer = gluon.Trainer(net.collect_params(), "sgd", options)
    loss_of, losses = gluon.loss.SoftmaxCrossEntropyLoss(), []
    for step in range(steps):
        trainer.set_learning_rate(0.1 / (1 + step))
        parts = [gluon.utils.split_and_load(array, contexts) for array in (images, labels)]
        with autograd.record():
            each = [loss_of(net(x).astype("float32"), y) for x, y in zip(*parts, strict=True)]
        autograd.backward(each)
        trainer.step(len(labels))
        losses.append(sum(loss.sum().asscalar() for loss in each) / len(labels))
    return np.array(losses), net(images.as_in_context(contexts[-1])).asnumpy()


def assert_same_run(actual, expected, tolerance):
    assert expected[0][-1] < 0.7 * expected[0][0]
    for a, e in zip(actual, expected, strict=True):
        assert_allclose(a, e, rtol=0, atol=tolerance * np.abs(e).max())


def test_training_with_dropout_follows_the_cpu(gpu):
    assert_same_run(train([gpu], dropout=0.2), train([mx.cpu()], dropout=0.2), 1e-4)


def test_mixed_precision_follows_float32(gpu):
    assert_same_run(train([gpu], dtype="float16"), train([mx.cpu()]), 2e-2)


def test_two_gpus_train_as_one_device_does():
    if mx.context.num_gpus() < 2:
        pytest.skip("there are fewer than two GPUs")
    both = train([mx.gpu(0), mx.gpu(1)], norm=nn.InstanceNorm)
    assert_same_run(both, train([mx.cpu()], norm=nn.InstanceNorm), 1e-4)


def test_steady_training_replays_graphs(gpu):
    before = mx._core.graph_replay_count()
    train([gpu], steps=30)
    # Forward, backward and the update.
    assert mx._core.graph_replay_count() - before >= 3 * 24


def test_steady_training_captures_few_graphs(gpu, counter):
    before = counter("graph_instantiations")
    train([gpu], steps=30)
    assert 3 <= counter("graph_instantiations") - before <= 3 * 3


def test_graphs_are_replayed_though_small_inputs_and_results_are_kept(gpu):
    net = nn.HybridSequential()
    net.add(*(nn.Dense(3, "tanh", use_bias=False, in_units=3) for _ in range(5)))
    net.initialize(mx.init.Constant(0.4), gpu)
    net.hybridize()
    values = np.random.default_rng(0).normal(size=(30, 7, 3)).astype("float32")
    # These start at every alignment.
    inputs = nd.array(values, gpu)
    before = mx._core.graph_replay_count()
    results = [net(x) for x in inputs]
    for _ in range(5):
        values = np.tanh(values @ np.full((3, 3), 0.4))
    assert_allclose([result.asnumpy() for result in results], values, atol=1e-5)
    assert mx._core.graph_replay_count() - before >= 24


def test_a_replayed_update_takes_each_step_its_own_numbers(gpu):
    # More numbers than one launch can bring to a graph.
    count, expected = 140, np.zeros(140)
    weights, one = [nd.zeros(2, gpu) for _ in range(count)], nd.ones(2, gpu)
    inputs = [array for weight in weights for array in (weight, one)]
    for step in range(5):
        rates = np.arange(count) + step
        nd.multi_sgd_update(
            *inputs, lrs=rates.tolist(), wds=[0] * count, num_weights=count, out=weights
        )
        expected -= rates
    assert_array_equal([weight.asnumpy()[0] for weight in weights], expected)


def test_prediction_sees_changed_weights_and_inputs_at_any_address(gpu):
    nets = {ctx: nn.HybridSequential() for ctx in (gpu, mx.cpu())}
    for ctx, net in nets.items():
        for _ in range(5):
            net.add(nn.Conv2D(3, 3, padding=1), nn.BatchNorm(), nn.Activation("tanh"))
        net.initialize(mx.init.Constant(0.05), ctx)
        net.hybridize()
    images = {ctx: nd.sin(nd.arange(50, ctx=ctx)).reshape(2, 1, 5, 5) for ctx in nets}
    for step in range(16):
        results = []
        for ctx, net in nets.items():
            if step == 8:
                net[1].running_mean.data(ctx)[:] = 0.25
                net[3].weight.data(ctx)[1] = -0.1
            images[ctx] += 0.1
            results.append(net(images[ctx][step % 2 : step % 2 + 1]).asnumpy())
            nd.full(25, np.nan, ctx)  # over whatever the run has borrowed
        assert_allclose(*results, atol=1e-5)
