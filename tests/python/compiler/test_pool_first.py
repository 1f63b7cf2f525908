"""The compiler pools before a rising activation. Eager operators, one at a time, are the oracle."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mxnet import autograd, gluon, nd

WINDOWS = {
    "apart": {"kernel": (2, 2), "stride": (2, 2)},
    "overlapping": {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1)},
    "whole": {"global_pool": True},
    "in the padding": {"kernel": (1, 1), "pad": (1, 1)},
    "past the end": {"kernel": (1, 1), "stride": (4, 4), "pooling_convention": "full"},
    "average": {"kernel": (2, 2), "pool_type": "avg"},
}


def compare(layers, dtype="float32"):
    values = np.random.default_rng(0).normal(size=(2, 3, 7, 6))
    results = []
    for hybridized in (False, True):
        net = gluon.nn.HybridLambda(layers)
        net.hybridize(hybridized)
        x = nd.array(values, dtype=dtype)
        x.attach_grad()
        with autograd.record():
            y = net(x)
        y.backward(nd.arange(y.size, dtype=dtype).reshape(y.shape))
        results.append((y.asnumpy(), x.grad.asnumpy()))
    for expected, actual in zip(*results, strict=True):
        assert_allclose(actual, expected, rtol=1e-5)


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("activation", ["tanh", "sigmoid", "softrelu", "relu"])
def test_values_and_gradients(activation, window):
    compare(lambda F, x: F.Pooling(F.Activation(x, activation), **WINDOWS[window]))


def test_ties_that_a_half_type_makes_fall_as_they_do_eagerly():
    compare(lambda F, x: F.Pooling(F.sigmoid(x / 64), **WINDOWS["apart"]), "float16")


def test_a_function_that_also_falls():
    compare(lambda F, x: F.Pooling(F.cos(x), **WINDOWS["apart"]))


def test_an_activation_that_is_read_twice():
    def layers(F, x):
        shown = F.sigmoid(x)
        return F.broadcast_add(shown, F.Pooling(shown, global_pool=True))

    compare(layers)
