"""What cases cannot state of the samplers, linear algebra, host functions and helpers."""

import numpy as np
import pytest
from scipy import special, stats

import mxnet as mx
from mxnet import _core
from mxnet.base import MXNetError

POSTPONED = [
    operator.name
    for operator in _core.all_operators()
    if any(
        word in operator.name
        for word in (
            "quantize_asym",
            "quantized_rnn",
            "intgemm",
            "dgl",
            "edge_id",
            "tvm",
            "TensorRT",
        )
    )
]


@pytest.mark.parametrize("name", POSTPONED)
def test_a_postponed_operator_says_so(name):
    for module, data in ((mx.nd, mx.nd.ones(1)), (mx.sym, mx.sym.var("data"))):
        with pytest.raises(MXNetError, match=f"{name}.*left for a later version"):
            getattr(module._internal, name)(data=data, out_type="int8")


@pytest.mark.parametrize(
    ("sampler", "parameters", "message"),
    [
        ("normal", (0, -1), "scale must not be negative, but is -1"),
        ("gamma", (0, 1), "alpha must be positive, not 0"),
        ("negative_binomial", (1, 2), "p must be above 0 and at most 1, not 2"),
    ],
)
def test_a_bad_parameter_is_raised_where_the_result_is_read(sampler, parameters, message, ctx):
    draw = getattr(mx.nd.random, sampler)
    later = draw(*parameters, shape=3, ctx=ctx) + 1
    with pytest.raises(MXNetError, match=f"_random_{sampler}: {message}"):
        later.asnumpy()
    assert np.isfinite(draw(shape=3, ctx=ctx).asnumpy()).all()


def test_a_host_function_sees_views_and_new_contents_at_each_call(ctx):
    a = mx.sym.var("a")
    chain = mx.sym.linalg.inverse(a.transpose().slice_axis(0, 1, 3) * 2) + 1
    for _ in range(9):  # enough kernels for a GPU to want a graph of them
        chain = mx.sym.dot(chain, mx.sym.eye(2))
    executor = chain.simple_bind(ctx, a=(2, 3), grad_req="null")
    for values in np.random.default_rng(0).uniform(1, 2, (4, 2, 3)) + np.eye(2, 3, 1):
        (result,) = executor.forward(a=values)
        np.testing.assert_allclose(result.asnumpy(), np.linalg.inv(values.T[1:] * 2) + 1, 1e-4)


@pytest.mark.parametrize(
    ("compute", "message"),
    [
        (lambda ones: mx.nd.linalg.potrf(-ones(2, 2)), "not positive definite"),
        (lambda ones: mx.nd.linalg.inverse(ones(2, 2)), "singular"),
        (
            lambda ones: mx.nd.contrib.ROIAlign(ones(1, 1, 2, 2), ones(3, 5), (1, 1), 1),
            "ROIAlign: rois names image 1, but data has 1",
        ),
        (
            lambda ones: mx.nd.ctc_loss(ones(2, 2, 3), ones(2, 1), ones(2) * 3, None, True),
            "data_lengths holds 3, but data has 2 steps",
        ),
    ],
)
def test_what_a_host_function_throws_is_raised_where_the_result_is_read(compute, message, ctx):
    result = compute(lambda *shape: mx.nd.ones(shape, ctx))
    with pytest.raises(MXNetError, match=message):
        result.asnumpy()


def test_host_functions_take_empty_arrays(ctx):
    with mx.np_shape():
        assert mx.nd.contrib.box_nms(mx.nd.zeros((2, 0, 6), ctx)).asnumpy().shape == (2, 0, 6)
        assert mx.nd.random.poisson(shape=(0, 2), ctx=ctx).asnumpy().shape == (0, 2)
        assert mx.nd.linalg.det(mx.nd.zeros((2, 0, 0), ctx)).asnumpy().tolist() == [1, 1]


def test_the_gradient_of_syevd_matches_differences_along_a_symmetric_direction():
    rng = np.random.default_rng(0)
    a, direction = (m + m.T for m in rng.normal(size=(2, 3, 3)))
    weights = rng.normal(size=(3, 3))

    def objective(matrix):
        values, vectors = np.linalg.eigh(matrix)
        return (vectors.T**2 * weights).sum() + values @ weights[0]

    x, w = (mx.nd.array(m, dtype="float64") for m in (a, weights))
    x.attach_grad()
    with mx.autograd.record():
        rows, values = mx.nd.linalg.syevd(x)
        total = (rows**2 * w).sum() + (values * w[0]).sum()
    total.backward()
    slope = (objective(a + direction * 1e-6) - objective(a - direction * 1e-6)) / 2e-6
    assert (x.grad.asnumpy() * direction).sum() == pytest.approx(slope, rel=1e-6)


def test_erfinv_is_accurate_at_both_ends():
    y = np.array([-1, -1 + 1e-15, -0.5, 0, 1e-300, 1e-9, 1 - 1e-9, 1, 2])
    actual = mx.nd.erfinv(mx.nd.array(y, dtype="float64")).asnumpy()
    np.testing.assert_allclose(actual, special.erfinv(y), 1e-13)


def test_a_label_too_long_for_its_data_costs_nothing():
    scores = mx.nd.zeros((2, 1, 3))
    scores.attach_grad()
    with mx.autograd.record():
        loss = mx.nd.ctc_loss(scores, mx.nd.array([[1, 1]]))
    loss.backward()
    assert loss.asscalar() == 0
    assert not scores.grad.asnumpy().any()


def test_a_sequence_length_past_the_end_does_not_reach_another_sequence():
    last = mx.nd.SequenceLast(mx.nd.ones((2, 3)), mx.nd.array([4, 1]), True, axis=1)
    with pytest.raises(IndexError, match="out of range"):
        last.asnumpy()


def test_sync_batch_norm_waits_for_no_other_device_in_inference():
    inputs = [mx.nd.ones((2, 1)), *(mx.nd.ones(1) for _ in range(4))]
    assert mx.nd.contrib.SyncBatchNorm(*inputs, ndev=2, key="a").asnumpy().tolist() == [[1], [1]]


def test_unique_zipfian_rows_are_distinct_and_start_log_uniform():
    mx.random.seed(0)
    classes, trials = (x.asnumpy() for x in mx.nd._internal._sample_unique_zipfian(6, (5000, 4)))
    assert all(len(set(row)) == 4 for row in classes)
    assert trials.min() == 4 < trials.max()
    chances = np.diff(np.log([1, 1.5, 2.5, 3.5, 4.5, 5.5, 6])) / np.log(6)
    assert stats.chisquare(np.bincount(classes[:, 0]), chances * 5000).pvalue > 1e-3


def test_rand_zipfian_reports_the_counts_that_it_draws_with():
    mx.random.seed(0)
    expected = np.diff(np.log(np.arange(1, 7))) / np.log(6) * 5000
    true = mx.nd.arange(5)
    symbols = mx.sym.Group(mx.sym.contrib.rand_zipfian(mx.sym.var("true"), 5000, 5))
    for results in (mx.nd.contrib.rand_zipfian(true, 5000, 5), symbols.eval(true=true)):
        drawn, of_true, of_drawn = (x.asnumpy() for x in results)
        np.testing.assert_allclose(of_true, expected)
        np.testing.assert_allclose(of_drawn, expected[drawn])
        assert stats.chisquare(np.bincount(drawn), expected).pvalue > 1e-3


@pytest.mark.parametrize("name", ["isnan", "isinf", "isfinite"])
def test_elements_are_classified_as_numpy_does(name):
    x = np.array([0, -np.inf, np.inf, np.nan, 65504], "float16")
    found = getattr(mx.nd.contrib, name)(mx.nd.array(x, dtype="float16"))
    np.testing.assert_array_equal(found.asnumpy(), getattr(np, name)(x))


def test_all_finite_can_keep_an_earlier_verdict():
    good, bad, verdict = mx.nd.ones(2), mx.nd.array([1, -np.inf]), mx.nd.ones(1)
    seen = []
    for arrays in [(good, good), (good, bad), (good, good)]:
        mx.nd.multi_all_finite(*arrays, num_arrays=2, init_output=False, out=verdict)
        seen.append(verdict.asscalar())
    assert seen == [1, 0, 0]
    assert mx.nd.all_finite(good, out=verdict).asscalar() == 1


def test_histogram_spans_the_data_without_a_range():
    x = np.array([3, -1, 0.5, 7, 7], "float32")
    for ours, numpys in zip(mx.nd.histogram(mx.nd.array(x), 4), np.histogram(x, 4), strict=True):
        np.testing.assert_array_equal(ours.asnumpy(), numpys)


def test_arange_takes_its_length_from_where_it_is_used():
    total = mx.sym.arange(2, infer_range=True, step=3) + mx.sym.zeros(3)
    assert total.eval()[0].asnumpy().tolist() == [2, 5, 8]


def test_a_convolution_without_stride_passes_sizes_back():
    y = mx.sym.Convolution(mx.sym.var("x", shape=(0, 2, 0, 0)), kernel=(3, 1), num_filter=4)
    assert (y + mx.sym.var("z", shape=(5, 4, 6, 7))).infer_shape()[0][0] == (5, 2, 8, 7)


def test_parameters_of_unknown_dtype_get_the_one_that_1_9_1_gives():
    x = mx.sym.var("x")
    table = mx.sym.Embedding(x, input_dim=2, output_dim=2, dtype="float64")
    assert table.infer_type(x="int32")[0] == [np.int32, np.float64]
    assert mx.sym.LayerNorm(x).infer_type(x="float16")[0] == [np.float16] * 3
    assert mx.sym.BatchNorm(x).infer_type(x="float16")[0] == [np.float16, np.float32, np.float32]


def test_a_matrix_of_prelu_slopes_goes_with_the_first_axes():
    slopes = np.arange(6).reshape(2, 3)
    y = mx.nd.LeakyReLU(-mx.nd.ones((2, 3, 4)), mx.nd.array(slopes), act_type="prelu")
    np.testing.assert_array_equal(y.asnumpy(), -np.ones(4) * slopes[:, :, None])


def test_relu_passes_nan_into_its_gradient():
    x = mx.nd.array([-1, np.nan, 2])
    x.attach_grad()
    with mx.autograd.record():
        y = x.relu()
    y.backward()
    np.testing.assert_array_equal(x.grad.asnumpy(), [0, np.nan, 1])
