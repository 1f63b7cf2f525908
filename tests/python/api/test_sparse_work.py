"""Work that reads only the stored values: its results, its gradients and its memory."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import mxnet as mx
from mxnet import autograd, nd

SPARSE = ["csr", "row_sparse"]
# A dense copy of an array with such an axis could not be allocated.
HUGE = 1 << 40


def whole_numbers(*shape, seed=0):
    """Their sums and products are exact, in any order."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype("float32")


def holed(*shape, seed=0):
    """With an empty row and column, and a full row of each sign."""
    values = whole_numbers(*shape, seed=seed) * (whole_numbers(*shape, seed=seed + 50) > 0)
    values[0], values[3] = 2, -3
    values[1 + seed % 2] = 0
    values[[1, 2, *range(4, shape[0])], 2] = 0
    return values


def stored(values, stype, ctx):
    return nd.array(values, ctx, values.dtype).tostype(stype)


REDUCTIONS = {
    "sum": (nd.sum, np.sum),
    "nansum": (nd.nansum, np.nansum),
    "mean": (nd.mean, np.mean),
    "max": (nd.max, np.max),
    "min": (nd.min, np.min),
    "square_sum": (nd._internal._square_sum, lambda x, **k: np.sum(x * x, **k)),
    "norm": (nd.norm, lambda x, **k: np.sqrt(np.sum(x * x, **k))),
    "norm1": (lambda x, **k: nd.norm(x, ord=1, **k), lambda x, **k: np.sum(abs(x), **k)),
}
SLOPES = {
    "sum": lambda x, _: np.ones_like(x),
    "mean": lambda x, y: np.full_like(x, y.size / x.size),
    "square_sum": lambda x, _: 2 * x,
    "norm": lambda x, y: x / np.where(y == 0, 1, y),
    "norm1": lambda x, _: np.sign(x),
}


@pytest.mark.parametrize("stype", SPARSE)
@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions_and_their_gradients(name, stype, ctx):
    ours, theirs = REDUCTIONS[name]
    values = holed(6, 5)
    x = stored(values, stype, ctx)
    x.attach_grad(stype="default")
    for axis, keepdims in [((0,), False), ((-1,), False), ((1,), True), ((0, 1), True)]:
        expected = theirs(values, axis=axis, keepdims=keepdims)
        assert_allclose(ours(x, axis=axis, keepdims=keepdims).asnumpy(), expected, rtol=1e-6)
        if name not in SLOPES:
            continue
        with autograd.record():
            y = ours(x, axis=axis, keepdims=keepdims)
        kept = theirs(values, axis=axis, keepdims=True)
        head = whole_numbers(*kept.shape, seed=3) + 5
        y.backward(nd.array(head.reshape(y.shape), ctx))
        assert_allclose(x.grad.asnumpy(), head * SLOPES[name](values, kept), rtol=1e-6)


@pytest.mark.parametrize("stype", SPARSE)
@pytest.mark.parametrize("name", ["sum", "nansum", "max", "min"])
def test_reductions_of_nothing_of_nan_and_of_integers(name, stype):
    ours, theirs = REDUCTIONS[name]
    with_nan = holed(6, 5)
    with_nan[0, 1] = np.nan
    for values in (
        np.zeros((3, 2), "float32"),
        with_nan,
        holed(6, 5).astype("int64") * (2**55 + 1),
    ):
        x = stored(values, stype, None)
        for axis in (0, 1):
            assert_array_equal(ours(x, axis=axis).asnumpy(), theirs(values, axis=axis))
            assert_array_equal(ours(x, axis, exclude=True).asnumpy(), theirs(values, axis=1 - axis))
        assert_array_equal(ours(x).asnumpy(), [theirs(values)])


def test_rows_of_several_axes_are_reduced_and_multiplied():
    values = holed(6, 5, 2)
    x = stored(values, "row_sparse", None)
    for axis in [(0, 2), (1,), (1, 2)]:
        assert_array_equal(nd.sum(x, axis=axis).asnumpy(), values.sum(axis))
        assert_array_equal(nd.max(x, axis=axis).asnumpy(), values.max(axis))
    matrix = holed(5, 6)
    product = nd.dot(stored(matrix, "csr", None), x)
    assert_array_equal(product.asnumpy(), np.tensordot(matrix, values, 1))


def test_a_long_row_is_summed_in_float64():
    matrix = nd.array([[2**24, *[1] * 100]]).tostype("csr")
    assert nd.sum(matrix, axis=1).asscalar() == 2**24 + 100


@pytest.mark.parametrize(
    ("width", "dtype"),
    [(1, "float32"), (87, "float32"), (43, "float64"), (3, "float16"), (3, "int32")],
)
@pytest.mark.parametrize("transposed", [False, True])
def test_products_and_their_gradients(transposed, width, dtype, ctx):
    values = holed(7, 9).astype(dtype)
    left = values.T if transposed else values
    right = whole_numbers(left.shape[1], width).astype(dtype)
    right[2] = 0
    head = whole_numbers(len(left), width, seed=1).astype(dtype)
    for stype in ("default", "row_sparse"):
        weight = stored(right, stype, ctx)
        weight.attach_grad(stype="row_sparse")
        with autograd.record():
            product = nd.dot(stored(values, "csr", ctx), weight, transpose_a=transposed)
        assert_array_equal(product.asnumpy(), left @ right)
        product.backward(nd.array(head, ctx, dtype))
        assert_array_equal(weight.grad.asnumpy(), left.T @ head)
        assert_array_equal(weight.grad.indices.asnumpy(), np.flatnonzero(left.any(0)))


@pytest.mark.parametrize("transpose_b", [False, True])
@pytest.mark.parametrize("transpose_a", [False, True])
def test_products_with_a_matrix_on_the_right(transpose_a, transpose_b, ctx):
    left, right, head = holed(5, 7), holed(7, 6, seed=1), whole_numbers(5, 6)
    flags = {"transpose_a": transpose_a, "transpose_b": transpose_b}
    a = nd.array(left.T if transpose_a else left, ctx)
    b = stored(right.T if transpose_b else right, "csr", ctx)
    assert_array_equal(nd.dot(a.tostype("csr"), b, **flags).asnumpy(), left @ right)
    a.attach_grad()
    with autograd.record():
        product = nd.dot(a, b, **flags)
    product.backward(nd.array(head, ctx))
    assert_array_equal(product.asnumpy(), left @ right)
    assert_array_equal(a.grad.asnumpy(), right @ head.T if transpose_a else head @ right.T)


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_a_product_of_more_terms_than_are_held_at_once(dtype):
    left, right = holed(100, 90).astype(dtype), whole_numbers(90, 400).astype(dtype)
    a, b = stored(left, "csr", None), stored(right, "default", None)
    assert np.count_nonzero(left) * np.count_nonzero(right) / len(right) > 2**20
    assert_array_equal(nd.dot(a, b).asnumpy(), left @ right)
    assert_array_equal(nd.dot(a, b.tostype("csr")).asnumpy(), left @ right)
    assert_array_equal(nd.dot(a, nd.dot(a, b), True).asnumpy(), left.T @ (left @ right))


def test_a_dense_layer_takes_a_matrix(ctx):
    values, weights, head = holed(6, 5), whole_numbers(3, 5), whole_numbers(6, 3)
    weight, bias = nd.array(weights, ctx), nd.array([1, 2, 3], ctx)
    weight.attach_grad()
    bias.attach_grad()
    with autograd.record():
        y = nd.FullyConnected(stored(values, "csr", ctx), weight, bias, num_hidden=3)
    y.backward(nd.array(head, ctx))
    assert_array_equal(y.asnumpy(), values @ weights.T + [1, 2, 3])
    assert_array_equal(weight.grad.asnumpy(), head.T @ values)
    assert_array_equal(bias.grad.asnumpy(), head.sum(0))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_sums_and_stacks_have_the_parts_that_scipy_gives(dtype, ctx):
    first, second = abs(holed(6, 9)), abs(holed(6, 9, seed=1))
    a, b = (stored(values.astype(dtype), "csr", ctx) for values in (first, second))
    for ours, expected in [
        (a + b, first + second),
        (nd.concat(a, b, a, dim=0), np.vstack([first, second, first])),
    ]:
        for part in ("data", "indices", "indptr"):
            theirs = getattr(sparse.csr_matrix(expected), part)
            assert_array_equal(getattr(ours, part).asnumpy(), theirs)
    assert_array_equal(nd.add_n(a, b.tostype("default"), a).asnumpy(), 2 * first + second)
    for shape in [(1,), (9,), (6, 1), (1, 9), (6, 9)]:
        factor = whole_numbers(*shape).astype(dtype)
        scaled = nd.broadcast_mul(a, nd.array(factor, ctx, dtype))
        assert_array_equal(scaled.asnumpy(), first * factor)


@pytest.mark.parametrize("stype", SPARSE)
def test_a_difference_of_more_values_than_fit_in_cache(stype):
    first, second = holed(700, 500), holed(700, 500, seed=1)
    difference = stored(first, stype, None) - stored(second, stype, None)
    assert difference.data.size > 2**17
    assert_array_equal(difference.asnumpy(), first - second)


def test_rows_of_an_unordered_matrix_come_out_ordered():
    matrix = nd.sparse.csr_matrix(([1, 2, 3, 4], [2, 0, 2, 1], [0, 3, 4]), (2, 3))
    rows = nd.take(matrix, nd.array([1, 0]))
    rows.check_format()
    assert rows.asnumpy().tolist() == [[0, 4, 0], [2, 0, 4]]


def test_nothing_costs_by_the_width_of_a_matrix(ctx):
    parts = [3, 4, -5], [7, HUGE - 1, 7], [0, 2, 2, 3]
    a = nd.sparse.csr_matrix(parts, (3, HUGE), ctx)
    assert nd.sum(a + a * 2, axis=1).asnumpy().tolist() == [21, 0, -15]
    assert nd.norm(nd.concat(a, a[:1], dim=0), axis=1).asnumpy().tolist() == [5, 0, 5, 5]
    assert nd.max(a, axis=1).asnumpy().tolist() == [4, 0, 0]
    product = nd.dot(nd.array([[1, 1, 2]], ctx), a)
    assert product.indices.asnumpy().tolist() == [7, HUGE - 1]
    assert product.data.asnumpy().tolist() == [-7, 4]
    batches = mx.io.NDArrayIter(a, np.arange(3), 1, True, "discard")
    sums = {batch.label[0].asscalar(): batch.data[0].sum().asscalar() for batch in batches}
    assert sums == {0: 7, 1: 0, 2: -5}


def test_a_sum_of_squares_and_its_gradient_cost_by_the_stored_rows(ctx):
    table = nd.sparse.row_sparse_array(([[1, 2], [3, 4]], [7, HUGE - 1]), (HUGE, 2), ctx)
    table.attach_grad()
    with autograd.record():
        squares = nd._internal._square_sum(table, axis=0)
    squares.backward(nd.array([1, 10], ctx))
    assert squares.asnumpy().tolist() == [10, 20]
    assert table.grad.data.asnumpy().tolist() == [[2, 40], [6, 80]]
    by_row = nd._internal._square_sum(table, axis=1, keepdims=True)
    assert by_row.data.asnumpy().tolist() == [[5], [25]]


def test_a_product_and_its_gradient_do_not_hold_all_their_terms(fresh_process):
    source = """
        import re, numpy as np
        from mxnet import autograd, nd
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        parts = np.ones(400_000), np.tile(np.arange(100), 4000), np.arange(4001) * 100
        matrix = nd.sparse.csr_matrix(parts, shape=(4000, 1000), dtype="float32")
        weight = nd.ones((1000, 256))
        weight.attach_grad()
        before = peak()
        with autograd.record():
            product = nd.dot(matrix, weight)
        product.backward()
        assert weight.grad.sum().asscalar() == 400_000 * 256
        print((peak() - before) / 1024)
    """
    assert float(fresh_process(source)) < 50  # MiB, where the terms would take 390
