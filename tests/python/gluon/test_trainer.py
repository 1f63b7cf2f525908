import numpy as np
import pytest

import mxnet as mx
from mxnet import gluon

DEVICES = [mx.cpu(0), mx.cpu(1)]


def make(**options):
    weight = gluon.Parameter("weight", shape=1, init="zeros")
    weight.initialize(ctx=DEVICES)
    settings = {"learning_rate": 1, "momentum": 0.5}
    return weight, gluon.Trainer([weight], "sgd", settings, **options)


def backward(weight, *slopes):
    with mx.autograd.record():
        losses = [copy * slope for copy, slope in zip(weight.list_data(), slopes, strict=False)]
    mx.autograd.backward(losses)


def values(weight):
    return [copy.asscalar() for copy in weight.list_data()]


@pytest.mark.parametrize(
    "options", [{}, {"kvstore": "local"}, {"update_on_kvstore": False}, {"kvstore": "teststore"}]
)
def test_devices_step_together_and_keep_momentum_when_the_weight_is_set(options):
    weight, trainer = make(**options)
    backward(weight, 1, 3)
    trainer.step(1)
    assert values(weight) == [-4, -4]
    weight.set_data(mx.nd.array([10]))
    backward(weight, 1, 1)
    trainer.step(2)
    assert values(weight) == [7, 7]


def test_without_a_store_the_devices_go_their_own_ways():
    weight, trainer = make(kvstore=None)
    for _ in range(2):
        backward(weight, 1, 2)
        trainer.step(1)
    assert values(weight) == [-2.5, -5]


def test_a_step_can_be_taken_in_halves_unless_the_store_was_told_to_update():
    weight, trainer = make()
    backward(weight, 1, 3)
    trainer.allreduce_grads()
    assert [grad.asscalar() for grad in weight.list_grad()] == [4, 4]
    trainer.update(4)
    assert values(weight) == [-1, -1]
    with pytest.raises(AssertionError, match="update_on_kvstore=False"):
        make(update_on_kvstore=True)[1].allreduce_grads()


def test_a_device_without_a_share_of_the_batch_adds_no_old_gradient():
    weight, trainer = make()
    backward(weight, 1, 3)
    trainer.step(1)
    backward(weight, 1)
    with pytest.raises(UserWarning, match=r"cpu\(1\)"):
        trainer.step(1)
    trainer.step(1, ignore_stale_grad=True)
    assert values(weight) == [-7, -7]


def test_a_store_that_spans_workers_is_used_even_with_one_device():
    class TwoEqualWorkers(mx.kv.TestStore):
        def pushpull(self, key, value, out=None, priority=0):
            super().pushpull(key, value * 2, out)

    weight = gluon.Parameter("weight", shape=1, init="zeros")
    weight.initialize()
    trainer = gluon.Trainer([weight], "sgd", {"learning_rate": 1}, TwoEqualWorkers())
    backward(weight, 3)
    trainer.step(1)
    assert values(weight) == [-6]


def test_a_sparse_table_keeps_the_rows_that_no_batch_fetched(tmp_path):
    net = gluon.nn.Sequential()
    net.add(gluon.contrib.nn.SparseEmbedding(4, 1), gluon.nn.Dense(1, use_bias=False))
    net.initialize(mx.init.One(), DEVICES)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.25})
    with mx.autograd.record():
        losses = [net(mx.nd.array([row], ctx)) for row, ctx in zip([0, 2], DEVICES, strict=True)]
    mx.autograd.backward(losses)
    trainer.step(1)
    net[1].weight.set_data(mx.nd.ones((1, 1)))  # has the store filled afresh
    net.save_parameters(tmp_path / "net")
    table = mx.nd.load(tmp_path / "net")["0.weight"].asnumpy()
    np.testing.assert_array_equal(table.ravel(), [0.75, 1, 0.75, 1])


def test_gradients_of_several_dtypes_are_clipped_by_their_joint_norm():
    arrays = [mx.nd.array([300], dtype="float16"), mx.nd.array([[0], [400]]).tostype("row_sparse")]
    assert gluon.utils.clip_global_norm(arrays, 5) == 500
    np.testing.assert_allclose([a.asnumpy().sum() for a in arrays], [3, 4], rtol=1e-3)
