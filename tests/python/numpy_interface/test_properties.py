"""Indexing, broadcasting and reductions of random shapes, against NumPy."""

import operator

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import mxnet as mx

SHAPES = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4)


def numbered(shape, dtype="float32"):
    return (np.arange(np.prod(shape, dtype=int)) % 7 + 1).reshape(shape).astype(dtype)


def assert_same(ours, expected):
    assert type(ours) is mx.np.ndarray and ours.shape == np.shape(expected)
    np.testing.assert_allclose(ours.asnumpy(), expected, 1e-6)


@st.composite
def keyed(draw):
    """A shape, and a key with a mask or positions for some of its axes."""
    shape, key, axis = draw(SHAPES), [], 0
    picked = draw(st.sampled_from([None, "mask", "positions"]))
    if picked is None:
        return shape, draw(hnp.basic_indices(shape, allow_newaxis=True))
    while axis < len(shape):
        size, width = shape[axis], 1
        kind = draw(st.sampled_from(["slice", "integer", picked])) if size else "slice"
        positions = st.integers(-size, max(size - 1, 0))
        if kind == "mask":
            width, picked = draw(st.integers(0, len(shape) - axis)), "slice"
            key.append(draw(hnp.arrays(bool, shape[axis : axis + width])))
        elif kind == "positions":
            own = draw(st.sampled_from([(), (2,), (3, 1)]))
            key.append(draw(hnp.arrays(np.int64, own, elements=positions)))
        else:
            key.append(draw(st.slices(size) if kind == "slice" else positions))
        key += [None] * draw(st.booleans())
        axis += width
    return shape, tuple(key)


def on_device(key):
    if isinstance(key, tuple):
        return tuple(map(on_device, key))
    return mx.np.array(key) if isinstance(key, np.ndarray) else key


@given(keyed())
def test_reading(case):
    shape, key = case
    values = np.arange(np.prod(shape, dtype=int), dtype="float32").reshape(shape)
    array = mx.np.array(values)
    assert_same(array[on_device(key)], values[key])
    array.attach_grad()
    with mx.autograd.record():
        chosen = array[on_device(key)]
        total = chosen.sum() + 0 * array.sum()
    total.backward()
    counts = np.bincount(np.ravel(values[key]).astype(int), minlength=values.size)
    assert_same(array.grad, counts.reshape(shape))


@given(keyed(), st.booleans())
def test_writing(case, with_number):
    shape, key = case
    values = numbered(shape)
    array = mx.np.array(values)
    new = -2 if with_number else np.asarray(-values[key])
    array[on_device(key)] = new if with_number else mx.np.array(new)
    values[key] = new
    assert_same(array, values)


@given(
    hnp.mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=3, max_dims=4),
    st.sampled_from(["add", "sub", "mul", "truediv", "mod", "lt", "eq"]),
    st.lists(st.sampled_from(["int8", "int32", "int64", "float32", "float64"]), min_size=2),
)
def test_broadcasting(shapes, name, dtypes):
    operands, function = list(map(numbered, shapes.input_shapes, dtypes)), getattr(operator, name)
    assert_same(function(*map(mx.np.array, operands)), function(*operands))


@given(SHAPES, st.sampled_from(["sum", "mean", "var", "max", "min", "all", "any"]), st.data())
def test_reductions(shape, name, data):
    if name in ("max", "min", "mean", "var"):
        shape = tuple(size + 1 for size in shape)
    values = numbered(shape, data.draw(st.sampled_from(["float64", "int32", "bool"])))
    axis = data.draw(st.none() | hnp.valid_tuple_axes(len(shape)))
    options = {"axis": axis, "keepdims": data.draw(st.booleans())}
    expected = getattr(np, name)(values, **options)
    assert_same(getattr(mx.np, name)(mx.np.array(values), **options), expected)
