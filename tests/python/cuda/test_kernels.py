"""Our kernels at the sizes and addresses that the case list does not reach."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import autograd, nd
from mxnet._dtypes import bfloat16


def integers(*shape, high=8):
    """Sums of these are exact in any order."""
    return np.random.default_rng(0).integers(-high, high, shape).astype("float32")


def shifted(values, ctx, dtype="float32"):
    """An array that starts one element past an aligned address."""
    return nd.array(np.append(0, values), ctx, dtype)[1:].reshape(values.shape)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
@pytest.mark.parametrize("size", [1, 7, 8, 1023, 5001])
def test_elementwise_work_reaches_the_last_element_and_no_further(gpu, size, dtype):
    values = integers(size + 9)
    for start in (0, 1):
        whole = nd.array(values, gpu, dtype)
        part = whole[start : start + size]
        part *= 3
        expected = values.copy()
        expected[start : start + size] *= 3
        assert_array_equal(whole.asnumpy(), expected)


@pytest.mark.parametrize(
    ("shape", "other"),
    [
        ((700, 24), (1, 24)),
        ((700, 7), (1, 7)),
        ((9, 5, 64), (1, 5, 1)),
        ((3, 40, 5, 8), (3, 1, 5, 8)),
    ],
)
def test_broadcasting(gpu, shape, other):
    a, b = integers(*shape), integers(*other)
    assert_array_equal((nd.array(a, gpu) - nd.array(b, gpu)).asnumpy(), a - b)
    assert_array_equal((shifted(a, gpu) - shifted(b, gpu)).asnumpy(), a - b)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((100_003,), (0,)),
        ((3, 40_000), (1,)),
        ((300, 132), (1,)),
        ((700, 5), (1,)),
        ((20_000, 8), (0,)),
        ((9000, 3), (0,)),
        ((70, 1200), (0,)),
        ((30, 6, 400), (0, 2)),
        ((3, 900, 2, 5, 4), (1, 3)),
    ],
)
def test_reductions(gpu, shape, axes):
    values = integers(*shape)
    for array in (nd.array(values, gpu), shifted(values, gpu)):
        assert_array_equal(array.sum(axes).asnumpy(), np.atleast_1d(values.sum(axes)))
    values = np.minimum(values, -1)
    values.flat[-1] = np.nan
    largest = nd.array(values, gpu, "float16").max(axes)
    assert_array_equal(largest.asnumpy(), np.atleast_1d(values.max(axes)))


def test_argmax_takes_the_first_of_equals(gpu):
    values = integers(3, 9000, high=500)
    assert_array_equal(nd.array(values, gpu).argmax(1).asnumpy(), values.argmax(1))


@pytest.mark.parametrize("dtype", ["float16", "float64"])
@pytest.mark.parametrize(("shape", "axes"), [((70, 33), (1, 0)), ((3, 17, 5, 9), (0, 2, 3, 1))])
def test_tiled_transposes(gpu, shape, axes, dtype):
    values = integers(*shape, high=1000)
    assert_array_equal(
        nd.array(values, gpu, dtype).transpose(axes).asnumpy(), values.transpose(axes)
    )


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize(("shape", "axis"), [((64 * 64 + 1,), 0), ((2, 130, 3), 1)])
def test_running_sums(gpu, shape, axis, dtype):
    values = integers(*shape)
    assert_array_equal(nd.cumsum(nd.array(values, gpu, dtype), axis).asnumpy(), values.cumsum(axis))


@pytest.mark.parametrize("width", [3, 8])
def test_an_embedding_and_its_gradient_with_repeated_indices(gpu, width):
    table, head = integers(50, width), integers(700, width)
    indices = np.random.default_rng(1).geometric(0.2, 700).clip(0, 49)
    expected = np.zeros_like(table)
    np.add.at(expected, indices, head)
    for weight in (nd.array(table, gpu), shifted(table, gpu)):
        weight.attach_grad()
        with autograd.record():
            rows = nd.Embedding(nd.array(indices, gpu), weight, input_dim=50, output_dim=width)
        rows.backward(nd.array(head, gpu))
        assert_array_equal(rows.asnumpy(), table[indices])
        assert_array_equal(weight.grad.asnumpy(), expected)


@pytest.mark.parametrize(
    ("shape", "runs"), [((1, 3), [63, 1, 64, 129, 200]), ((2, 2), [70, 4000, 12_400, 1, 300])]
)
def test_long_runs_of_equal_indices_are_added_in_segments(gpu, shape, runs):
    indices = np.random.default_rng(0).permutation(np.repeat(np.arange(len(runs)), runs))
    head = integers(shape[0], len(indices), shape[1])
    table = nd.zeros((shape[0], len(runs), shape[1]), gpu)
    table.attach_grad()
    with autograd.record():
        rows = nd.take(table, nd.array(indices, gpu), axis=1)
    rows.backward(nd.array(head, gpu))
    expected = np.stack([head[:, indices == index].sum(1) for index in range(len(runs))], 1)
    assert_array_equal(table.grad.asnumpy(), expected)


def test_no_thread_adds_a_whole_long_run(gpu):
    # Added one by one to 2**24, every 1 would be rounded away.
    head = np.append(2**24, np.ones(1023))[:, None]
    table = nd.zeros((2, 1), gpu)
    table.attach_grad()
    with autograd.record():
        rows = nd.take(table, nd.zeros(1024, gpu))
    rows.backward(nd.array(head, gpu))
    assert abs(table.grad.asnumpy()[0, 0] - head.sum()) <= 64


def test_of_repeated_indices_the_last_is_written(gpu):
    indices, expected = np.arange(500) % 7, np.zeros(9)
    array = nd.zeros(9, gpu)
    array[indices] = expected[indices] = np.arange(500)
    assert_array_equal(array.asnumpy(), expected)


@pytest.mark.parametrize(
    "draw",
    [
        lambda ctx: nd.random.uniform(shape=1027, ctx=ctx),
        lambda ctx: nd.random.uniform(shape=515, dtype="float64", ctx=ctx),
        lambda ctx: nd.random.randint(0, 1000, shape=515, ctx=ctx),
    ],
)
def test_a_seed_gives_the_numbers_that_it_gives_on_the_cpu(gpu, draw):
    for ctx in (gpu, mx.cpu()):
        mx.random.seed(7, ctx)
    for _ in range(2):
        assert_array_equal(draw(gpu).asnumpy(), draw(mx.cpu()).asnumpy())


def test_bfloat16_rounds_to_the_nearest_even(gpu):
    values = [1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-8 + 2**-20, np.inf, np.nan]
    narrow = nd.array(values, gpu).astype(bfloat16)
    expected = [2, 2 + 2**-5, 2 + 2**-6, np.inf, np.nan]
    assert_array_equal((narrow + narrow).astype("float32").asnumpy(), expected)


def test_softmax_and_layer_norm_over_long_rows(gpu):
    x = np.random.default_rng(0).normal(100, 3, (5, 3000)).astype("float32").astype("float64")
    weights = np.exp(x - x.max(1, keepdims=True))
    array = nd.array(x, gpu)
    assert_allclose(array.softmax().asnumpy(), weights / weights.sum(1, keepdims=True), rtol=1e-5)
    normed = nd.LayerNorm(array, nd.ones(3000, gpu), nd.zeros(3000, gpu), eps=0)
    assert_allclose(normed.asnumpy(), (x - x.mean(1)[:, None]) / x.std(1)[:, None], atol=1e-5)


def test_new_sizes_and_numbers_compile_nothing(gpu):
    def work(rows, columns, factor):
        x = nd.ones((rows, columns), gpu) * factor + nd.ones((1, columns), gpu)
        assert x.mean(1).max().asscalar() == factor + 1

    work(3, 8, 2)
    before = mx._core.compiled_kernel_count()
    work(50, 64, 5)
    assert mx._core.compiled_kernel_count() == before


COUNT_COMPILATIONS = """
    import mxnet as mx
    assert (mx.nd.arange(4, ctx=mx.gpu()) * 2).sum().asscalar() == 12
    print(mx._core.compiled_kernel_count())
"""


def test_a_second_start_compiles_only_what_is_damaged(gpu, fresh_process, tmp_path):
    def start():
        return int(fresh_process(COUNT_COMPILATIONS, MXRT_KERNEL_CACHE=str(tmp_path / "new")))

    compiled = start()
    entries = sorted((tmp_path / "new").iterdir())
    assert compiled == len(entries) >= 4
    assert start() == 0
    entries[0].write_bytes(entries[0].read_bytes()[:-1])
    entries[1].write_bytes(entries[2].read_bytes())
    entries[2].write_bytes(b"")
    assert start() == 3
    assert start() == 0


def test_another_gpu_does_not_take_cached_kernels(stand_ins, fresh_process, tmp_path):
    counts = [
        fresh_process(COUNT_COMPILATIONS, MXRT_KERNEL_CACHE=str(tmp_path), MXRT_TEST_CAPABILITY=c)
        for c in ("80", "90", "150")
    ]
    assert len(set(counts)) == 1


def test_a_cache_that_cannot_be_written_does_no_harm(gpu, fresh_process, tmp_path):
    (tmp_path / "file").touch()
    assert int(fresh_process(COUNT_COMPILATIONS, MXRT_KERNEL_CACHE=str(tmp_path / "file"))) > 0


def test_a_scaled_softmax_of_huge_scores_is_finite(gpu):
    # If only one of two loops rounded the product, the largest score would not cancel.
    scores = np.random.default_rng(0).uniform(1e10, 1e11, (64, 5)).astype("float32")
    x = mx.sym.var("x")
    block = mx.gluon.SymbolBlock(mx.sym.softmax(x * 0.3), [x])
    expected = scores == scores.max(1, keepdims=True)
    np.testing.assert_array_equal(block(mx.nd.array(scores, gpu)).asnumpy(), expected)
