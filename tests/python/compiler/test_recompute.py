"""Computing activations again in the backward pass."""

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn


class Residual(gluon.HybridBlock):
    def __init__(self, width):
        super().__init__()
        self.body = nn.HybridSequential()
        self.body.add(nn.Dense(4 * width, in_units=width), nn.BatchNorm(in_channels=4 * width))
        self.body.add(nn.GELU(), nn.Dense(width, in_units=4 * width), nn.Dropout(0.3))

    def hybrid_forward(self, F, x):
        return F.tanh(x + self.body(x))


def step(ctx, layers, **flags):
    mx.random.seed(0)
    net = nn.HybridSequential()
    net.add(*(Residual(8) for _ in range(layers)))
    net.initialize(mx.init.Xavier(), ctx)
    net.hybridize(**flags)
    x = nd.random.normal(shape=(16, 8), ctx=ctx)
    with autograd.record():
        y = net(x)
    y.backward()
    arrays = [p.data() if p.grad_req == "null" else p.grad() for p in net.collect_params().values()]
    return [array.asnumpy() for array in (y, *arrays)]


@pytest.mark.parametrize("layers", [1, 5])
def test_gradients_dropout_and_running_statistics_are_unchanged(ctx, layers):
    plain, again = (step(ctx, layers, recompute=flag) for flag in (False, True))
    for actual, expected in zip(again, plain, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


# Prints the KiB that a step of `net` adds to the peak. Its input takes INPUT_KIB.
MEASURE_STEP = """
        x = mx.nd.ones((1 << 16, 16))
        def peak():
            mx.nd.waitall()
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        before = peak()
        with mx.autograd.record():
            y = net(x)
        y.backward()
        print(peak() - before)
"""
INPUT_KIB = 4096


def test_the_backward_pass_holds_only_a_stretch_at_a_time(fresh_process):
    source = """
        import sys
        import mxnet as mx
        net = mx.gluon.nn.HybridSequential()
        net.add(*(mx.gluon.nn.Dense(16, "tanh", in_units=16) for _ in range(64)))
        net.initialize()
        net.hybridize(**dict(zip(["recompute"], sys.argv[1:])))
    """
    source += MEASURE_STEP
    plain = int(fresh_process(source))
    assert int(fresh_process(source, True)) < plain / 2
    assert int(fresh_process(source, MXNET_BACKWARD_DO_MIRROR="1")) < plain / 2
    assert int(fresh_process(source, False, MXNET_BACKWARD_DO_MIRROR="1")) > plain * 0.9


def test_a_dense_layer_does_not_keep_the_result_of_gelu(fresh_process):
    source = """
        import mxnet as mx
        net = mx.gluon.nn.HybridSequential()
        for _ in range(32):
            net.add(mx.gluon.nn.GELU(), mx.gluon.nn.Dense(16, in_units=16))
        net.initialize()
        net.hybridize()
    """
    arrays_per_layer = int(fresh_process(source + MEASURE_STEP)) / (32 * INPUT_KIB)
    assert arrays_per_layer < 1.5


def test_operands_derived_again_give_the_eager_gradients(ctx):
    net = nn.HybridSequential()
    net.add(nn.Dense(9), nn.GELU(), nn.Dense(7, flatten=False), nn.Swish(), nn.Dense(3))
    net.initialize(mx.init.Xavier(), ctx)
    x = nd.random.normal(shape=(16, 8), ctx=ctx)
    gradients = []
    for active in False, True:
        net.hybridize(active)
        with autograd.record():
            y = net(x)
        y.backward()
        gradients.append([p.grad().asnumpy() for p in net.collect_params().values()])
    for expected, actual in zip(*gradients, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


def excited(F, x):
    """The bits of this mean depend on the loop that it shares."""
    return F.broadcast_mul(x, F.sigmoid(F.mean(x, (2, 3), keepdims=True)))


@pytest.mark.parametrize("way", ["recompute", "create_graph"])
def test_max_pooling_that_is_computed_again_keeps_its_gradient(way):
    mx.random.seed(0)
    net = nn.HybridSequential()
    for _ in range(2):
        net.add(nn.Conv2D(48, 1), nn.HybridLambda(excited), nn.BatchNorm(), nn.MaxPool2D(3, 1, 1))
    net.initialize(mx.init.Xavier())
    x, seed = (nd.random.normal(shape=(9, 48, 18, 23)) for _ in range(2))
    gradients = []
    x.attach_grad()
    for flags in {}, {way: True}:
        net.hybridize(recompute="recompute" in flags)
        with autograd.record():
            (slope,) = autograd.grad(net(x), [x], [seed], create_graph="create_graph" in flags)
        gradients.append(slope.asnumpy())
    np.testing.assert_allclose(*gradients, atol=1e-5 * np.abs(gradients[0]).max())


class Echo(gluon.HybridBlock):
    """The gradient of `probe` is a value as the backward pass has it."""

    def __init__(self):
        super().__init__()
        self.convolution = nn.Conv2D(16, 1, use_bias=False)
        self.shift = self.params.get("shift", shape=(1, 16, 1, 1), init=mx.init.Normal(1))

    def hybrid_forward(self, F, x, probe, shift):
        y = self.convolution(x)
        z = F.broadcast_add(y, shift)
        z = F.broadcast_sub(z, F.mean(z, axis=(0, 2, 3), keepdims=True))
        return F.BlockGrad(z) * probe, F.BlockGrad(y)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_value_that_is_computed_again_has_the_same_bits(dtype, ctx):
    net = Echo()
    net.cast(dtype)
    net.initialize(mx.init.Xavier(), ctx)
    net.hybridize(recompute=True)
    x = nd.random.normal(shape=(3, 16, 9, 7), ctx=ctx).astype(dtype)
    probe = nd.ones_like(x)
    probe.attach_grad()
    with autograd.record():
        z, _ = net(x, probe)
    z.backward()
    np.testing.assert_array_equal(probe.grad.asnumpy(), z.asnumpy())
