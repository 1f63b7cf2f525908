"""Like loops over many tensors share a launch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import gluon, nd, sym

SIZES = [1, 3, 4, 255, 1024, 1025, 70_001, *range(5, 98)]


def arrays(ctx, seed):
    random = np.random.default_rng(seed)
    values = [random.standard_normal(size).astype("float32") for size in SIZES]
    return values, [nd.array(value, ctx) for value in values]


@pytest.mark.parametrize(
    ("optimizer", "options", "most"),
    [
        ("sgd", {}, 4),
        ("nag", {}, 4),
        ("adam", {}, 8),
        ("adamw", {"max_norm": 1}, 20),
        ("lamb", {}, 24),
    ],
)
def test_a_step_on_a_hundred_weights_takes_few_launches(gpu, counter, optimizer, options, most):
    def stepped(ctx):
        weights = []
        for i, (value, gradient) in enumerate(
            zip(arrays(ctx, 0)[1], arrays(ctx, 1)[1], strict=True)
        ):
            weights.append(gluon.Parameter(f"p{i}", shape=value.shape, lr_mult=1 + i / 50))
            weights[i].initialize(mx.init.Constant(value), ctx)
            weights[i].grad()[:] = gradient
            weights[i].data()._fresh_grad = True
        trainer = gluon.Trainer(weights, optimizer, {"learning_rate": 0.1, "wd": 0.1}, **options)
        trainer.step(1)
        for weight in weights:
            weight.data()._fresh_grad = True
        nd.waitall()
        before = counter("kernel_launches")
        trainer.step(1)
        launches = counter("kernel_launches") - before
        return np.concatenate([weight.data().asnumpy() for weight in weights]), launches

    actual, launches = stepped(gpu)
    assert launches <= most
    assert_allclose(actual, stepped(mx.cpu())[0], rtol=1e-5, atol=1e-6)


def test_sums_of_many_arrays_some_split_and_some_not_aligned(gpu):
    values, given = arrays(gpu, 2)
    values[4], given[4] = values[4][1:], given[4][1:]
    values[6], given[6] = values[6][3:], given[6][3:]
    sums = nd.multi_sum_sq(*given, num_arrays=len(given)).asnumpy()
    assert_allclose(sums, [np.square(value, dtype="float64").sum() for value in values], rtol=1e-5)


def test_a_loop_is_not_moved_past_what_it_reads_or_overwrites(gpu):
    # Each chain has the same three programs, in an order of its own.
    steps = [(sym.square, np.square), (sym.abs, np.abs), (sym.negative, np.negative)]
    random = np.random.default_rng(3)
    values = [random.integers(-3, 3, (4, 4 + i)).astype("float32") for i in range(12)]
    heads, expected = [], []
    for i, value in enumerate(values):
        head = sym.var(f"x{i}")
        for choice in random.integers(3, size=3):
            head = sym.reverse(steps[choice][0](head), axis=1)
            value = steps[choice][1](value)[:, ::-1]
        heads.append(head)
        expected.append(value)
    inputs = [nd.array(value, gpu) for value in values]
    nd.CachedOp(sym.Group(heads))(*inputs, out=inputs)
    for actual, wanted in zip(inputs, expected, strict=True):
        assert_array_equal(actual.asnumpy(), wanted)


def test_each_loop_of_a_batch_has_its_own_learning_rate(gpu):
    count = 200
    weights, ones = (
        [nd.zeros(5 + i, gpu) for i in range(count)],
        [nd.ones(5 + i, gpu) for i in range(count)],
    )
    pairs = [array for pair in zip(weights, ones, strict=True) for array in pair]
    for step in range(1, 5):
        rates = [step * i for i in range(count)]
        nd.multi_sgd_update(*pairs, lrs=rates, wds=[0] * count, num_weights=count, out=weights)
    assert [weight.asnumpy()[-1] for weight in weights] == [-10 * i for i in range(count)]
