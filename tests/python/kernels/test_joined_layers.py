"""Layers that run as one kernel, or write straight into a concatenation, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from scipy import special
from tallies import running
from test_convolution_kernels import bound

from mxnet import _core, sym

ACTIVATIONS = {
    "none": (lambda x: x, lambda x: x),
    "relu6": (lambda x: sym.clip(x, 0, 6), lambda x: x.clip(0, 6)),
    "swish": (lambda x: x * sym.sigmoid(x), lambda x: x * special.expit(x)),
    "hard swish": (lambda x: x * sym.clip(x + 3, 0, 6) / 6, lambda x: x * (x + 3).clip(0, 6) / 6),
    "leaky": (lambda x: sym.LeakyReLU(x, slope=0.1), lambda x: np.where(x > 0, x, x / 10)),
    "two relus": (lambda x: sym.relu(x) - sym.relu(-x) / 4, lambda x: np.where(x > 0, x, x / 4)),
    "relu, then more": (lambda x: sym.tanh(sym.relu(x) - 1), lambda x: np.tanh(x.clip(0) - 1)),
    "gelu": (lambda x: sym.LeakyReLU(x, act_type="gelu"), lambda x: x * special.ndtr(x)),
}


class Net:
    """A symbol and what it should give."""

    def __init__(self, *shape):
        self.random, self.weights = np.random.default_rng(0), {}
        self.x = self.y = self.random.normal(size=shape)
        self.symbol = sym.var("x")

    def convolve(self, filters, size=1, stride=1, groups=1, activation="none", pad=None):
        name, pad = f"c{len(self.weights)}", size // 2 if pad is None else pad
        shape = filters, self.y.shape[1] // groups, size, size
        w = self.random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        b = self.random.normal(size=filters)
        self.weights |= {f"{name}_weight": w, f"{name}_bias": b}
        window = {"kernel": (size,) * 2, "stride": (stride,) * 2, "pad": (pad,) * 2}
        layer = sym.Convolution(
            self.symbol, name=name, num_filter=filters, num_group=groups, **window
        )
        padded = np.pad(self.y, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
        padded = padded.reshape(len(padded), groups, -1, *padded.shape[2:])
        seen = sliding_window_view(padded, (size, size), (3, 4))[:, :, :, ::stride, ::stride]
        y = np.einsum("ngchwij,gfcij->ngfhw", seen, w.reshape(groups, -1, *shape[1:]))
        ours, reference = ACTIVATIONS[activation]
        self.symbol = ours(layer)
        self.y = reference(y.reshape(len(y), filters, *y.shape[3:]) + b[:, None, None])

    def check(self):
        actual = bound(self.symbol, self.weights, x=self.x).asnumpy()
        assert_allclose(actual, self.y, rtol=0, atol=1e-5 * np.abs(self.y).max())


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(
    ("filters", "size", "stride", "groups"),
    [(200, 1, 1, 1), (32, 3, 1, 1), (32, 5, 2, 32), (32, 3, 1, 8), (12, 3, 2, 2)],
)
def test_any_activation_joins_its_convolution(activation, filters, size, stride, groups):
    net = Net(2, 32, 15, 14)
    net.convolve(filters, size, stride, groups, activation)
    net.check()


@settings(max_examples=12)
@given(
    batch=st.integers(1, 3),
    height=st.integers(29, 33),
    first=st.sampled_from([None, 1, 3]),
    size=st.sampled_from([3, 5]),
    stride=st.integers(1, 2),
    pad=st.sampled_from([None, 0, 6]),
    activation=st.sampled_from(["relu6", "hard swish"]),
)
def test_an_inverted_residual_runs_in_bands(batch, height, first, size, stride, pad, activation):
    net = Net(batch, {None: 72, 1: 8, 3: 3}[first], height * _core.thread_count(), 150)
    x, start = net.symbol, net.y
    if first:
        net.convolve(72, first, activation=activation)
    net.convolve(72, size, stride, 72, activation, pad)
    net.convolve(8)
    if net.y.shape == start.shape:
        net.symbol, net.y = net.symbol + x, net.y + start
    with running(*["bands"] * (_core.instruction_set() != "baseline")):
        net.check()


def test_a_dense_block_and_a_channel_shuffle():
    net = Net(2, 3, 9, 7)
    net.convolve(16, 3)
    for _ in range(3):
        features, values = net.symbol, net.y
        net.symbol, net.y = sym.relu(features * 2), np.maximum(values * 2, 0)
        net.convolve(16, 3)
        net.symbol = sym.concat(features, net.symbol, sym.tanh(features))
        net.y = np.concatenate([values, net.y, np.tanh(values)], 1)
    net.symbol = net.symbol.reshape((0, -4, 2, -1, -2)).swapaxes(1, 2).reshape((0, -3, -2))
    net.y = net.y.reshape(2, 2, -1, 9, 7).swapaxes(1, 2).reshape(net.y.shape)
    net.convolve(8)
    net.check()
