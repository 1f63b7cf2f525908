"""Keys drawn by Hypothesis, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal

from mxnet import autograd, nd


@st.composite
def arrays_and_keys(draw):
    shape = draw(hnp.array_shapes(min_dims=1, max_dims=4, max_side=4))
    values = np.arange(np.prod(shape), dtype="f").reshape(shape)
    if draw(st.booleans()):
        return values, draw(hnp.basic_indices(shape, allow_newaxis=True))
    picked = draw(hnp.array_shapes(max_dims=2, max_side=3))
    key = []
    for size in shape[: draw(st.integers(1, len(shape)))]:
        position = st.integers(-size, size - 1)
        key += [None] * draw(st.integers(0, 1))
        key.append(
            draw(position | st.slices(size) | hnp.arrays(np.int64, picked, elements=position))
        )
    return values, tuple(key)


def on_device(key):
    if not isinstance(key, tuple):
        return key
    return tuple(nd.array(entry) if isinstance(entry, np.ndarray) else entry for entry in key)


@settings(max_examples=400)
@given(arrays_and_keys())
def test_reading_matches_numpy(case):
    values, key = case
    for spelled in (key, on_device(key)):
        assert_array_equal(
            nd.array(values)[spelled].asnumpy(), np.atleast_1d(values[key]), strict=True
        )


@settings(max_examples=400)
@given(arrays_and_keys(), st.sampled_from(["number", "whole", "row"]))
def test_writing_matches_numpy(case, kind):
    values, key = case
    shape = values[key].shape
    shape = {"number": (), "whole": shape, "row": shape[-1:]}[kind]
    update = -1 - np.arange(np.prod(shape), dtype="f").reshape(shape) if shape else -1.0
    array = nd.array(values)
    array[key] = update
    values[key] = update
    assert_array_equal(array.asnumpy(), values)


@settings(max_examples=200)
@given(arrays_and_keys().filter(lambda case: case[0][case[1]].size))
def test_the_gradient_counts_how_often_each_element_is_read(case):
    values, key = case
    x = nd.array(values)
    x.attach_grad()
    with autograd.record():
        y = x[key] * 1
    y.backward()
    counts = np.bincount(np.ravel(values[key]).astype(int), minlength=values.size)
    assert_array_equal(x.grad.asnumpy().ravel(), counts)


def test_a_boolean_key_is_a_mask():
    values = np.arange(24, dtype="f").reshape(2, 3, 4)
    mask = values[..., 0] % 8 == 0
    assert_array_equal(nd.array(values)[nd.array(mask, dtype="bool")].asnumpy(), values[mask])


def test_a_large_integer_is_written_exactly():
    x = nd.zeros(2, dtype="int64")
    x[1] = 2**60 + 1
    assert x.asnumpy().tolist() == [0, 2**60 + 1]


@pytest.mark.parametrize(
    "key",
    [
        4,
        -5,
        (0, 3),
        (0, 0, 0),
        [4],
        [0, -5],
        ([0, 1], [1, 3]),
        ([0, 1], [0, 1, 2]),
        np.ones(3, bool),
    ],
)
def test_a_key_that_does_not_fit_is_an_index_error(key):
    with pytest.raises(IndexError):
        nd.zeros((4, 3))[key]


def test_a_bad_position_in_an_array_is_raised_once_where_the_result_is_read():
    x = nd.ones((4, 3))
    doomed = x[nd.array([0, 1]), nd.array([1, 3])] + 1
    assert (x + 1).sum().asscalar() == 24
    with pytest.raises(IndexError, match="out of range"):
        doomed.asnumpy()
    nd.waitall()


def test_a_value_that_does_not_fit_is_refused():
    with pytest.raises(
        ValueError, match=r"\(2,\) cannot be written to a selection of shape \(3,\)"
    ):
        nd.zeros((4, 3))[0] = [1, 2]
