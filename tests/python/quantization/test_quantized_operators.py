"""The quantized operators one by one. Literal numbers are what the 1.9.1 wheel gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import nd
from mxnet.base import MXNetError

ops = nd.contrib
X = [-1, -0.5, -0.004, 0, 0.004, 0.25, 0.5, 0.75, 1, 1.5, 2, 3]
LEVELS = {"int8": 127.5, "uint8": 255.5, "int32": 2**31}


def ends(low, high, ctx=None):
    return nd.array([low], ctx), nd.array([high], ctx)


def real(integers, low, high):
    top = max(abs(low.asscalar()), abs(high.asscalar()))
    return integers.asnumpy() * (top / LEVELS[np.dtype(integers.dtype).name])


def drawn(shape, dtype, top, seed=0):
    limits = np.iinfo(dtype)
    values = np.random.default_rng(seed).integers(limits.min, limits.max + 1, shape)
    return nd.array(values, dtype=dtype), *ends(-top if dtype == "int8" else 0, top)


def assert_nearest(result, expected, dtype):
    """The result has the integer nearest to each expected number, within its range."""
    assert np.dtype(result[0].dtype) == dtype
    step = real(nd.ones(1, dtype=dtype), *result[1:]).item()
    expected = np.clip(expected, np.iinfo(dtype).min * step, np.iinfo(dtype).max * step)
    assert_allclose(real(*result), expected, rtol=1e-6, atol=step * 0.501)


@pytest.mark.parametrize(
    ("settings", "dtype", "integers", "kept"),
    [
        ({}, "int8", [-42, -21, 0, 0, 0, 11, 21, 32, 42, 64, 85, 127], [-3, 3]),
        ({"out_type": "uint8"}, "uint8", [0, 0, 0, 0, 0, 21, 43, 64, 85, 128, 170, 255], [-1, 3]),
        (
            {"out_type": "auto", "min_calib_range": -1, "max_calib_range": 2},
            "int8",
            [-64, -32, 0, 0, 0, 16, 32, 48, 64, 96, 127, 127],
            [-2, 2],
        ),
        (
            {"out_type": "auto", "min_calib_range": 0.5, "max_calib_range": 2},
            "uint8",
            [0, 0, 0, 0, 1, 32, 64, 96, 128, 192, 255, 255],
            [0.5, 2],
        ),
    ],
)
def test_quantize_v2(settings, dtype, integers, kept, ctx):
    result, *bounds = ops.quantize_v2(nd.array(X, ctx), **settings)
    assert np.dtype(result.dtype) == dtype
    assert result.asnumpy().tolist() == integers
    assert [end.asscalar() for end in bounds] == kept


def test_quantize_has_whole_levels_and_dequantize_half_ones(ctx):
    result = ops.quantize(nd.array(X, ctx), *ends(-1, 2, ctx), out_type="int8")
    assert result[0].asnumpy().tolist() == [-64, -32, 0, 0, 0, 16, 32, 48, 64, 95, 127, 127]
    back = ops.dequantize(nd.array([-128, 0, 1, 127], ctx, "int8"), *result[1:])
    assert_allclose(back.asnumpy(), [-2.00784326, 0, 0.015686275, 1.99215698], rtol=1e-6)


def test_bytes_pass_through_quantize_v2():
    result = ops.quantize_v2(nd.array([1, 2, 200], dtype="uint8"))
    assert_array_equal(ops.dequantize(*result).asnumpy(), [1, 2, 200])


def test_zeros_stay_zeros_and_nan_is_not_lost_in_a_measured_range():
    assert not ops.dequantize(*ops.quantize_v2(nd.zeros(5))).asnumpy().any()
    assert np.isnan(ops.dequantize(*ops.quantize_v2(nd.array([1, np.nan]))).asnumpy()).all()


@pytest.mark.parametrize("calibration", [{}, {"min_calib_range": 0, "max_calib_range": 5}])
def test_requantize(calibration):
    sums = np.array([-2, 0, 0.5, 1, 4, 6])
    given = nd.array(sums * 2**28, dtype="int32"), *ends(-8, 8)
    result = ops.requantize(*given, out_type="auto", **calibration)
    assert_nearest(result, sums, "uint8" if calibration else "int8")
    assert result[2].asscalar() == (5 if calibration else 6)


def test_a_dense_layer_rounds_its_bias_to_the_step_of_its_sums():
    arrays = [nd.array(x, dtype="int8") for x in ([[10], [20]], [[3], [-5]], [100, -7])]
    sums, *bounds = ops.quantized_fully_connected(
        *arrays, *ends(0, 2), *ends(-3, 3), *ends(-1, 1), num_hidden=2
    )
    assert_array_equal(sums.asnumpy(), [[2155, -199], [2185, -249]])
    assert_allclose(real(sums, *bounds), sums.asnumpy() * 2 * 3 / 127.5**2, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_layers_that_keep_the_range(dtype):
    x = drawn((2, 37, 4, 6), dtype, 3)
    windows = real(*x).reshape(2, 37, 2, 2, 3, 2)
    for kind, expected in ("max", windows.max((3, 5))), ("avg", windows.mean((3, 5))):
        pooled = ops.quantized_pooling(*x, kernel=(2, 2), stride=(2, 2), pool_type=kind)
        assert_nearest(pooled, expected, dtype)
    assert_nearest(ops.quantized_act(*x, act_type="relu"), np.maximum(real(*x), 0), dtype)
    assert_nearest(ops.quantized_flatten(*x), real(*x).reshape(2, -1), dtype)


def test_embedding():
    table = drawn((5, 3), "int8", 2)
    rows = ops.quantized_embedding(nd.array([4, 0, 4]), *table, input_dim=5, output_dim=3)
    assert_nearest(rows, real(*table)[[4, 0, 4]], "int8")


@pytest.mark.parametrize("calibration", [{}, {"min_calib_range": -1, "max_calib_range": 2}])
def test_batch_norm(calibration):
    x = drawn((2, 3, 4, 4), "uint8", 3)
    gamma, beta, mean, variance = vectors = np.random.default_rng(0).uniform(0.5, 2, (4, 3, 1, 1))
    given = (nd.array(vector.ravel()) for vector in vectors)
    result = ops.quantized_batch_norm(x[0], *given, *x[1:], fix_gamma=False, **calibration)
    assert_nearest(result, (real(*x) - mean) / np.sqrt(variance + 1e-3) * gamma + beta, "int8")


@pytest.mark.parametrize("second", ["int8", "uint8"])
def test_layers_of_two_arrays(second):
    a, b = drawn((4, 9), "uint8", 2), drawn((4, 9), second, 3, seed=1)
    given, kept = (a[0], b[0], *a[1:], *b[1:]), {"min_calib_range": 0, "max_calib_range": 4}
    total, product = real(*a) + real(*b), real(*a) * real(*b)
    assert_nearest(ops.quantized_elemwise_add(*given, **kept), total, second)
    assert_nearest(ops.quantized_elemwise_mul(*given, **kept), product, "int8")
    assert_allclose(real(*ops.quantized_elemwise_add(*given)), total, atol=1e-5)
    assert_allclose(real(*ops.quantized_elemwise_mul(*given)), product, atol=1e-5)
    exact = ops.quantized_elemwise_mul(*given, enable_float_output=True)
    assert_allclose(exact.asnumpy(), product, atol=1e-5)
    joined = ops.quantized_concat(*given, num_args=2)
    assert_nearest(joined, np.hstack([real(*a), real(*b)]), second)
    assert joined[2].asscalar() == 3


def test_entropy_finds_the_wheels_thresholds():
    random = np.random.RandomState(0)
    samples = [
        random.randn(200000),
        random.laplace(size=200000),
        np.maximum(random.randn(200000), 0),
        random.standard_t(3, size=200000),
    ]
    wheel = [(4.0383, 0.01120), (9.5724, 0.009076), (3.9787, 0.006389), (21.384, 0.002990)]
    for sample, expected in zip(samples, wheel, strict=True):
        counts, edges = np.histogram(sample, 8001, (-abs(sample).max(), abs(sample).max()))
        found = ops.calibrate_entropy(nd.array(counts), nd.array(edges))
        assert_allclose([x.asscalar() for x in found], expected, rtol=0.01)


@pytest.mark.parametrize(
    ("compute", "message"),
    [
        (lambda x: ops.quantize_v2(x, min_calib_range=0), "max_calib_range is missing"),
        (lambda x: ops.quantize_v2(x, min_calib_range=0, max_calib_range=np.inf), "finite"),
        (lambda x: ops.dequantize(x, *ends(0, 1)), "data must be int8 or uint8, but is float32"),
        (lambda x: ops.dequantize(x.astype("int8"), x, x), "each end of a range must be one"),
        (lambda x: ops.calibrate_entropy(x, x), "hist has 4 bins"),
        (lambda x: mx.nd._internal._sg_mkldnn_conv(x, x), "it needs its subgraph"),
    ],
)
def test_bad_input(compute, message):
    with pytest.raises(MXNetError, match=message):
        compute(nd.ones(4)).asnumpy()
