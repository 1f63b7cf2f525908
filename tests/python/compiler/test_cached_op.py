from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mxnet as mx

sym, nd = mx.sym, mx.nd


def test_one_output_is_an_array_and_several_are_a_list():
    a, b = sym.var("a"), sym.var("b")
    x, y = nd.array([5, 7]), nd.array([1, 2])
    assert_allclose(nd.CachedOp(b - a)(x, y).asnumpy(), [4, 5])  # b is used first
    difference = a - b
    results = nd.CachedOp(sym.Group([difference, a, difference]))(x, y)
    assert [result.asnumpy().tolist() for result in results] == [[4, 5], [5, 7], [4, 5]]
    results[1][:] = 0
    assert_allclose(x.asnumpy(), [5, 7])


def test_out_may_be_an_input():
    x = nd.array([[1, 2], [3, 4]])
    assert nd.CachedOp(sym.transpose(sym.var("x")) * 2)(x, out=x) is x
    assert_allclose(x.asnumpy(), [[2, 6], [4, 8]])


def test_gradient_passes_through_the_call():
    op = nd.CachedOp(sym.var("a") * sym.exp(sym.var("b")), [("static_alloc", True)])
    a, b = nd.array([1, 2]), nd.array([0, 1])
    b.attach_grad()
    with mx.autograd.record():
        y = op(a, b) * 3
    y.backward()
    assert_allclose(b.grad.asnumpy(), [3, 6 * np.e], rtol=1e-6)


def test_second_user_of_a_state_sees_the_update_of_the_first():
    shared = {name: sym.var(name) for name in ("gamma", "beta", "moving_mean", "moving_var")}
    both = sym.Group([sym.BatchNorm(sym.var(name), momentum=0.5, **shared) for name in "xy"])
    mean = nd.zeros(1)
    inputs = nd.full((2, 1), 8), nd.ones(1), nd.zeros(1), mean, nd.ones(1), nd.full((2, 1), 2)
    op = nd.CachedOp(both)
    op(*inputs)
    assert mean.asscalar() == 0
    with mx.autograd.train_mode():
        op(*inputs)
    assert mean.asscalar() == ((0 + 8) / 2 + 2) / 2


@pytest.mark.parametrize("flags", [(), [("data_indices", [0]), ("param_indices", [1])]])
def test_write_to_a_parameter_is_seen_by_the_next_call(flags):
    conv = sym.Convolution(sym.var("x"), kernel=(1, 1), num_filter=1, no_bias=True)
    op = nd.CachedOp(conv, flags)
    x, weight = nd.ones((1, 2, 1, 1)), nd.ones((1, 2, 1, 1))
    assert [op(x, weight).asscalar() for _ in range(3)] == [2, 2, 2]
    weight[0, 1] = 5
    assert op(x, weight).asscalar() == 6
    assert op(x, weight * 2).asscalar() == 12


def test_plans_are_reused_and_bounded():
    op = nd.CachedOp(sym.sum(sym.var("x")))
    op(nd.ones(3)), op(nd.zeros(3))
    assert op.handle.plan_count() == 1
    assert [op(nd.ones(size)).asscalar() for size in range(1, 2101)] == list(range(1, 2101))
    assert 100 < op.handle.plan_count() <= 2048


def test_zeros_with_an_unknown_batch_take_it_from_each_call():
    op = nd.CachedOp(sym.ones((0, 2)) + sym.var("x"))
    for batch in (1, 3):
        assert op(nd.ones((batch, 2))).asnumpy().tolist() == [[2, 2]] * batch
    with pytest.raises(mx.MXNetError, match="'state': nothing decides"):
        nd.CachedOp(sym.zeros((0, 2), name="state"))()


def test_sampler_without_a_shape_takes_that_of_its_user():
    noisy = nd.CachedOp(sym.random.uniform() + sym.var("x"))(nd.zeros(3))
    assert len(set(noisy.asnumpy())) == 3


def test_two_dropouts_draw_different_masks_on_every_call():
    x = sym.var("x")
    op = nd.CachedOp(sym.Group([sym.Dropout(x), sym.Dropout(x)]))
    with mx.autograd.train_mode():
        masks = [mask.asnumpy().tobytes() for _ in range(2) for mask in op(nd.ones(200))]
    assert len(set(masks)) == 4


def test_threads_share_one_op():
    op = nd.CachedOp(sym.sum(sym.var("x") * 2))
    sizes = [1 + i % 7 for i in range(200)]
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda size: op(nd.ones(size)).asscalar(), sizes))
    assert sums == [2 * size for size in sizes]


def test_mistakes_are_explained_and_leave_the_op_usable():
    dense = sym.FullyConnected(sym.var("x"), num_hidden=1, no_bias=True, name="fc")
    op = nd.CachedOp(dense)
    with pytest.raises(mx.MXNetError, match="expected 2 arrays"):
        op(nd.ones((1, 3)))
    with pytest.raises(mx.MXNetError, match=r"FullyConnected 'fc': weight has shape \(1, 2\)"):
        op(nd.ones((1, 3)), nd.ones((1, 2)))
    with pytest.raises(TypeError, match="NDArray"):
        op(np.ones((1, 3)), nd.ones((1, 3)))
    with pytest.raises(mx.MXNetError, match="Did you mean 'static_alloc'"):
        nd.CachedOp(dense, [("static_aloc", True)])
    with pytest.raises(mx.MXNetError, match="param_indices holds 2"):
        nd.CachedOp(dense, [("param_indices", [2])])
    assert op(nd.ones((1, 3)), nd.ones((1, 3))).asscalar() == 3
