"""Attention at sizes that take several tiles, and with dropout."""

import re

import numpy as np
import pytest

import mxnet as mx
from mxnet import _core, autograd, nd

from .sequences import attended

LENGTHS = [261, 0, 130]


def inputs():
    random = np.random.default_rng(0)
    return [random.normal(size=(3, time, 10)).astype("float32") for time in (259, 261, 261)]


def run(ctx, level=_core.Optimization.FULL, **attributes):
    """The result, and the gradients of query, key and value."""
    before = _core.set_optimization(level)
    try:
        mx.random.seed(1)
        arrays = [nd.array(x, ctx) for x in inputs()]
        for array in arrays:
            array.attach_grad()
        with autograd.record():
            lengths = nd.array(LENGTHS, ctx)
            y = nd.contrib.attention(*arrays, lengths, heads=2, use_length=True, **attributes)
        y.backward(nd.array(inputs()[0][::-1], ctx))
        return [y.asnumpy(), *(array.grad.asnumpy() for array in arrays)]
    finally:
        _core.set_optimization(before)


@pytest.mark.parametrize("causal", [False, True])
def test_tiles_match_numpy_and_a_padded_example_gives_zeros(causal):
    results = run(mx.cpu(), causal=causal)
    expected = attended(*(x.astype(float) for x in inputs()), LENGTHS, causal=causal)
    np.testing.assert_allclose(results[0], expected, atol=1e-5)
    assert not any(result[1].any() for result in results)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("dropout", [0, 0.3])
def test_the_kernel_drops_and_differentiates_as_the_decomposition_does(causal, dropout):
    fast, plain = (
        run(mx.cpu(), level, causal=causal, dropout=dropout)
        for level in (_core.Optimization.FULL, _core.Optimization.DECOMPOSED)
    )
    for ours, expected in zip(fast, plain, strict=True):
        np.testing.assert_allclose(ours, expected, atol=2e-5)


def test_dropout_keeps_the_mean_and_acts_only_in_training(ctx):
    zeros, ones = nd.zeros((1, 64, 1), ctx), nd.ones((1, 64, 1), ctx)
    mx.random.seed(0)
    with autograd.train_mode():
        kept = nd.contrib.attention(zeros, zeros, ones, heads=1, dropout=0.5).asnumpy()
    # Each is the mean of 64 numbers that are 0 or 2.
    assert abs(kept.mean() - 1) < 0.06
    assert 0.08 < kept.std() < 0.17
    assert (nd.contrib.attention(zeros, zeros, ones, heads=1, dropout=0.5).asnumpy() == 1).all()


def test_memory_grows_linearly_with_the_sequence():
    def planned(time):
        y = mx.sym.contrib.attention(*map(mx.sym.var, "qkv"), heads=12)
        executor = y.simple_bind(mx.cpu(), **dict.fromkeys("qkv", (1, time, 768)))
        return int(re.search(r"Total (\d+) MB", executor.debug_str())[1])

    assert 0 < planned(4096) <= 5 * planned(1024)
