"""Convolutions wide enough to reach the tuned float32 kernels, against NumPy."""

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mxnet import autograd, nd


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


def numpy_convolution(x, w, head, stride, dilate, pad):
    """Return the output, and the gradients of (output * head).sum() for x and w."""
    padded = np.pad(x, [(0, 0), (0, 0), *((p, p) for p in pad)])
    y, dx, dw = np.zeros_like(head), np.zeros_like(padded), np.zeros_like(w)
    for i, j in np.ndindex(w.shape[2:]):
        rows, columns = (
            slice(tap * d, tap * d + (n - 1) * s + 1, s)
            for tap, d, s, n in zip((i, j), dilate, stride, head.shape[2:], strict=True)
        )
        seen = padded[:, :, rows, columns]
        y += np.einsum("nchw,fc->nfhw", seen, w[:, :, i, j], optimize=True)
        dx[:, :, rows, columns] += np.einsum("nfhw,fc->nchw", head, w[:, :, i, j], optimize=True)
        dw[:, :, i, j] = np.einsum("nfhw,nchw->fc", head, seen, optimize=True)
    return y, dx[:, :, pad[0] : pad[0] + x.shape[2], pad[1] : pad[1] + x.shape[3]], dw


@settings(max_examples=150)
@given(
    batch=st.integers(1, 5),
    channels=st.sampled_from([3, 6, 23, 64, 200]),
    filters=st.sampled_from([7, 16, 47, 64, 176]),
    size=pairs(1, 20),
    kernel=pairs(1, 4),
    stride=pairs(1, 3),
    dilate=pairs(1, 2),
    pad=pairs(0, 3),
)
def test_output_and_both_gradients(batch, channels, filters, size, **window):
    kernel = window.pop("kernel")
    axes = zip(size, kernel, window["dilate"], window["pad"], strict=True)
    assume(all(n + 2 * p > (k - 1) * d for n, k, d, p in axes))
    random = np.random.default_rng(0)
    x0, w0 = (
        random.normal(size=(batch, channels, *size)),
        random.normal(size=(filters, channels, *kernel)),
    )
    x, w = nd.array(x0), nd.array(w0)
    x.attach_grad()
    w.attach_grad()
    with autograd.record():
        y = nd.Convolution(x, w, kernel=kernel, num_filter=filters, no_bias=True, **window)
    head = random.normal(size=y.shape)
    y.backward(nd.array(head))
    for actual, expected in zip(
        (y, x.grad, w.grad), numpy_convolution(x0, w0, head, **window), strict=True
    ):
        assert_allclose(
            actual.asnumpy(), expected, rtol=0, atol=1e-5 * max(1, np.abs(expected).max())
        )
