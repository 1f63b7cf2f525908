"""Kinds of fault that MXNet's users reported, and that no other test here covers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mxnet import autograd, gluon, nd


def test_positions_past_two_to_the_31(fresh_process):
    source = """
        from mxnet import nd
        x = nd.zeros((2**15 + 1, 2**16), dtype="int8")
        x[-1, 5:8] = 3
        x += 1
        flat = x.reshape(-1)
        far = nd.array([2**31 + 5, 5], dtype="int64")
        print(*nd.take(flat, far).asnumpy(), *x[:, 6][-2:].asnumpy(), x.max().asscalar())
    """
    assert fresh_process(source).split() == ["4", "1", "1", "4", "4"]


@pytest.mark.parametrize("hybridized", [False, True])
@pytest.mark.parametrize(
    "layer",
    [
        lambda: gluon.nn.Dense(8, "relu"),
        lambda: gluon.nn.Conv2D(32, 3, activation="relu"),
        lambda: gluon.nn.Conv2D(32, 3, 2, activation="relu"),
        lambda: gluon.nn.Conv2D(32, 3, groups=32, activation="relu"),
        gluon.nn.MaxPool2D,
        gluon.nn.GlobalMaxPool2D,
        gluon.nn.LayerNorm,
        gluon.nn.GELU,
        lambda: gluon.nn.HybridLambda(lambda F, x: F.softmax(x).clip(0, 0.5)),
    ],
)
def test_nan_reaches_the_output_of_its_own_sample_only(layer, hybridized):
    net, x = layer(), nd.ones((8, 32, 10, 10))
    x[3, 5, 4, 4] = np.nan
    net.initialize()
    net.hybridize(hybridized)
    assert np.isnan(net(x).asnumpy()).reshape(8, -1).any(1).tolist() == [i == 3 for i in range(8)]


def test_float16_is_totalled_without_overflow():
    x = nd.full(3000, 200, dtype="float16")
    assert_allclose([x.mean().asscalar(), x.norm().asscalar()], [200, 200 * 3000**0.5], rtol=1e-3)


@pytest.mark.parametrize("hybridized", [False, True])
def test_a_weight_used_many_times_adds_up_its_gradients(hybridized):
    layer, net = gluon.nn.Dense(1, use_bias=False, in_units=1), gluon.nn.HybridSequential()
    net.add(*[layer] * 11)
    net.initialize("ones")
    net.hybridize(hybridized)
    layer.weight.grad_req = "add"
    for _ in range(3):
        with autograd.record():
            y = net(nd.ones((2, 1)))
        y.backward()
    assert layer.weight.grad().asscalar() == 3 * 2 * 11
