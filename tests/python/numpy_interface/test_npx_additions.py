"""What MXNet 2.0 adds to mx.npx."""

import numpy
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from mxnet import autograd, np, npx


def test_functions_that_2_0_adds_to_npx():
    x, mask = np.array([[1, 2, 3], [4, 5, 6]]), np.array([[1, 0, 1], [0, 0, 0]], "bool")
    kept, values = special.softmax([1, 3]), x.asnumpy()
    x.attach_grad()
    with autograd.record():
        logs = npx.masked_log_softmax(x, mask)
        first = logs[0, 0]
    first.backward()
    assert_allclose(x.grad, [[1 - kept[0], 0, -kept[1]], [0, 0, 0]], atol=1e-6)
    for shares in npx.masked_softmax(x, mask), np.exp(logs):
        assert_allclose(shares, [[kept[0], 0, kept[1]], [0, 0, 0]], atol=1e-6)
    assert_allclose(npx.digamma(x), special.digamma(values), rtol=1e-5)
    assert_allclose(npx.activation(x, "log_sigmoid"), special.log_expit(values), rtol=1e-5)
    assert_allclose(
        npx.activation(x, "mish"), values * numpy.tanh(numpy.logaddexp(0, values)), 1e-6
    )
    places = np.array([[1, 1], [-1, 2]], "int32")
    assert_array_equal(npx.index_add(x, places, np.array([10, 20])), [[1, 2, 3], [4, 5, 36]])
    assert_array_equal(npx.index_update(x, places[0], np.array(0)), [[1, 2, 3], [0, 0, 0]])
    with pytest.raises(IndexError):
        npx.index_add(x, places + 1, np.ones(2)).asnumpy()
