import copy
import operator
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import nd

DTYPES = ["float32", "float64", "float16", "uint8", "int8", "int32", "int64"]
ARITHMETIC = [
    operator.add,
    operator.sub,
    operator.mul,
    operator.truediv,
    operator.mod,
    operator.pow,
]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@pytest.mark.parametrize("op", ARITHMETIC + COMPARISONS)
def test_python_operators_take_arrays_and_numbers_on_either_side(op):
    a, b = np.array([[1, 2, 3], [4, 5, 6]], "f"), np.array([2, 5, 1.5], "f")
    assert_allclose(op(nd.array(a), nd.array(b)).asnumpy(), op(a, b), rtol=1e-6)
    assert_allclose(op(nd.array(a), 2).asnumpy(), op(a, 2), rtol=1e-6)
    assert_allclose(op(np.float32(2), nd.array(a)).asnumpy(), op(2, a), rtol=1e-6)


@pytest.mark.parametrize(
    "op", [operator.iadd, operator.isub, operator.imul, operator.itruediv, operator.imod]
)
def test_augmented_assignment_writes_in_place(op):
    values = np.arange(1, 7, dtype="f").reshape(2, 3)
    whole = nd.array(values)
    op(op(whole[1], 4), whole[0])
    op(op(values[1], 4), values[0])
    assert_allclose(whole.asnumpy(), values, rtol=1e-6)


@pytest.mark.parametrize("source", [*DTYPES, "bool"])
@pytest.mark.parametrize("target", [*DTYPES, "bool"])
def test_astype_converts_as_numpy_does(source, target):
    values = np.array([0, 1, 2.75, 100]).astype(source)
    result = nd.array(values, dtype=source).astype(target)
    assert result.dtype is np.dtype(target).type
    assert_array_equal(result.asnumpy(), values.astype(target))


def test_bfloat16_rounds_to_nearest_even():
    values = nd.array(
        [1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-8 + 2**-20, np.nan, -np.inf], dtype="bfloat16"
    )
    assert_array_equal(
        values.astype("float32").asnumpy(), [1, 1 + 2**-6, 1 + 2**-7, np.nan, -np.inf]
    )


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32", "int64"])
def test_integers_wrap_and_never_trap(dtype):
    limits = np.iinfo(dtype)
    values = np.array([limits.min, limits.max, 7], dtype)
    x = nd.array(values, dtype=dtype)
    assert_array_equal((x + x).asnumpy(), values + values)
    assert_array_equal((x / 0).asnumpy(), 0)
    assert_array_equal((x % 0).asnumpy(), 0)
    if limits.min < 0:
        assert_array_equal((x / -1).asnumpy(), -values)


def test_array_defaults_to_float32_except_from_an_ndarray():
    assert nd.array(np.arange(3)).dtype is np.float32
    assert nd.array(nd.array([1], dtype="int32")).dtype is np.int32


def test_array_copies_strided_and_byte_swapped_sources():
    values = np.arange(12, dtype=">f4").reshape(3, 4).T[::-1]
    assert_array_equal(nd.array(values).asnumpy(), values)


def test_creation_functions_match_numpy():
    assert_array_equal(nd.full((2, 3), 7, dtype="int8").asnumpy(), np.full((2, 3), 7))
    assert_array_equal(nd.arange(1, 7, 2, repeat=2).asnumpy(), np.arange(1, 7, 2).repeat(2))
    assert_allclose(nd.linspace(0, 1, 4).asnumpy(), np.linspace(0, 1, 4), rtol=1e-6)
    assert_array_equal(nd.eye(2, 3, 1).asnumpy(), np.eye(2, 3, 1))


def test_reshape_and_contiguous_slices_alias_but_strided_slices_copy():
    x = nd.zeros((3, 4))
    x.reshape(-1)[0] = 1
    x[1:][0, 1:3][:] = 2
    x[:, 3][:] = 9
    assert x.asnumpy().tolist() == [[1, 0, 0, 0], [0, 2, 2, 0], [0, 0, 0, 0]]


@pytest.mark.parametrize("size", [6, 5000])
def test_an_out_that_overlaps_an_input_gives_what_a_fresh_one_would(size):
    values = np.arange(size, dtype="f")
    x = nd.array(values)
    nd.elemwise_add(x[:-1], x[1:], out=x[1:])
    assert_array_equal(x.asnumpy()[1:], values[:-1] + values[1:])
    x = nd.array(values)
    assert nd.flip(x, 0, out=x) is x
    assert_array_equal(x.asnumpy(), values[::-1])


def test_a_matrix_can_be_multiplied_into_itself():
    values = np.arange(9, dtype="f").reshape(3, 3)
    x = nd.array(values)
    nd.dot(x, x, out=x)
    assert_array_equal(x.asnumpy(), values @ values)


def test_moveaxis_matches_numpy():
    values = np.arange(24).reshape(2, 3, 4)
    assert_array_equal(nd.moveaxis(nd.array(values), 0, -1).asnumpy(), np.moveaxis(values, 0, -1))


def test_a_scalar_has_shape_one_unless_shapes_are_numpys():
    x = nd.ones((2, 3))
    assert (x.sum().shape, x[0, 0].shape) == ((1,), (1,))
    with mx.np_shape():
        assert (x.sum().shape, x[0, 0].shape) == ((), ())


def test_repr_is_that_of_mxnet():
    assert repr(nd.ones((1, 2), mx.cpu(1))) == "\n[[1. 1.]]\n<NDArray 1x2 @cpu(1)>"


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_duplicates_are_independent(duplicate):
    x = nd.array([[1, 2]], mx.cpu(1), "int32")
    twin = duplicate(x)
    x[:] = 0
    assert (twin.asnumpy().tolist(), twin.dtype, twin.context) == ([[1, 2]], np.int32, mx.cpu(1))


def test_pickles_pass_to_and_from_mxnet(reference):
    source = """
        import pickle, sys
        print(pickle.dumps(pickle.loads(bytes.fromhex(sys.argv[1])) * 2).hex())
    """
    sent = pickle.dumps(nd.array([[1, 2]], dtype="int32")).hex()
    doubled = pickle.loads(bytes.fromhex(reference(source, sent)))
    assert_array_equal(doubled.asnumpy(), np.array([[2, 4]], "int32"), strict=True)


def test_a_pickle_keeps_rank_zero():
    assert pickle.loads(pickle.dumps(nd.array(3))).asnumpy().tolist() == 3


@pytest.mark.parametrize("cuts", [3, (1, 4)])
def test_split_v2_matches_numpy(cuts):
    values = np.arange(12).reshape(2, 6)
    for part, expected in zip(
        nd.array(values).split_v2(cuts, 1), np.split(values, cuts, 1), strict=True
    ):
        assert_array_equal(part.asnumpy(), expected)


def test_a_with_block_sets_the_default_context():
    with mx.cpu(2):
        assert nd.zeros(1).context == nd.array([1]).context == mx.cpu(2)
    assert nd.zeros(1).as_in_context(mx.cpu(3)).context == mx.cpu(3)
    assert mx.current_context() == mx.cpu(0)


def test_a_long_float32_sum_keeps_its_precision():
    assert_allclose(nd.full((5_000_000, 3), 0.1).sum(axis=0).asnumpy(), 500_000, rtol=2e-7)


def test_sizes_are_64_bit():
    size = 2**31 + 16
    x = nd.zeros(size, dtype="uint8")
    x[size - 3 :] = 7
    x += 1
    assert x[size - 4 :].asnumpy().tolist() == [1, 8, 8, 8]
    assert x.take(nd.array([size - 1], dtype="int64")).asscalar() == 8
    del x
    mx.cpu().empty_cache()
