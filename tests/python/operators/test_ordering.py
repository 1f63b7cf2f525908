"""Sorting and top-k, at the sizes where the kernels change their method."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mxnet import nd, sym


def tied(shape, dtype="float32"):
    """Numbers whose bytes all vary, with many ties and with the dtype's extremes."""
    rng = np.random.default_rng(0)
    pool = np.frombuffer(rng.bytes(8 * (np.prod(shape) // 3 + 8)), dtype)[: np.prod(shape) // 3]
    values = rng.choice(pool, shape)
    if values.dtype.kind == "f":
        extremes = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0]
    else:
        extremes = [np.iinfo(dtype).min, np.iinfo(dtype).max, 0]
    places = rng.integers(0, values.size, 18)
    values.flat[places] = np.resize(np.array(extremes, dtype), 18)
    return values


def stable_order(values, axis, ascending):
    if ascending:
        return values.argsort(axis, "stable")
    return values.shape[axis] - 1 - np.flip(np.flip(values, axis).argsort(axis, "stable"), axis)


def check(ctx, values, k):
    array = nd.array(values, ctx, values.dtype)
    for ascending in (True, False):
        found = nd.topk(array, 1, k, is_ascend=ascending) if k else array.argsort(1, ascending)
        assert_array_equal(found.asnumpy(), stable_order(values, 1, ascending)[:, : k or None])


@pytest.mark.parametrize(
    "shape", [(9, 1), (700, 5), (3, 127), (2, 129, 3), (1, 2048), (2, 2049), (1, 8200, 2)], ids=str
)
def test_sorting_is_stable_and_nan_is_the_largest(ctx, shape):
    check(ctx, tied(shape), None)


@pytest.mark.parametrize(
    ("shape", "k"),
    [
        ((300, 9), 1),
        ((2, 300, 3), 16),
        ((3, 300), 17),
        ((3, 300), 299),
        ((3, 4099), 5),
        ((1, 9000, 2), 512),
        ((2, 4500), 513),
        ((2, 32_769, 2), 20_000),
    ],
    ids=str,
)
def test_top_k_is_the_start_of_the_sorted_order(ctx, shape, k):
    check(ctx, tied(shape), k)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "uint8", "int32", "int64"])
def test_every_dtype_is_ordered(ctx, dtype):
    check(ctx, tied((2, 300), dtype), None)
    check(ctx, tied((2, 300), dtype), 20)


@pytest.mark.parametrize("dtype", ["float16", "int64"])
def test_a_long_line_of_narrow_or_wide_keys(ctx, dtype):
    check(ctx, tied((1, 33_000), dtype), None)


@pytest.mark.parametrize("k", [3, 40])
def test_top_k_of_sorted_and_of_equal_elements(ctx, k):
    rising = np.arange(2100, dtype="float32")
    check(ctx, np.stack([rising, rising // 50, rising * 0, rising * np.nan]), k)


def test_two_selections_from_one_array_keep_their_own_lengths(ctx):
    x, values = sym.var("x"), tied((2, 30))
    both = sym.Group([x.topk(k=2), x.topk(k=3)]).eval(ctx, x=nd.array(values, ctx))
    for k, found in zip((2, 3), both, strict=True):
        assert_array_equal(found.asnumpy(), stable_order(values, 1, False)[:, :k])
