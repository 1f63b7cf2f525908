"""What a case cannot state: randomness, late errors, empty arrays and inferred inputs."""

import numpy as np
import pytest
from scipy import stats

import mxnet as mx


@pytest.mark.parametrize("column", [3, -4])
def test_a_bad_coordinate_does_not_reach_a_neighbouring_row(column, ctx):
    data = mx.nd.ones((3, 3), ctx)
    indices = mx.nd.array([[1], [column]], ctx)
    with pytest.raises(IndexError, match="out of range"):
        mx.nd.gather_nd(data, indices).asnumpy()
    with pytest.raises(IndexError, match="out of range"):
        mx.nd.scatter_nd(mx.nd.ones(1, ctx), indices, shape=(3, 3)).asnumpy()


def test_take_can_refuse_a_bad_index(ctx):
    with pytest.raises(IndexError, match="index 5 is out of range for an axis of size 3"):
        mx.nd.take(mx.nd.ones(3, ctx), mx.nd.array([5], ctx), mode="raise").asnumpy()


def test_empty_arrays_keep_their_other_sizes(ctx):
    empty = mx.nd.empty((0, 3), ctx)
    assert mx.nd.softmax(empty).shape == (0, 3)
    with mx.np_shape():
        assert mx.nd.tile(empty, (2, 2)).shape == (0, 6)
    assert mx.nd.concat(empty, mx.nd.ones((2, 3), ctx), dim=0).asnumpy().tolist() == [[1] * 3] * 2
    assert mx.nd.sum(empty, axis=0).asnumpy().tolist() == [0, 0, 0]


def test_batch_norm_of_half_data_takes_float32_parameters(ctx):
    x = mx.nd.array([[300], [-300]], ctx, "float16")  # its square overflows float16
    gamma, beta, mean, variance = (mx.nd.array([v], ctx) for v in (2, 1, 0, 0))
    x.attach_grad()
    gamma.attach_grad()
    with mx.autograd.record():
        y = mx.nd.BatchNorm(x, gamma, beta, mean, variance, fix_gamma=False)
    y.backward(mx.nd.array([[1], [0]], ctx, "float16"))
    assert y.asnumpy().tolist() == [[3], [-1]]
    np.testing.assert_allclose(gamma.grad.asnumpy(), [1], rtol=1e-6)
    np.testing.assert_allclose(variance.asnumpy(), [9000], rtol=1e-6)


@pytest.mark.parametrize("offset", [0, 30])
def test_the_variance_of_half_data_survives_a_large_mean(ctx, offset):
    x = (np.random.default_rng(0).normal(size=(3, 4096)) + offset).astype("float16")
    x[2] = offset + 0.1
    ones = mx.nd.ones(4096, ctx)
    y = mx.nd.LayerNorm(mx.nd.array(x, ctx, "float16"), ones, ones * 0).asnumpy()
    x = x.astype(float)
    expected = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
    np.testing.assert_allclose(y, expected, atol=4e-3)


@pytest.mark.parametrize("axis", [-1, 1])
def test_cross_entropy_in_one_graph_has_the_results_of_its_parts(ctx, axis):
    def results(hybridized):
        loss = mx.gluon.loss.SoftmaxCrossEntropyLoss(axis)
        loss.hybridize(hybridized)
        x = mx.nd.array(np.random.default_rng(0).normal(size=(2, 3, 3)) * 5 + 100, ctx, "float64")
        x.attach_grad()
        with mx.autograd.record():
            y = loss(x, mx.nd.array([[0, 2, 7], [1, -1, 1]], ctx))
            (slope,) = mx.autograd.grad(y, [x], create_graph=True)
            size = slope * slope
        size.backward()
        return y.asnumpy(), slope.asnumpy(), x.grad.asnumpy()

    for actual, expected in zip(results(True), results(False), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-12)


def test_dropout_shares_its_mask_along_axes_and_with_the_gradient(ctx):
    mx.random.seed(0)
    x = mx.nd.ones((3, 200), ctx)
    x.attach_grad()
    with mx.autograd.record():
        y = mx.nd.Dropout(x, p=0.5, axes=(0,))
    y.backward()
    assert set(y.asnumpy().flat) == {0, 2}
    np.testing.assert_array_equal(x.grad.asnumpy(), np.tile(y.asnumpy()[0], (3, 1)))


def test_rrelu_draws_its_slopes_in_training(ctx):
    mx.random.seed(0)
    with mx.autograd.train_mode():
        y, _ = mx.nd.LeakyReLU(-mx.nd.ones(5000, ctx), act_type="rrelu")
    assert stats.kstest(-y.asnumpy(), stats.uniform(0.125, 0.334 - 0.125).cdf).pvalue > 1e-3


def test_multinomial_log_probabilities_have_a_gradient(ctx):
    chances = np.array([0.125, 0.375, 0.5])
    data = mx.nd.array(chances, ctx)
    data.attach_grad()
    with mx.autograd.record():
        draws, log_chances = mx.nd.random.multinomial(data, 50, get_prob=True)
    log_chances.backward()
    draws = draws.asnumpy()
    np.testing.assert_allclose(log_chances.asnumpy(), np.log(chances[draws]), rtol=1e-6)
    counts = np.bincount(draws, minlength=3)
    np.testing.assert_allclose(data.grad.asnumpy(), counts / chances, rtol=1e-5)


def test_shuffle_keeps_rows_whole(ctx):
    rows = np.arange(60).reshape(20, 3)
    shuffled = mx.nd.random.shuffle(mx.nd.array(rows, ctx)).asnumpy()
    assert sorted(shuffled.tolist()) == rows.tolist()


def test_randint_is_exact_beyond_float64(ctx):
    mx.random.seed(0)
    low = 2**60 + 1
    draws = mx.nd.random.randint(low, low + 2, 100, "int64", ctx)
    assert set(draws.asnumpy().tolist()) == {low, low + 1}


def test_sampling_functions_choose_by_the_kind_of_parameter(ctx):
    random = mx.nd.random
    five = mx.nd.full(2, 5, ctx)
    assert random.uniform(5, 5, ctx=ctx).asnumpy().tolist() == [5]
    assert random.uniform(five, five, 3).asnumpy().tolist() == [[5] * 3] * 2
    assert random.randn(1, 2, loc=5, scale=0, ctx=ctx).asnumpy().tolist() == [[5, 5]]
    with pytest.raises(AssertionError, match="all numbers or all arrays"):
        random.normal(five, 1)


def test_exponential_takes_the_mean_and_fills_out(ctx):
    mx.random.seed(0)
    out = mx.nd.zeros(5000, ctx, "float64")
    mx.nd.random.exponential(4, out=out)
    assert stats.kstest(out.asnumpy(), stats.expon(scale=4).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("operator", "attributes", "expected"),
    [
        ("BatchNorm", {"axis": -1}, [(2,)] * 4),
        ("LayerNorm", {"axis": 2}, [(5,)] * 2),
        ("InstanceNorm", {}, [(6,)] * 2),
        ("GroupNorm", {"num_groups": 3}, [(3,)] * 2),
        ("LeakyReLU", {"act_type": "prelu"}, [(6,)]),
        ("Embedding", {"input_dim": 9, "output_dim": 7}, [(9, 7)]),
        ("SoftmaxOutput", {"multi_output": True}, [(3, 10)]),
        ("SoftmaxOutput", {"preserve_shape": True}, [(3, 6, 5)]),
        ("LinearRegressionOutput", {}, [(3, 6, 5, 2)]),
        ("SequenceMask", {"use_sequence_length": True}, [(6,)]),
    ],
)
def test_parameters_and_labels_take_their_shapes_from_the_data(operator, attributes, expected):
    symbol = getattr(mx.sym, operator)(mx.sym.var("data"), **attributes)
    arguments, _, states = symbol.infer_shape(data=(3, 6, 5, 2))
    assert arguments[1:] + states == expected


def test_the_batch_size_flows_back_to_a_begin_state():
    state = mx.sym.zeros((0, 4))
    gates = mx.sym.split(mx.sym.concat(state, state), 2, axis=1)
    total = mx.sym.expand_dims(gates[0], 0).swapaxes(0, 1) + mx.sym.var("data")
    assert mx.sym.Group([state, total]).infer_shape(data=(7, 1, 4))[1] == [(7, 4), (7, 1, 4)]
