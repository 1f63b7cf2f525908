"""What Winograd's method would spoil is computed directly, and nothing else is."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from tallies import running
from test_convolution_kernels import bound, numpy_convolution

from mxnet import _core, autograd, nd, sym

pytestmark = [
    pytest.mark.skipif(_core.instruction_set() == "baseline", reason="the kernels need AVX2"),
    pytest.mark.filterwarnings("ignore:invalid value"),
]
WINDOW = {"stride": (1, 1), "dilate": (1, 1), "pad": (1, 1)}
LAYER = {"kernel": (3, 3), "num_filter": 32, "no_bias": True, **WINDOW}
BOTH = "winograd", "winograd weight gradient"
FALLBACK = "winograd fallback"


@pytest.fixture
def operands():
    """The image, the weight and the gradient of the output. No sum of them cancels."""
    random = np.random.default_rng(0)
    return [random.uniform(0.5, 1, s) for s in [(2, 32, 14, 15), (32, 32, 3, 3), (2, 32, 14, 15)]]


def check(x0, w0, head):
    """Each element is held to its own size."""
    x, w = nd.array(x0), nd.array(w0)
    x.attach_grad()
    w.attach_grad()
    with autograd.record():
        y = nd.Convolution(x, w, **LAYER)
    y.backward(nd.array(head))
    expected = numpy_convolution(x0, w0, head, **WINDOW)
    for actual, wanted in zip((y, x.grad, w.grad), expected, strict=True):
        assert_allclose(actual.asnumpy(), wanted, rtol=2e-5)
    packed = bound(sym.Convolution(sym.var("x"), name="c", **LAYER), {"c_weight": w0}, x=x0)
    assert_allclose(packed.asnumpy(), expected[0], rtol=2e-5)


@pytest.mark.parametrize("scale", [1, 1e-12, 1e9])
def test_even_data_needs_no_fallback(operands, scale):
    with running(*BOTH, without=[FALLBACK]):
        check(operands[0] * scale, *operands[1:])


def test_data_after_a_relu_needs_no_fallback():
    x, w = nd.random.normal(shape=(8, 64, 14, 14)).relu(), nd.random.normal(shape=(32, 64, 3, 3))
    x.attach_grad()
    w.attach_grad()
    with running(*BOTH, without=[FALLBACK]):
        with autograd.record():
            y = nd.Convolution(x, w, **LAYER).relu()
        y.backward(nd.random.normal(shape=y.shape))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e6, 1e36])
@pytest.mark.parametrize("pixel", [(0, 0), (5, 6), (13, 7)])
@pytest.mark.parametrize("operand", [0, 2], ids=["image", "gradient"])
def test_an_odd_value_reaches_only_its_own_windows(operands, operand, pixel, value):
    operands[operand][(1, 5, *pixel)] = value
    with running(*BOTH, FALLBACK):
        check(*operands)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_an_odd_weight_reaches_only_its_own_terms(operands, value):
    operands[1][3, 4, 0, 2] = value
    with running(*BOTH, FALLBACK):
        check(*operands)


def test_holes_in_a_mask_give_exact_zeros(operands):
    x, w, head = operands
    mask = np.random.default_rng(1).random((2, 1, 14, 15)) > 0.9
    with running(*BOTH, FALLBACK):
        check(x * mask, w, head * mask)


def test_a_marker_for_missing_data_does_not_blur_a_masked_loss(operands):
    x, w, head = operands
    x[:, :, 5:7, 5:7] = 1e7
    head[:, :, 4:8, 4:8] = 0
    with running(*BOTH, FALLBACK):
        check(x, w, head)
