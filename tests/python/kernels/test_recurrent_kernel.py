"""The float32 recurrent kernel, against the cell's equations in float64."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from tallies import running

from mxnet import autograd, nd


def spelled_out(x, w, r, bias, h, c):
    outputs = []
    for step in x:
        gates = nd.dot(step, w.T) + nd.dot(h, r.T) + bias
        i, f, g, o = nd.split(gates, 4)
        c = nd.sigmoid(f) * c + nd.sigmoid(i) * nd.tanh(g)
        h = nd.sigmoid(o) * nd.tanh(c)
        outputs.append(h)
    return [nd.stack(*outputs), h, c]


def fused(x, w, r, bias, h, c):
    parameters = nd.concat(w.reshape(-1), r.reshape(-1), bias, nd.zeros_like(bias), dim=0)
    layer = {"mode": "lstm", "state_size": r.shape[1], "num_layers": 1, "state_outputs": True}
    y, h, c = nd.RNN(x, parameters, h.expand_dims(0), c.expand_dims(0), **layer)
    return [y, h[0], c[0]]


@settings(max_examples=25)
@given(
    steps=st.integers(1, 5),
    batch=st.sampled_from([1, 5, 8, 13, 301]),
    inputs=st.sampled_from([1, 19]),
    units=st.sampled_from([1, 8, 37]),
)
def test_results_and_gradients(steps, batch, inputs, units):
    random = np.random.default_rng(0)
    states = [(batch, units)] * 2
    shapes = [
        (steps, batch, inputs),
        (4 * units, inputs),
        (4 * units, units),
        (4 * units,),
        *states,
    ]
    values = [random.normal(size=shape) / 2 for shape in shapes]
    heads = [random.normal(size=shape) for shape in [(steps, batch, units), *states]]

    def evaluate(layer, dtype):
        operands = [nd.array(value, dtype=dtype) for value in values]
        predicted = layer(*operands)
        for operand in operands:
            operand.attach_grad()
        with autograd.record():
            results = layer(*operands)
        autograd.backward(results, [nd.array(head, dtype=dtype) for head in heads])
        return [a.asnumpy() for a in predicted + results + [operand.grad for operand in operands]]

    with running("recurrence by sequences" if batch >= 8 else "recurrence by units"):
        pairs = zip(evaluate(fused, "float32"), evaluate(spelled_out, "float64"), strict=True)
    for actual, expected in pairs:
        assert_allclose(actual, expected, rtol=0, atol=1e-5 * max(1, np.abs(expected).max()))


def test_weights_learn_from_an_input_without_a_gradient():
    random = np.random.default_rng(0)
    x = random.normal(size=(3, 8, 5))
    shapes = [(24, 5), (24, 6), (24,), (8, 6), (8, 6)]
    first = [random.normal(size=shape) / 2 for shape in shapes]

    def gradients(layer, dtype):
        operands = [nd.array(value, dtype=dtype) for value in first]
        for operand in operands:
            operand.attach_grad()
        with autograd.record():
            y = layer(nd.array(x, dtype=dtype), *operands)[0]
        y.backward()
        return [operand.grad.asnumpy() for operand in operands]

    with running("recurrence by sequences"):
        pairs = zip(gradients(fused, "float32"), gradients(spelled_out, "float64"), strict=True)
    for actual, expected in pairs:
        assert_allclose(actual, expected, rtol=0, atol=1e-5 * max(1, np.abs(expected).max()))


@pytest.mark.parametrize("batch", [2, 9])
@pytest.mark.parametrize(
    ("mode", "gates"), [("rnn_relu", 1), ("rnn_tanh", 1), ("gru", 3), ("lstm", 4)]
)
def test_nan_reaches_the_rest_of_its_sequence_and_no_other(mode, gates, batch):
    x = np.ones((3, batch, 8))
    x[1, 1, 4] = np.nan
    states = [nd.zeros((1, batch, 8))] * (2 if mode == "lstm" else 1)
    with running("recurrence by sequences" if batch >= 8 else "recurrence by units"):
        y = nd.RNN(
            nd.array(x),
            nd.full(gates * 8 * 18, 0.01),
            *states,
            state_size=8,
            num_layers=1,
            mode=mode,
        )
    expected = np.zeros(y.shape, bool)
    expected[1:, 1] = True
    assert (np.isnan(y.asnumpy()) == expected).all()
