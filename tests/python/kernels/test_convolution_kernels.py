"""Convolutions and products wide enough to reach the tuned float32 kernels, against NumPy."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from tallies import running

from mxnet import _core, autograd, gluon, nd, sym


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
    axes = zip(size, window["kernel"], window["dilate"], window["pad"], strict=True)
    assume(all(n + 2 * p > (k - 1) * d for n, k, d, p in axes))
    check(batch, channels, filters, size, **window)


def check(batch, channels, filters, size, kernel, **window):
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


@settings(max_examples=40)
@given(
    batch=st.sampled_from([1, 3, 9]),
    channels=st.sampled_from([32, 48, 160]),
    filters=st.sampled_from([32, 64, 96]),
    size=pairs(7, 27),
    pad=pairs(0, 3),
)
def test_wide_3x3_convolutions_of_stride_one(batch, channels, filters, size, pad):
    check(batch, channels, filters, size, (3, 3), stride=(1, 1), dilate=(1, 1), pad=pad)


IM2COL = ["panel GEMM", "im2col data gradient", "im2col weight gradient"]


@pytest.mark.parametrize(
    ("channels", "kernel", "stride", "kernels"),
    [
        (
            64,
            3,
            1,
            {
                "avx2": ["winograd", "winograd weight gradient"],
                "avx512": ["winograd", "winograd weight gradient"],
            },
        ),
        (64, 3, 2, {"avx2": IM2COL, "avx512": ["im2col data gradient", "oneDNN convolution"]}),
        (
            64,
            1,
            1,
            {
                "avx2": ["panel GEMM", "im2col weight gradient"],
                "avx512": ["pointwise weight gradient"],
            },
        ),
        (3, 5, 1, {"avx2": IM2COL[1:], "avx512": ["im2col data gradient"]}),
    ],
)
def test_usual_layers_get_their_kernels(channels, kernel, stride, kernels):
    window = {"stride": (stride,) * 2, "dilate": (1, 1), "pad": (kernel // 2,) * 2}
    with running(*kernels.get(_core.instruction_set(), ["oneDNN convolution"])):
        check(2 * _core.thread_count(), channels, 32, (15, 16), (kernel, kernel), **window)


@pytest.mark.parametrize(
    ("shape", "filters", "kernel", "stride", "pad"),
    [
        ((4, 3, 32, 32), 16, (1, 1), (2, 2), (0, 0)),
        ((4, 4, 180), 2, (1,), (2,), (0,)),
        ((2, 12, 28, 28), 8, (1, 1), (2, 2), (0, 0)),
        ((2, 16, 4, 2, 2), 16, (4, 1, 1), (2, 1, 1), (3, 0, 0)),
        ((1, 32, 6, 8, 6), 16, (7, 7, 5), (2, 2, 1), (3, 3, 2)),
    ],
)
def test_weight_gradients_that_onednn_gets_wrong(shape, filters, kernel, stride, pad):
    values = np.random.default_rng(0).integers(-4, 5, shape)
    window = {"kernel": kernel, "stride": stride, "pad": pad}
    w = nd.ones((filters, shape[1], *kernel))
    w.attach_grad()
    with autograd.record():
        y = nd.Convolution(nd.array(values), w, no_bias=True, num_filter=filters, **window)
    y.backward()
    axes = tuple(range(2, len(shape)))
    padded = np.pad(values, [(0, 0), (0, 0), *((p, p) for p in pad)])
    seen = sliding_window_view(padded, kernel, axes)[
        (..., *(slice(None, None, s) for s in stride), *[slice(None)] * len(axes))
    ]
    assert (w.grad.asnumpy() == seen.sum((0, *axes))).all()


def test_weight_gradient_of_a_strided_atrous_convolution():
    check(2, 16, 16, (2, 59), (1, 3), stride=(1, 2), dilate=(1, 17), pad=(0, 17))


def test_a_residual_where_unused_columns_equal_the_padding():
    layer = {"kernel": (3,), "stride": (7,), "dilate": (3,), "pad": (3,), "num_filter": 64}
    y = sym.Convolution(sym.var("x"), sym.var("w"), no_bias=True, **layer) + sym.var("skip")
    (actual,) = y.eval(
        x=nd.ones((2, 64, 14)), w=nd.ones((64, 64, 3)), skip=nd.full((2, 64, 2), 1000)
    )
    assert (actual.asnumpy() == [1000 + 2 * 64, 1000 + 3 * 64]).all()


@pytest.mark.parametrize("kernel", [1, 3, 5])
@pytest.mark.parametrize("channels", [3, 64])
def test_a_fused_relu_passes_nan_and_stops_minus_infinity(channels, kernel):
    x = np.ones((1, channels, 20, 20))
    x[0, 0, 4, 5], x[0, 1, 12, 13], x[0, 2, 13, 5] = -np.inf, np.nan, np.inf
    y = sym.Convolution(sym.var("x"), name="c", kernel=(kernel,) * 2, num_filter=64, no_bias=True)
    actual = bound(sym.relu(y), {"c_weight": np.ones((64, channels, kernel, kernel))}, x=x)
    sums = sliding_window_view(x[0], (kernel,) * 2, (1, 2)).sum((0, 3, 4))
    assert_allclose(actual.asnumpy(), np.broadcast_to(np.maximum(sums, 0), actual.shape), rtol=1e-5)


@pytest.mark.parametrize("kernel", [1, 3])
def test_many_channels(kernel):
    check(
        8, 800, 288, (8, 7), (kernel, kernel), stride=(1, 1), dilate=(1, 1), pad=(kernel // 2,) * 2
    )


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize(("channels", "filters"), [(1, 1), (3, 40), (72, 17)])
def test_1x1_convolutions(channels, filters, stride):
    check(6, channels, filters, (23, 18), (1, 1), stride=(stride,) * 2, dilate=(1, 1), pad=(0, 0))


def bound(symbol, weights, **inputs):
    """A block whose weights are parameters, and so packed."""
    block = gluon.SymbolBlock(symbol, [sym.var(name) for name in inputs])
    for name, parameter in block.collect_params().items():
        parameter.shape = weights[name].shape
        parameter.initialize()
        parameter.set_data(nd.array(weights[name]))
    return block(*map(nd.array, inputs.values()))


@settings(max_examples=60)
@given(
    batch=st.integers(1, 3),
    channels=st.sampled_from([5, 32, 80, 800]),
    filters=st.sampled_from([7, 24, 64, 96]),
    size=pairs(1, 22),
    kernel=st.sampled_from([1, 3]),
    top=st.sampled_from([None, np.inf, 6]),
)
def test_packed_weights_with_an_epilogue(batch, channels, filters, size, kernel, top):
    random = np.random.default_rng(0)
    x, skip = (random.normal(size=(batch, c, *size)) for c in (channels, filters))
    w, b = random.normal(size=(filters, channels, kernel, kernel)), random.normal(size=filters)
    window = {"stride": (1, 1), "dilate": (1, 1), "pad": (kernel // 2,) * 2}
    y = sym.Convolution(sym.var("x"), name="c", kernel=w.shape[2:], num_filter=filters, **window)
    y = y + sym.var("skip")
    expected = numpy_convolution(x, w, skip, **window)[0] + b[:, None, None] + skip
    limit = 1e-5 * np.abs(expected).max()
    if top is not None:
        y, expected = sym.relu(y) if top == np.inf else sym.clip(y, 0, top), expected.clip(0, top)
    actual = bound(y, {"c_weight": w, "c_bias": b}, x=x, skip=skip)
    assert_allclose(actual.asnumpy(), expected, rtol=0, atol=limit)


@settings(max_examples=60)
@given(
    rows=st.sampled_from([1, 8, 13, 150, 301]),
    depth=st.sampled_from([1, 70, 768, 1601, 2048]),
    units=st.sampled_from([1, 16, 45, 200]),
    transposed=st.booleans(),
)
def test_packed_dense_layers(rows, depth, units, transposed):
    random = np.random.default_rng(0)
    x, skip, w = (random.normal(size=s) for s in [(rows, depth), (rows, units), (units, depth)])
    b = random.normal(size=units)
    source = sym.transpose(sym.var("x")) if transposed else sym.var("x")
    y = sym.FullyConnected(source, name="f", num_hidden=units) + sym.var("skip")
    with running(*["panel GEMM"] * (rows >= 8)):
        actual = bound(y, {"f_weight": w, "f_bias": b}, x=x.T if transposed else x, skip=skip)
    expected = x @ w.T + b + skip
    assert_allclose(actual.asnumpy(), expected, rtol=0, atol=1e-5 * np.abs(expected).max())


@settings(max_examples=60)
@given(
    rows=st.sampled_from([15, 16, 37, 301]),
    depth=st.sampled_from([128, 333, 2048]),
    units=st.sampled_from([32, 45, 700]),
    margin=st.sampled_from([0, 3]),
)
def test_dense_layers_whose_weights_change(rows, depth, units, margin):
    random = np.random.default_rng(0)
    x, w = (random.normal(size=(count, depth + margin)) for count in (rows, units))
    left, right = (sym.var(name).slice_axis(axis=1, begin=margin, end=None) for name in "xw")
    generated = _core.instruction_set() == "avx512" and rows >= 16 and rows * depth * units >= 2**20
    with running(*["oneDNN matmul"] * generated):
        actual = bound(
            sym.FullyConnected(left, right, num_hidden=units, no_bias=True), {}, x=x, w=w
        )
    expected = x[:, margin:] @ w[:, margin:].T
    assert_allclose(actual.asnumpy(), expected, rtol=0, atol=1e-5 * np.abs(expected).max())


@settings(max_examples=40)
@given(
    channels=st.sampled_from([5, 8, 21, 48]),
    size=pairs(3, 40),
    stride=pairs(1, 2),
    pad=pairs(0, 2),
    bias=st.booleans(),
)
def test_clipped_depthwise_convolutions_pass_nan_on(channels, size, bias, **window):
    random = np.random.default_rng(0)
    x, w = 3 * random.normal(size=(2, channels, *size)), random.normal(size=(channels, 1, 3, 3))
    x[1, 2, 1, 1] = np.nan
    b = random.normal(size=channels) * bias
    layer = {"kernel": (3, 3), "num_filter": channels, "num_group": channels, "no_bias": not bias}
    y = sym.clip(sym.Convolution(sym.var("x"), name="c", **layer, **window), 0, 6)
    ours = channels >= 8 and _core.instruction_set() != "baseline"
    with running("grouped" if ours else "oneDNN convolution"):
        actual = bound(y, {"c_weight": w, "c_bias": b}, x=x).asnumpy()
    for c in range(channels):
        like = np.zeros(actual[:, [c]].shape)
        plain = numpy_convolution(x[:, [c]], w[[c]], like, dilate=(1, 1), **window)[0]
        assert_allclose(actual[:, [c]], (plain + b[c]).clip(0, 6), rtol=0, atol=1e-5)
