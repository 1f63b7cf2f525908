import numpy as np
import pytest

import mxnet as mx


@pytest.mark.parametrize("name", ["sgd", "adam"])
def test_a_float32_copy_keeps_steps_that_float16_would_round_away(name):
    optimizer = mx.optimizer.create(name, learning_rate=1e-4, multi_precision=True)
    update, weight = mx.optimizer.get_updater(optimizer), mx.nd.ones(1, dtype="float16")
    for _ in range(20):
        update(0, mx.nd.ones(1, dtype="float16"), weight)
    assert weight.asscalar() == np.float16(1 - 20e-4)


def test_named_biases_do_not_decay():
    optimizer = mx.optimizer.SGD(
        learning_rate=1, wd=0.25, param_idx2name={0: "a_weight", 1: "a_bias"}
    )
    weights = [mx.nd.ones(1), mx.nd.ones(1)]
    mx.optimizer.get_updater(optimizer)([0, 1], [mx.nd.zeros(1)] * 2, weights)
    assert [w.asscalar() for w in weights] == [0.75, 1]
