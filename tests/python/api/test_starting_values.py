"""Inputs that an operator initializes by itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import nd, sym


def started(graph, shape):
    module = mx.mod.Module(graph, label_names=None)
    module.bind([("data", shape)], for_training=False)
    module.init_params()
    return module


@pytest.mark.parametrize("own_weight", [False, True])
def test_bilinear_upsampling_starts_as_interpolation(own_weight):
    inputs = {"data": sym.var("data")} | ({"weight": sym.var("kernel")} if own_weight else {})
    graph = sym.UpSampling(**inputs, scale=2, sample_type="bilinear", num_filter=1)
    result = started(graph, (1, 1, 3, 3)).predict(nd.ones((1, 1, 3, 3)))
    assert_allclose(result.asnumpy()[0, 0, 1:5, 1:5], np.ones((4, 4)))


def test_variables_of_any_name_start_as_their_operator_says():
    x = sym.BatchNorm(sym.var("data"), moving_mean=sym.var("m"), moving_var=sym.var("v"))
    x = sym.LeakyReLU(x, sym.var("slope"), act_type="prelu")
    x = sym.LeakyReLU(x, sym.var("chosen", init=mx.init.Constant(3)), act_type="prelu")
    arguments, states = started(x, (1, 1)).get_params()
    values = {name: array.asscalar() for name, array in (arguments | states).items()}
    assert [values[name] for name in ("m", "v", "slope", "chosen")] == [0, 1, 0.25, 3]


def test_training_puts_a_fixed_gamma_back_to_one():
    executor = sym.BatchNorm(sym.var("data"), name="bn").simple_bind(mx.cpu(), data=(3, 2))
    gamma = executor.arg_dict["bn_gamma"]
    gamma[:] = 5
    executor.forward(is_train=False)
    assert_array_equal(gamma.asnumpy(), [5, 5])
    executor.forward(is_train=True)
    assert_array_equal(gamma.asnumpy(), [1, 1])
