"""A value has the same bits wherever it is computed."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import _core, autograd, gluon, nd
from mxnet.contrib import amp
from mxnet.gluon import nn

HALVES = {"float16": np.float16, "bfloat16": ml_dtypes.bfloat16}
each_half = pytest.mark.parametrize("dtype", HALVES)


def hybridized(function, **flags):
    block = nn.HybridLambda(function)
    block.hybridize(**flags)
    return block


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


def as_float32(array):
    return array.astype("float32").asnumpy()


@each_half
def test_a_fused_loop_rounds_after_each_operator_as_numpy_does(dtype, ctx):
    def formula(a, b):
        return (a * b + a) / b - a * a

    a, b = (normal(3000, seed=seed).astype(HALVES[dtype]) for seed in (0, 1))
    arrays = [nd.array(x.astype("float32"), ctx).astype(dtype) for x in (a, b)]
    found = hybridized(lambda F, a, b: formula(a, b))(*arrays)
    assert_array_equal(as_float32(found), formula(a, b).astype("float32"))


def test_rounding_to_float16_is_numpys_at_and_around_every_midpoint():
    every = np.arange(0x7C01, dtype="uint16").view("float16").astype("float32")
    every[-1] = 2**16
    middles = (every[1:] + every[:-1]) / 2
    near = [np.nextafter(middles, np.float32(side)) for side in (0, np.inf)]
    values = np.concatenate([every, middles, *near, np.float32([1e-40, 3e38, np.inf, np.nan])])
    values = np.concatenate([values, -values])
    there_and_back = hybridized(lambda F, x: x.astype("float16").astype("float32"))
    with np.errstate(over="ignore"):
        expected = values.astype("float16").astype("float32")
    found = there_and_back(nd.array(values)).asnumpy()
    assert_array_equal(found, expected)
    assert_array_equal(np.signbit(found), np.signbit(expected))


@each_half
@pytest.mark.parametrize("extreme", ["max", "min"])
def test_each_row_holds_its_extreme_and_sends_its_gradient_there(extreme, dtype, ctx):
    def layers(F, x):
        scaled = x * 1.7
        top = getattr(F, extreme)(scaled, axis=1, keepdims=True)
        return top, F.broadcast_equal(scaled, top)

    values = normal(200, 8).astype(HALVES[dtype])
    scaled = values * HALVES[dtype](1.7)
    expected = scaled == getattr(scaled, extreme)(axis=1, keepdims=True)
    x = nd.array(values.astype("float32"), ctx).astype(dtype)
    x.attach_grad()
    with autograd.record():
        top, places = hybridized(layers)(x)
    top.backward()
    assert_array_equal(as_float32(places), expected)
    assert_array_equal(as_float32(x.grad) != 0, expected)


def test_a_gradient_rule_does_not_overflow_float16_on_its_way(ctx):
    a, b = (nd.array([value], ctx, "float16") for value in (300, 400))
    a.attach_grad()
    with autograd.record():
        y = nd.broadcast_hypot(a, b)
    y.backward(nd.array([1000], ctx, "float16"))
    assert a.grad.asscalar() == 1000 * 300 / 500


@pytest.mark.filterwarnings("ignore:this CPU has no")
@each_half
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_in_mixed_precision_every_window_passes_its_gradient_to_the_bias(activation, dtype, ctx):
    net = nn.HybridSequential()
    net.add(nn.Conv2D(4, 3, in_channels=1), nn.MaxPool2D(), nn.Activation(activation))
    net.initialize(mx.init.Constant(0.01), ctx)
    net[0].bias.set_data(nd.array([0.31, 0.52, 0.73, 0.94]))
    net.hybridize()
    amp.init(dtype)
    try:
        with autograd.record():
            y = net(nd.array(normal(2, 1, 10, 10), ctx))
        y.backward()
    finally:
        _core.set_mixed_precision(False, set(), set(), set())
    slopes = 1 - y.asnumpy() ** 2 if activation == "tanh" else np.ones(y.shape)
    assert_allclose(net[0].bias.grad().asnumpy(), slopes.sum((0, 2, 3)), rtol=2**-8)


FUNCTIONS = ["exp", "log", "log1p", "tanh", "erf", "sigmoid", "sqrt", "expm1", "sin", "softsign"]


@pytest.mark.parametrize("isa", ["SSE41", "AVX2", "ALL"])
def test_an_element_has_the_same_bits_in_a_vector_and_in_its_tail(isa, fresh_process):
    source = """
        import sys
        import numpy as np, mxnet as mx
        x = mx.nd.array(np.random.default_rng(0).uniform(0.01, 5, 512))
        for name in sys.argv[1:]:
            function = getattr(mx.nd, name)
            alone = np.concatenate([function(x[i : i + 1]).asnumpy() for i in range(x.size)])
            np.testing.assert_array_equal(function(x).asnumpy(), alone, name)
    """
    fresh_process(source, *FUNCTIONS, ONEDNN_MAX_CPU_ISA=isa)


def test_a_widened_product_keeps_the_range_of_float32(ctx):
    class Scaled(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.convolution = nn.Conv2D(8, 1, in_channels=8, use_bias=False)
            self.convolution.cast("float16")
            self.gain = self.params.get_constant("gain", np.full((1, 8, 1, 1), 1e6, "float32"))

        def hybrid_forward(self, F, x, gain):
            return F.broadcast_mul(self.convolution(x).astype("float32"), gain)

    net = Scaled()
    net.initialize("ones", ctx)
    net.hybridize()
    assert_array_equal(net(nd.ones((2, 8, 4, 4), ctx, "float16")).asnumpy(), 8e6)


def test_a_small_factor_does_not_take_float16_weights_out_of_range(ctx):
    convolution = nn.Conv2D(8, 1, in_channels=8, use_bias=False)
    net = nn.HybridSequential()
    net.add(convolution, nn.HybridLambda(lambda F, x: x * 2**-14))
    net.cast("float16")
    net.initialize(mx.init.Constant(2**-12), ctx)
    net.hybridize()
    assert_array_equal(net(nd.full((2, 8, 4, 4), 2**15, ctx, "float16")).asnumpy(), 2**-8)
