"""Operators whose kernels take another way for long or oddly shaped inputs, against NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from mxnet import autograd, nd, sym


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "uint8"])
@pytest.mark.parametrize("shape", [(7, 300, 1), (2, 9, 1100), (3, 200, 3)])
def test_positions_of_extremes_and_running_sums(rng, shape, dtype):
    x = rng.integers(0, 200, shape).astype(dtype)
    array = nd.array(x, dtype=dtype)
    assert_array_equal(nd.cumsum(array, axis=1).asnumpy(), x.cumsum(1, dtype))
    if x.dtype.kind == "f":
        array[:] = x = np.where(rng.random(shape) < 0.003, np.nan, x)
    assert_array_equal(array.argmax(1).asnumpy(), x.argmax(1))
    assert_array_equal(array.argmin(1).asnumpy(), x.argmin(1))


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-7.3, 11.9), (1e4, 1e4 + 3), (1e4, 1e4 + 0.5)])
def test_a_histogram_counts_by_the_edges_that_it_returns(low, high, ctx):
    edges = np.linspace(low, high, 101).astype("float32")
    x = np.concatenate([edges, *(np.nextafter(edges, np.float32(end)) for end in (-1e9, 1e9))])
    counts, returned = nd.histogram(nd.array([*x, np.nan], ctx), 100, (low, high))
    assert_array_equal(returned.asnumpy(), edges)
    assert_array_equal(counts.asnumpy(), np.histogram(x, edges)[0])


def test_a_long_shuffle_is_a_new_permutation_each_time(ctx):
    first, second = (nd.shuffle(nd.arange(40_000, ctx=ctx)).asnumpy() for _ in range(2))
    assert_array_equal(np.sort(first), np.arange(40_000))
    for other in second, np.arange(40_000):
        assert abs(stats.pearsonr(first, other)[0]) < 0.03  # six standard deviations


@pytest.mark.parametrize("channels", [3, 24])
def test_large_pooling_windows_give_ties_to_the_first(rng, channels, ctx):
    values = rng.integers(0, 9, (2, channels, 9, 8)).astype("float32")
    x = nd.array(values, ctx)
    x.attach_grad()
    with autograd.record():
        y = nd.Pooling(x, kernel=(5, 7), stride=(1, 2), pad=(2, 3))
    y.backward()
    padded = np.pad(values, [(0, 0), (0, 0), (2, 2), (3, 3)], constant_values=-1)
    seen = sliding_window_view(padded, (5, 7), (2, 3))[:, :, :, ::2].reshape(*y.shape, -1)
    assert_array_equal(y.asnumpy(), seen.max(-1))
    (n, c, h, w), place, wins = np.indices(y.shape), seen.argmax(-1), np.zeros_like(padded)
    np.add.at(wins, (n, c, h + place // 7, 2 * w + place % 7), 1)
    assert_array_equal(x.grad.asnumpy(), wins[:, :, 2:-2, 3:-3])


@pytest.mark.parametrize("sizes", [(1, 1, 1), (4, 4, 4), (3, 30, 2), (9, 5, 7)])
@pytest.mark.parametrize("turned", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_batches_of_tiny_products(rng, sizes, turned):
    a, b = rng.normal(size=(50, *sizes[:2])), rng.normal(size=(50, *sizes[1:]))
    stored = [nd.array(x.swapaxes(1, 2) if t else x) for x, t in zip((a, b), turned, strict=True)]
    y = nd.batch_dot(*stored, transpose_a=turned[0], transpose_b=turned[1])
    assert_allclose(y.asnumpy(), a @ b, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    "sizes", [(1, 128, 128), (1, 515, 1031), (1031, 515, 1), (130, 4099, 1), (1, 129, 9001)]
)
@pytest.mark.parametrize("turned", [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("margin", [0, 3])
def test_a_large_matrix_times_a_vector(rng, sizes, turned, margin):
    a, b = (rng.integers(-9, 10, shape) for shape in (sizes[:2], sizes[1:]))
    stored = [x.T if t else x for x, t in zip((a, b), turned, strict=True)]
    parts = [sym.var(n).slice_axis(1, 0, x.shape[1]) for n, x in zip("ab", stored, strict=True)]
    product = sym.dot(*parts, transpose_a=turned[0], transpose_b=turned[1])
    wider = [nd.array(np.pad(x, [(0, 0), (0, margin)], constant_values=7)) for x in stored]
    assert_array_equal(product.eval(a=wider[0], b=wider[1])[0].asnumpy(), a @ b)


def test_powers_and_logarithms_that_are_whole_numbers_are_exact():
    base, exponent = np.meshgrid(np.arange(-11, 12.0), np.arange(7.0))
    assert_array_equal((nd.array(base) ** nd.array(exponent)).asnumpy(), base**exponent)
    assert_array_equal(nd.log10(nd.array(10.0 ** np.arange(10))).asnumpy(), np.arange(10))
    special = np.array([0, -0.0, 1, -1, 0.5, -2, 3, np.inf, -np.inf, np.nan], "float32")
    x, y = np.meshgrid(special, special)
    with np.errstate(all="ignore"):
        assert_allclose((nd.array(x) ** nd.array(y)).asnumpy(), x**y, rtol=2e-7)
