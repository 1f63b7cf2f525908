import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import autograd, nd


def variable(values, grad_req="write", dtype="float32"):
    array = nd.array(values, dtype=dtype)
    array.attach_grad(grad_req)
    return array


@pytest.mark.parametrize(
    ("grad_req", "expected"), [("write", [5, 7]), ("add", [10, 14]), ("null", [0, 0])]
)
def test_grad_req_decides_what_two_passes_leave(grad_req, expected):
    x, other = variable([1, 2], grad_req), variable([3, 3])
    for _ in range(2):
        with autograd.record():
            y = x * x + other * x
        y.backward()
    assert_array_equal(x.grad.asnumpy(), expected)


def test_head_gradients_weigh_several_heads():
    x = variable([1, 2])
    with autograd.record():
        a = x * 2
        b = a * x
    autograd.backward([a, b], [nd.array([10, 100]), None])
    assert_array_equal(x.grad.asnumpy(), [20 + 4, 200 + 8])


def test_a_gradient_buffer_can_be_the_head_gradient():
    x, z = variable([1, 1]), variable([1, 1])
    x.grad[:] = 5
    with autograd.record():
        y = z * 2 + x * 3
    y.backward(x.grad)
    assert (x.grad.asnumpy().tolist(), z.grad.asnumpy().tolist()) == ([15, 15], [10, 10])


def test_an_unused_output_contributes_nothing():
    x = variable([[1, 2], [3, 4]])
    with autograd.record():
        first, _ = nd.split(x, 2, axis=0)
    first.backward()
    assert_array_equal(x.grad.asnumpy(), [[1, 1], [0, 0]])


def test_detach_and_pause_cut_the_graph():
    x = variable([3])
    with autograd.record():
        with autograd.pause():
            paused = x * 2
        y = x * x.detach() + paused * x
    y.backward()
    assert x.grad.asscalar() == 3 + 6


def test_the_graph_is_freed_unless_it_is_retained():
    x = variable([3])
    with autograd.record():
        y = x * x
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(mx.MXNetError, match="retain_graph=True"):
        y.backward()


def test_grad_leaves_the_buffers_alone():
    x = variable([3])
    with autograd.record():
        y = x * x
    assert autograd.grad(y, [x])[0].asscalar() == 6
    assert x.grad.asscalar() == 0


def test_writing_into_the_graph_is_refused_only_while_recording():
    x = variable([1, 2])
    with autograd.record():
        y = x * 2
        with pytest.raises(mx.MXNetError, match="cannot be written in place"):
            y += 1
    x += 1
    assert_array_equal(x.asnumpy(), [2, 3])


def test_a_plain_array_can_be_updated_with_a_recorded_one():
    w, total, rows = variable([2, 3]), nd.array([5, 7]), nd.zeros((2, 2))
    with autograd.record():
        total *= w
        rows[1] = total
    rows.backward()
    assert_array_equal(rows.asnumpy(), [[0, 0], [10, 21]])
    assert_array_equal(w.grad.asnumpy(), [5, 7])


def test_scopes_nest_and_restore():
    with autograd.record():
        with autograd.predict_mode():
            assert (autograd.is_recording(), autograd.is_training()) == (True, False)
        assert autograd.is_training()
    assert (autograd.is_recording(), autograd.is_training()) == (False, False)


def test_derivatives_of_any_order():
    points = np.array([0.3, -1.2])
    x = variable(points, dtype="float64")
    with autograd.record():
        y = nd.exp(x * 2) * x
        for order in range(1, 6):
            (y,) = autograd.grad(y, [x], create_graph=True)
            assert_allclose(
                y.asnumpy(), np.exp(2 * points) * 2.0 ** (order - 1) * (2 * points + order)
            )


def test_a_constant_gradient_has_a_gradient_of_zero():
    x = variable([1, 2])
    x.grad[:] = 9
    with autograd.record():
        (slope,) = autograd.grad(x * 3, [x], create_graph=True)
    slope.backward()
    assert (slope.asnumpy().tolist(), x.grad.asnumpy().tolist()) == ([3, 3], [0, 0])


def test_a_recorded_gradient_drops_the_units_that_the_forward_pass_dropped():
    x = variable(np.ones(200))
    with autograd.record():
        y = nd.Dropout(x, p=0.5)
        (gradient,) = autograd.grad(y, [x], create_graph=True)
    assert set(y.asnumpy()) == {0, 2}
    assert_array_equal(gradient.asnumpy(), y.asnumpy())


class Features(mx.gluon.HybridBlock):
    def hybrid_forward(self, F, x, w):
        y = F.Convolution(
            x, w, kernel=(3, 3), num_filter=3, stride=(2, 1), pad=(1, 0), no_bias=True
        )
        return F.Pooling(F.tanh(y), kernel=(2, 2), pool_type="max")


def numpy_features(x, w):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (0, 0)])
    patches = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2]
    y = np.tanh(np.einsum("nchwij,fcij->nfhw", patches, w))
    return np.lib.stride_tricks.sliding_window_view(y, (2, 2), (2, 3)).max((-1, -2))


@pytest.mark.parametrize("hybridized", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_second_order_gradient_through_a_convolution_matches_finite_differences(dtype, hybridized):
    random = np.random.default_rng(0)
    x0, direction = random.normal(size=(2, 2, 2, 5, 5))
    w0 = random.normal(size=(3, 2, 3, 3)) * 0.3
    net = Features()
    net.hybridize(hybridized)
    x, w = variable(x0, dtype=dtype), variable(w0, dtype=dtype)
    with autograd.record():
        (dx,) = autograd.grad(net(x, w), [x], create_graph=True)
        slope = (dx * nd.array(direction, dtype=dtype)).sum()
    slope.backward()

    def mixed_derivative(along_x, along_w, h=1e-4):
        corners = (
            s
            * t
            * numpy_features(x0 + h * (s * direction + t * along_x), w0 + h * t * along_w).sum()
            for s in (1, -1)
            for t in (1, -1)
        )
        return sum(corners) / (4 * h * h)

    for_x = [mixed_derivative(unit.reshape(x0.shape), 0) for unit in np.eye(x0.size)]
    for_w = [mixed_derivative(0, unit.reshape(w0.shape)) for unit in np.eye(w0.size)]
    assert_allclose(x.grad.asnumpy().ravel(), for_x, rtol=1e-4, atol=1e-5)
    assert_allclose(w.grad.asnumpy().ravel(), for_w, rtol=1e-4, atol=1e-5)


def test_a_large_gradient_buffer_starts_at_zero_in_reused_memory():
    x = nd.ones(100_000)
    (x + 1).wait_to_read()
    x.attach_grad()
    assert not x.grad.asnumpy().any()
