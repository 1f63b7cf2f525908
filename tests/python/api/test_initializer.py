import numpy as np
import pytest

import mxnet as mx


@pytest.mark.parametrize(
    ("init", "variance"),
    [
        (mx.init.Uniform(3), 3),
        (mx.init.Normal(2), 4),
        (mx.init.Xavier(), 1 / 250),
        (mx.init.MSRAPrelu("in", 0), 2 / 400),
        (mx.init.Orthogonal(2), 4 / 400),
    ],
)
def test_variance_survives_dumps(init, variance):
    mx.random.seed(0)
    weight = mx.nd.zeros((100, 400))
    mx.init.create(init.dumps())("a_weight", weight)
    np.testing.assert_allclose(weight.asnumpy().var(), variance, rtol=0.03)


def test_mixed_and_load_choose_by_name():
    net = mx.gluon.nn.Dense(1, in_units=1, bias_initializer=None, prefix="a_")
    rest = mx.init.Mixed([".*"], [mx.init.Constant(2)])
    net.initialize(mx.init.Load({"arg:a_bias": mx.nd.array([5])}, rest))
    assert net(mx.nd.array([[10]])).asscalar() == 25


def test_a_spatial_transformer_named_in_the_old_way_starts_as_the_identity():
    weight, bias = mx.nd.ones((6, 2)), mx.nd.ones(6)
    mx.init.Normal()("stn_loc_weight", weight)
    mx.init.Normal()("stn_loc_bias", bias)
    assert (weight.abs().sum().asscalar(), bias.asnumpy().tolist()) == (0, [1, 0, 0, 0, 1, 0])
