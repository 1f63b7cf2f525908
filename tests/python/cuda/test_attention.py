"""Attention in half types, which is cuDNN's, against float64 on the CPU."""

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, nd

HEADS, DEPTH = 2, 64
LENGTHS = [70, 0, 33]
# Of the largest expected magnitude: a few roundings of each type.
TOLERANCES = {"float16": 3e-3, "bfloat16": 2e-2}


def numbers(*shape, seed=0):
    """Exact in both half types."""
    return np.random.default_rng([seed, *shape]).integers(-16, 17, shape) / 16


def run(ctx, dtype, inputs, gradient, shift=0, **attributes):
    """The result, and the gradients of query, key and value."""

    def placed(x):
        return nd.array(np.r_[[0] * shift, x.ravel()], ctx, dtype)[shift:].reshape(x.shape)

    arrays = list(map(placed, inputs))
    attributes |= {"use_length": True, "use_bias": len(inputs) > 3}
    for array in arrays:
        array.attach_grad()
    with autograd.record():
        y = nd.contrib.attention(*arrays[:3], nd.array(LENGTHS, ctx), *arrays[3:], **attributes)
    y.backward(placed(gradient))
    return [x.astype("float64").asnumpy() for x in (y, *(array.grad for array in arrays))]


def assert_all_close(actual, expected, dtype):
    for a, e in zip(actual, expected, strict=True):
        np.testing.assert_allclose(a, e, rtol=0, atol=TOLERANCES[dtype] * abs(e).max())


@pytest.mark.parametrize(
    ("dtype", "causal", "depth", "shift"),
    [
        ("float16", False, DEPTH, 0),
        ("bfloat16", True, DEPTH, 0),
        ("float16", False, DEPTH, 1),  # not aligned
        ("float16", True, 5, 0),  # declined
    ],
)
def test_results_and_gradients_with_padding(gpu, dtype, causal, depth, shift):
    times = [45, 70, 70, 45]
    *inputs, gradient = (numbers(3, time, HEADS * depth, seed=i) for i, time in enumerate(times))
    actual = run(gpu, dtype, inputs, gradient, shift, heads=HEADS, causal=causal)
    expected = run(mx.cpu(), "float64", inputs, gradient, heads=HEADS, causal=causal)
    assert_all_close(actual, expected, dtype)
    assert not any(result[1].any() for result in actual)
    assert not any(result[2, LENGTHS[2] :].any() for result in actual[2:])


@pytest.mark.parametrize("shape", [(70,), (3, 1, 1, 70), (HEADS, 45, 70), (3, HEADS, 45, 1)])
def test_a_bias_and_its_gradient(gpu, shape):
    *inputs, gradient = (numbers(3, t, HEADS * 8, seed=i) for i, t in enumerate([45, 70, 70, 45]))
    # So large a shift leaves float16 no digits, unless it is taken out first.
    inputs.append(numbers(*shape) * 16 - 1024)
    *actual, to_bias = run(gpu, "float16", inputs, gradient, heads=HEADS)
    *expected, wanted = run(mx.cpu(), "float64", inputs, gradient, heads=HEADS)
    assert_all_close(actual, expected, "float16")
    np.testing.assert_allclose(to_bias, wanted, atol=3e-3 * max(abs(wanted).max(), 1))


def test_the_gradient_drops_what_the_result_did(gpu):
    # With the identity for values, the result is the shares that were kept.
    query, key, gradient = (numbers(3, DEPTH, DEPTH, seed=i) for i in range(3))
    value = np.tile(np.eye(DEPTH), (3, 1, 1))
    mx.random.seed(0)
    actual, later = (
        run(gpu, "float16", [query, key, value], gradient, heads=1, dropout=0.25) for _ in range(2)
    )
    kept = actual[0] != 0
    assert kept[0].mean() == pytest.approx(0.75, abs=0.03)
    assert (kept[0] == (later[0][0] != 0)).mean() == pytest.approx(0.625, abs=0.03)

    arrays = [nd.array(x, dtype="float64") for x in (query, key, value)]
    for array in arrays:
        array.attach_grad()
    with autograd.record():
        scores = nd.batch_dot(arrays[0], arrays[1], transpose_b=True) / DEPTH**0.5
        lengths = nd.array(np.repeat(LENGTHS, DEPTH).reshape(3, DEPTH))
        shares = nd.softmax(scores, lengths, use_length=True)
        y = nd.batch_dot(shares * nd.array(kept / 0.75, dtype="float64"), arrays[2])
    y.backward(nd.array(gradient, dtype="float64"))
    assert_all_close(actual, [y.asnumpy(), *(a.grad.asnumpy() for a in arrays)], "float16")


def test_it_is_one_call_of_cudnn_each_way(gpu, counter):
    before = counter("cudnn_fused_executions")
    run(gpu, "bfloat16", [numbers(3, 8, 16)] * 3, numbers(3, 8, 16), heads=2)
    assert counter("cudnn_fused_executions") == before + 2


def test_a_second_order_through_its_dropout_is_refused(gpu):
    x = nd.ones((1, 8, 8), gpu, "float16")
    x.attach_grad()
    with autograd.record():
        y = nd.contrib.attention(x, x, x, heads=1, dropout=0.5)
        (slope,) = autograd.grad(y, [x], create_graph=True)
    with pytest.raises(NotImplementedError, match="Compute it in float32"):
        slope.backward()


def test_a_second_head_size_gets_its_own_kernel(gpu):
    for heads in 2, 1, 4:
        *inputs, gradient = (numbers(3, 70, 128, seed=i) for i in range(4))
        actual = run(gpu, "float16", inputs, gradient, heads=heads)
        assert_all_close(actual, run(mx.cpu(), "float64", inputs, gradient, heads=heads), "float16")
    wide = [np.tile(x, 2) for x in (*inputs, gradient)]
    actual = run(gpu, "float16", wide[:3], wide[3], heads=2)
    assert_all_close(actual, run(mx.cpu(), "float64", wide[:3], wide[3], heads=2), "float16")


@pytest.mark.parametrize(
    ("variables", "fused", "unordered"),
    [
        ({"MXRT_TEST_CUDNN_VERSION": "92900"}, 2, 1),
        ({"MXRT_TEST_CUDNN_VERSION": "91001"}, 0, 0),
        ({"MXNET_ENFORCE_DETERMINISM": "1"}, 2, 0),
        ({"MXNET_ENFORCE_DETERMINISM": "1", "MXRT_TEST_CAPABILITY": "100"}, 1, 0),
    ],
)
def test_versions_and_determinism(check_apart, variables, fused, unordered):
    counts = check_apart(
        __file__,
        "test_results_and_gradients_with_padding(gpu, 'float16', True, DEPTH, 0)",
        **variables,
    )
    assert counts["cudnn_fused_executions"] == fused
    assert counts["cudnn_nondeterministic_executions"] == unordered


def test_a_batch_too_large_for_cudnn(gpu):
    x = nd.array(numbers(65536, 2, 8), gpu, "float16")
    # With no queries to tell the keys apart, the result is the mean of the values.
    result = nd.contrib.attention(nd.zeros_like(x), x, x, heads=1).asnumpy()
    np.testing.assert_array_equal(result, numbers(65536, 2, 8).mean(1, keepdims=True).repeat(2, 1))
