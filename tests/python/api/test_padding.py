"""What lies past a sequence's length reaches no result and no gradient."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mxnet as mx
from mxnet import autograd, gluon, nd

STEPS, WIDTH = 5, 8
LENGTHS = np.array([5, 2, 0, 3])
IS_PADDING = np.arange(STEPS)[:, None] >= LENGTHS


def ctc(x, lengths):
    labels = nd.array([[1, 2], [3, 0], [0, 0], [2, 2]])
    return [nd.ctc_loss(x, labels, lengths, use_data_lengths=True)], []


def shares(x, lengths):
    each = lengths.reshape((-1, 1)).tile((1, WIDTH)).astype("int32")
    return [nd.softmax(x, each, axis=0, use_length=True)], []


def attention(x, lengths):
    query = nd.arange(4 * 3 * WIDTH).reshape((4, 3, WIDTH)).sin().astype(x.dtype)
    with autograd.pause():
        query.attach_grad()
    memory = x.swapaxes(0, 1)
    return [nd.contrib.attention(query, memory, memory, lengths, heads=1, use_length=True)], [query]


def last_step(x, lengths):
    return [nd.SequenceLast(x, lengths, use_sequence_length=True)], []


def with_weights(block, x, run):
    block.cast(x.dtype)
    block.initialize(mx.init.Uniform(0.5))
    outputs, states = run()
    return [outputs, *states], [weight.data() for weight in block.collect_params().values()]


def states_for(block, x):
    return block.begin_state(len(LENGTHS), dtype=x.dtype)


def layer(kind, **options):
    def run(x, lengths):
        net = kind(3, input_size=WIDTH, use_sequence_length=True, **options)
        return with_weights(net, x, lambda: net(x, states_for(net, x), sequence_length=lengths))

    return run


def unrolled(x, lengths):
    cell = gluon.rnn.BidirectionalCell(*(gluon.rnn.GRUCell(3, input_size=WIDTH) for _ in "lr"))
    return with_weights(cell, x, lambda: cell.unroll(STEPS, x, None, "TNC", True, lengths))


def looped(x, lengths):
    cell = gluon.rnn.LSTMCell(3, input_size=WIDTH)
    unroll = gluon.contrib.rnn.rnn_cell.dynamic_unroll
    return with_weights(cell, x, lambda: unroll(cell, x, states_for(cell, x), valid_length=lengths))


USES = {
    "ctc": (ctc, "float32"),
    "softmax": (shares, "float32"),
    **{f"attention in {dtype}": (attention, dtype) for dtype in ("float16", "float32", "float64")},
    "SequenceLast": (last_step, "float32"),
    "LSTM": (layer(gluon.rnn.LSTM, bidirectional=True), "float32"),
    "GRU": (layer(gluon.rnn.GRU, num_layers=2), "float32"),
    "unroll": (unrolled, "float32"),
    "dynamic_unroll": (looped, "float32"),
}


def results_with(padding, use, dtype):
    values = np.random.default_rng(0).normal(size=(STEPS, len(LENGTHS), WIDTH))
    values[IS_PADDING] = padding
    x = nd.array(values, dtype=dtype)
    x.attach_grad()
    mx.random.seed(0)
    with autograd.record():
        outputs, others = use(x, nd.array(LENGTHS))
        total = sum(y.sin().sum() for y in outputs)
    total.backward()
    return [array.asnumpy() for array in (x.grad, *outputs, *(w.grad for w in others))]


def check(name):
    expected = results_with(0, *USES[name])
    assert expected[0][~IS_PADDING].any()
    assert not expected[0][IS_PADDING].any()
    for padding in np.nan, np.inf, 1e4:
        for found, clean in zip(results_with(padding, *USES[name]), expected, strict=True):
            assert np.isfinite(found).all()
            assert_array_equal(found, clean)


@pytest.mark.parametrize("name", USES)
def test_any_padding_gives_what_zeros_give(name):
    check(name)


@pytest.mark.parametrize("name", ["attention in float16", "attention in float32"])
def test_the_same_on_a_gpu(name, gpu):
    with gpu:
        check(name)


def test_softmax_ignores_the_gradient_that_comes_back_for_its_padding():
    x = nd.zeros((1, 3))
    x.attach_grad()
    with autograd.record():
        y = nd.softmax(x, nd.array([2], dtype="int32"), use_length=True)
    y.backward(nd.array([[4, 0, np.nan]]))
    assert_array_equal(x.grad.asnumpy(), [[1, -1, 0]])


def test_the_margin_of_max_pooling_never_takes_the_gradient(ctx):
    x = nd.full((1, 1, 2), -np.inf, ctx, "float64")
    x.attach_grad()
    with autograd.record():
        y = nd.Pooling(x, kernel=(3,), pad=(1,), pool_type="max")
    y.backward()
    assert_array_equal(x.grad.asnumpy(), [[[2, 0]]])
