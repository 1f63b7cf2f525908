"""Softmax and the norms keep a short row in registers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mxnet import autograd, nd

# Around the widths of a pack, of a warp's share and of a block's, which is the limit.
LENGTHS = [2, 7, 8, 33, 512, 520, 1023, 4095, 4096, 4097, 4104]


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def launched(counter, work):
    nd.waitall()
    before = counter("kernel_launches")
    result = work()
    nd.waitall()
    return result, counter("kernel_launches") - before


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float16", 2e-3)])
@pytest.mark.parametrize("length", LENGTHS)
def test_softmax_and_its_gradient_take_one_launch_each(gpu, counter, length, dtype, tolerance):
    values, heads = np.random.default_rng(length).standard_normal((2, 11, length)).astype(dtype)
    x, head = nd.array(values, gpu, dtype), nd.array(heads, gpu, dtype)
    x.attach_grad()
    with autograd.record():
        y, forward = launched(counter, x.softmax)
    _, backward = launched(counter, lambda: y.backward(head))
    expected = softmax(values.astype("float64"))
    assert_allclose(y.asnumpy(), expected, rtol=tolerance, atol=1e-7)
    gradient = expected * (heads - (heads * expected).sum(-1, keepdims=True))
    assert_allclose(x.grad.asnumpy(), gradient, atol=tolerance * np.abs(gradient).max())
    assert ((forward, backward) == (1, 1)) == (length <= 4096)


@pytest.mark.parametrize("skipped", [0, 1])
@pytest.mark.parametrize("length", [8, 768, 4096])
def test_layer_norm_takes_one_launch_wherever_its_data_starts(gpu, counter, length, skipped):
    random = np.random.default_rng(length)
    values = random.standard_normal(skipped + 5 * length).astype("float32") + 3
    gamma, beta = random.standard_normal((2, length)).astype("float32")
    arrays = (
        nd.array(values, gpu)[skipped:].reshape(5, length),
        nd.array(gamma, gpu),
        nd.array(beta, gpu),
    )
    (y, mean, _), launches = launched(counter, lambda: nd.LayerNorm(*arrays, output_mean_var=True))
    x = values[skipped:].reshape(5, length).astype("float64")
    centered = x - x.mean(1, keepdims=True)
    assert_allclose(
        y.asnumpy(), centered / np.sqrt(x.var(1, keepdims=True) + 1e-5) * gamma + beta, atol=1e-5
    )
    assert_allclose(mean.asnumpy()[:, 0], x.mean(1), rtol=1e-6)
    assert launches == 1


def test_nan_stays_in_its_row(gpu):
    values = np.ones((40, 24), "float32")
    values[17, 23] = np.nan
    assert_allclose(nd.array(values, gpu).softmax().asnumpy(), softmax(values), rtol=1e-6)
