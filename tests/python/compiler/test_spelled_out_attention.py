"""The compiler finds attention in graphs that spell it out. Eager operators are the oracle."""

import json

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd, profiler

BATCH, HEADS, TIME, DEPTH = 3, 2, 9, 8


def products(F, x, lengths, between=lambda F, shares: shares, scale=lambda scores: scores / 3):
    query, key, value = x.reshape((0, -1, 3 * DEPTH)).swapaxes(0, 1).split(3, axis=2)
    scores = scale(F.batch_dot(query, key, transpose_b=True))
    return F.batch_dot(between(F, F.softmax(scores)), value)


def with_dropout(F, x, lengths):
    return products(F, x, lengths, lambda F, shares: F.Dropout(shares, 0.3))


def with_an_axis_for_heads(F, x, lengths):
    def regrouped(scores):
        return scores.reshape((BATCH, HEADS, TIME, TIME)) * 0.5

    return products(F, x, lengths, lambda F, shares: shares.reshape((-3, 0, 0)), regrouped)


def interleaved(F, x, lengths, rows=None):
    rows = F.zeros((1, TIME)) if rows is None else rows
    each = F.broadcast_add(lengths.reshape((-1, 1)), rows).astype("int32").expand_dims(1)
    each = each.broadcast_axes(1, HEADS).reshape((-3, 0))
    scores = F.contrib.interleaved_matmul_selfatt_qk(x, heads=HEADS)
    shares = F.Dropout(F.softmax(scores, each, use_length=True), 0.2)
    return F.contrib.interleaved_matmul_selfatt_valatt(x, shares, heads=HEADS)


def with_a_length_for_each_query(F, x, lengths):
    return interleaved(F, x, lengths, -F.arange(TIME).reshape((1, -1)))


def with_shared_dropout(F, x, lengths):
    return products(F, x, lengths, lambda F, shares: F.Dropout(shares, 0.3, axes=(1,)))


def with_squared_shares(F, x, lengths):
    return products(F, x, lengths, lambda F, shares: shares * shares)


def with_a_bias(F, x, lengths):
    return products(F, x, lengths, scale=lambda scores: F.broadcast_add(scores, F.arange(TIME)))


def with_a_mask_for_each_example(F, x, lengths):
    def masked(scores):
        hidden = F.broadcast_greater(F.arange(TIME).reshape((1, -1)), lengths.reshape((-1, 1)))
        scores = scores.reshape((BATCH, HEADS, TIME, TIME)) / 2
        return F.broadcast_add(hidden.reshape((BATCH, 1, 1, TIME)) * -1e9, scores) * 0.7

    return products(F, x, lengths, lambda F, p: F.Dropout(p, 0.3).reshape((-3, 0, 0)), masked)


def with_a_bias_for_each_head(F, x, lengths):
    bias = F.sin(F.arange(BATCH * HEADS * TIME)).reshape((-1, 1, TIME))
    return products(F, x, lengths, scale=lambda scores: F.broadcast_add(scores / 3, bias))


def with_a_trained_bias(F, x, lengths):
    return products(F, x, lengths, scale=lambda scores: F.broadcast_add(scores, x.mean((1, 2))))


def with_the_shares_read_again(F, x, lengths):
    seen = []
    y = products(F, x, lengths, lambda F, shares: seen.append(shares) or shares)
    return F.broadcast_mul(y, seen[0].max(axis=2, keepdims=True))


def with_a_product_of_inputs(F, x, lengths):
    return F.softmax(F.batch_dot(x, x, transpose_b=True) / 8)


def with_a_scale_beyond_float32(F, x, lengths):
    return products(F, x, lengths, scale=lambda scores: scores * 0.5 * 1e-30 * 1e-30)


FOUND = [
    products,
    with_dropout,
    with_an_axis_for_heads,
    interleaved,
    with_a_bias,
    with_a_mask_for_each_example,
    with_a_bias_for_each_head,
]
LEFT = [
    with_a_length_for_each_query,
    with_shared_dropout,
    with_squared_shares,
    with_a_trained_bias,
    with_the_shares_read_again,
    with_a_product_of_inputs,
    with_a_scale_beyond_float32,
]


def run(spelling, hybridized):
    class Block(gluon.HybridBlock):
        def hybrid_forward(self, F, x, lengths):
            return spelling(F, x, lengths), lengths

    block = Block()
    block.hybridize(hybridized)
    random = np.random.default_rng(0)
    x = nd.array(random.normal(size=(TIME, BATCH, HEADS * 3 * DEPTH)))
    x.attach_grad()
    mx.random.seed(0)
    with autograd.record():
        y = block(x, nd.array([TIME, 0, 4]))[0]
    y.backward(nd.array(random.normal(size=y.shape)))
    return y.asnumpy(), x.grad.asnumpy()


@pytest.mark.parametrize("spelling", FOUND + LEFT)
def test_results_and_gradients_are_those_of_the_operators(ctx, spelling):
    with ctx:
        for actual, expected in zip(run(spelling, True), run(spelling, False), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize("spelling", FOUND + LEFT)
def test_only_true_attention_runs_as_such(spelling, tmp_path):
    profiler.set_config(filename=str(tmp_path / "trace.json"), aggregate_stats=True)
    profiler.set_state("run")
    try:
        run(spelling, True)
    finally:
        profiler.set_state("stop")
    kernels = json.loads(profiler.dumps(reset=True, format="json"))["Time"]["kernel"]
    assert any("attention" in name for name in kernels) == (spelling in FOUND)
