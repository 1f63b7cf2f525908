"""A reduction of any length takes one launch, with the work on its results."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from test_row_loops import launched

import mxnet as mx
from mxnet import autograd, gluon, nd


def fused(function):
    block = gluon.nn.HybridLambda(function)
    block.hybridize()
    return block


@pytest.mark.parametrize("skipped", [0, 1])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((9000, 24), 0), ((9000, 7), 0), ((3, 70_001), 1), ((40, 5, 1200), (0, 2)), ((6, 8), 0)],
)
def test_a_deviation_is_one_launch_and_repeats_its_bits(gpu, counter, shape, axis, skipped):
    values = np.random.default_rng(0).normal(size=skipped + np.prod(shape)).astype("float32")
    x, values = nd.array(values, gpu)[skipped:].reshape(shape), values[skipped:].reshape(shape)
    deviation = fused(lambda F, x: F.sqrt(x.square().mean(axis) - x.mean(axis).square()))
    first = deviation(x)
    again, launches = launched(counter, lambda: deviation(x))
    assert_allclose(first.asnumpy(), values.std(axis, "float64"), rtol=1e-5)
    assert_array_equal(first.asnumpy(), again.asnumpy())
    assert launches == 1


def test_batch_norm_and_relu_take_two_launches_each_way(gpu, counter):
    random = np.random.default_rng(0)
    values, heads = random.normal(size=(2, 5000, 16)).astype("float16")
    norm = gluon.nn.BatchNorm(momentum=0.5, in_channels=16)
    net = gluon.nn.HybridSequential()
    net.add(norm, gluon.nn.Activation("relu"))
    net.initialize(ctx=gpu)
    net.hybridize()
    x, head = nd.array(values, gpu, "float16"), nd.array(heads, gpu, "float16")
    x.attach_grad()
    with autograd.record():
        y, forward = launched(counter, lambda: net(x))
    _, backward = launched(counter, lambda: y.backward(head))

    wide = values.astype("float64")
    deviation = np.sqrt(wide.var(0) + 1e-5)
    z = (wide - wide.mean(0)) / deviation
    g = heads * (z.astype("float16") > 0).astype("float64")
    assert_allclose(y.asnumpy(), np.maximum(z, 0), atol=3e-3)
    assert_allclose(x.grad.asnumpy(), (g - g.mean(0) - z * (g * z).mean(0)) / deviation, atol=3e-3)
    assert_allclose(norm.gamma.grad().asnumpy(), (g * z).sum(0), atol=1e-3)
    assert_allclose(norm.running_var.data().asnumpy(), 0.5 + 0.5 * wide.var(0), rtol=1e-5)
    assert (forward, backward) == (2, 2)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(1000,), (37, 24), (5, 3, 7)])
def test_dropout_is_drawn_inside_its_loops_as_the_cpu_draws_it(gpu, counter, shape, dtype):
    def run(ctx):
        x = nd.arange(np.prod(shape), ctx=ctx, dtype=dtype).reshape(shape) / 64
        x.attach_grad()
        mx.random.seed(3, ctx)
        # The loop walks in the order of the memory, which is then not that of the draws.
        block = fused(lambda F, x: [F.Dropout(x, 0.5), F.Dropout(x.transpose(), 0.25).sum(0)])
        with autograd.record():
            results = block(x)
        autograd.backward(results)
        with autograd.record():
            alone, launches = launched(counter, lambda: nd.Dropout(x))
        return [y.asnumpy() for y in (*results, x.grad, alone)], launches

    actual, launches = run(gpu)
    for a, e in zip(actual, run(mx.cpu())[0], strict=True):
        assert_allclose(a, e, rtol=1e-3 if dtype == "float16" else 1e-6)
    assert launches == 1
