"""Operators that make arrays, or move elements without computing with them."""

import numpy as np

from .case import NUMBERS, Case, Given, Refusal, real

CUBE = real(2, 3, 4)
MATRIX = real(3, 4)
IMAGE = real(1, 2, 3, 4)


def moved(operator, inputs, reference, **attributes):
    return Case(operator, inputs, reference, attributes, ("float32", "float64", "float16", "int32"))


def made(operator, result, **attributes):
    return Case(operator, [], lambda: result, attributes, (attributes.get("dtype", "float32"),))


def reshaped(result, **attributes):
    return moved("Reshape", [CUBE], lambda x: x.reshape(result), **attributes)


def assigned(x, key, value):
    x = x.copy()
    x[key] = value
    return x


def depth_to_space(x):
    result = np.empty((1, 2, 4, 6))
    for row, column in np.ndindex(2, 2):
        first = (row * 2 + column) * 2
        result[:, :, row::2, column::2] = x[:, first : first + 2]
    return result


def space_to_depth(x):
    return np.concatenate([x[:, :, row::2, column::2] for row, column in np.ndindex(2, 2)], 1)


def padded(mode, **numpy_options):
    widths = ((0, 0), (0, 0), (2, 1), (0, 3))
    return moved(
        "Pad",
        [IMAGE],
        lambda x: np.pad(x, widths, mode, **numpy_options),
        mode=mode,
        pad_width=sum(widths, ()),
        constant_value=3,
    )


BOUNDS = {"begin": (None, 3), "end": (2, 0), "step": (1, -2)}
REGION = np.s_[:2, 3:0:-2]

CASES = [
    made("_zeros", np.zeros((2, 3)), shape=(2, 3)),
    made("_ones", np.ones(4), shape=4, dtype="int8"),
    made("_full", np.full((2, 2), 0.1), shape=(2, 2), value=0.1, dtype="float64"),
    made("_arange", np.arange(5), start=5),
    made("_arange", np.arange(3, -1, -0.75).repeat(2), start=3, stop=-1, step=-0.75, repeat=2),
    made("_arange", [np.array([0, 1, 2])], start=0.5, stop=5, step=1.5, dtype="int32"),
    made("_linspace", np.linspace(1, 2, 7), start=1, stop=2, num=7),
    made("_linspace", np.linspace(1, 2, 1), start=1, stop=2, num=1),
    made("_linspace", np.linspace(1, -2, 4, False), start=1, stop=-2, num=4, endpoint=False),
    made("_eye", np.eye(3), N=3),
    made("_eye", np.eye(4, 3, -1), N=4, M=3, k=-1, dtype="int32"),
    reshaped((4, 3, 2), shape=(4, 0, 2)),
    reshaped((6, 1, 4), shape=(6, 1, -1)),
    reshaped((2, 3, 4, 1), shape=(-2, 1)),
    reshaped((6, 4), shape=(-3, -2)),
    reshaped((2, 3, 2, 2), shape=(0, 0, -4, -1, 2)),
    reshaped((6, 4), shape=(-1, 0), reverse=True),
    reshaped((8, 3), target_shape=(0, 3)),
    reshaped((2, 12), target_shape=(7, 0), keep_highest=True),
    moved("_np_reshape", [CUBE], lambda x: x.reshape(-1, 6), newshape=(-1, 6)),
    moved("Flatten", [CUBE], lambda x: x.reshape(2, 12)),
    moved("reshape_like", [CUBE, real(6, 4)], lambda x, y: x.reshape(6, 4)),
    moved(
        "reshape_like",
        [CUBE, real(5, 2, 2)],
        lambda x, y: x.reshape(2, 3, 2, 2),
        lhs_begin=-1,
        rhs_begin=1,
    ),
    moved("expand_dims", [MATRIX], lambda x: x[..., None], axis=-1),
    moved("squeeze", [real(1, 3, 1)], np.squeeze),
    moved("squeeze", [real(1, 3, 1)], lambda x: x[..., 0], axis=-1),
    moved("transpose", [CUBE], np.transpose),
    moved("transpose", [CUBE], lambda x: x.transpose(1, 2, 0), axes=(1, 2, 0)),
    moved("SwapAxis", [CUBE], lambda x: x.swapaxes(1, 2), dim1=1, dim2=-1),
    moved("depth_to_space", [real(1, 8, 2, 3)], depth_to_space, block_size=2),
    moved("space_to_depth", [real(1, 2, 4, 6)], space_to_depth, block_size=2),
    Case("shape_array", [CUBE], lambda x: np.array(x.shape), output_dtypes=("int64",), order=0),
    Case("size_array", [CUBE], np.size, output_dtypes=("int64",), order=0),
    moved("Concat", [MATRIX, real(3, 1), MATRIX], lambda *parts: np.hstack(parts)),
    moved("Concat", [MATRIX, real(2, 4)], lambda *parts: np.vstack(parts), dim=-2),
    moved("stack", [MATRIX] * 3, lambda *parts: np.stack(parts, -1), axis=-1),
    moved("SliceChannel", [CUBE], lambda x: np.split(x, 2, 2), num_outputs=2, axis=2),
    moved(
        "SliceChannel", [CUBE], lambda x: list(x.swapaxes(0, 1)), num_outputs=3, squeeze_axis=True
    ),
    moved("_split_v2", [MATRIX], lambda x: np.split(x, (1, 3), 1), indices=(0, 1, 3)),
    moved("_split_v2", [MATRIX], lambda x: np.array_split(x, 3, 1), indices=(), sections=3),
    moved("slice", [CUBE], lambda x: x[1:, -2:], begin=(1, -2), end=(None, 9)),
    moved("slice", [MATRIX], lambda x: x[REGION], **BOUNDS),
    moved("slice", [MATRIX], lambda x: x[::-1], begin=(None,), end=(None,), step=(-1,)),
    moved("slice_axis", [CUBE], lambda x: x[..., -3:], axis=-1, begin=-3, end=None),
    moved("slice_like", [CUBE, real(1, 2, 3)], lambda x, y: x[:1, :2, :3]),
    moved("slice_like", [CUBE, real(1, 2)], lambda x, y: x[:, :2], axes=(1,)),
    moved("_slice_assign", [MATRIX, real(2, 2)], lambda x, y: assigned(x, REGION, y), **BOUNDS),
    moved("_slice_assign_scalar", [MATRIX], lambda x: assigned(x, REGION, 7), scalar=7, **BOUNDS),
    moved("reverse", [CUBE], lambda x: x[::-1, :, ::-1], axis=(0, 2)),
    moved("diag", [real(3)], lambda x: np.diag(x, -2), k=-2),
    moved("diag", [MATRIX], lambda x: np.diag(x, 2), k=2),
    moved("diag", [CUBE], lambda x: np.diagonal(x, -1, 2, 0), k=-1, axis1=2, axis2=0),
    moved("broadcast_to", [real(1, 3)], lambda x: x.repeat(2, 0), shape=(2, 0)),
    moved("broadcast_axis", [real(2, 1)], lambda x: x.repeat(3, 1), axis=1, size=3),
    moved("broadcast_like", [real(3, 1), MATRIX], lambda x, y: x.repeat(4, 1)),
    moved(
        "broadcast_like", [real(1, 2), CUBE], lambda x, y: x.repeat(4, 0), lhs_axes=0, rhs_axes=-1
    ),
    moved("tile", [MATRIX], lambda x: np.tile(x, (2, 1, 3)), reps=(2, 1, 3)),
    moved("tile", [CUBE], lambda x: np.tile(x, 2), reps=2),
    moved("repeat", [MATRIX], lambda x: x.repeat(2), repeats=2),
    moved("repeat", [CUBE], lambda x: x.repeat(3, 1), repeats=3, axis=-2),
    padded("constant", constant_values=3),
    padded("edge"),
    padded("reflect"),
    Case(
        "_image_to_tensor",
        [Given(np.arange(48).reshape(2, 2, 4, 3) * 5)],
        lambda x: np.moveaxis(x, 3, 1) / 255,
        dtypes=("uint8", "float32"),
        output_dtypes=("float32",),
    ),
    Case(
        "_image_normalize",
        [real(3, 2, 4)],
        lambda x: ((x.T - [0.5, 1, -1]) / [2, 0.5, 4]).T,
        {"mean": (0.5, 1, -1), "std": (2, 0.5, 4)},
    ),
]

ROWS = Given([[2, 0], [-1, 7]], "float32")
COLUMNS = Given([1, 9, -2], "float32")
POINTS = Given([[1, 0, 1], [2, -2, 0]], "int32")
LENGTHS = Given([1, 3, 0], "float32")

CASES += [
    moved("take", [MATRIX, ROWS], lambda x, i: x.take(i.astype(int), 0, mode="clip")),
    moved(
        "take",
        [CUBE, ROWS],
        lambda x, i: x.take(i.astype(int), 2, mode="wrap"),
        axis=-1,
        mode="wrap",
    ),
    moved("take", [MATRIX, Given([1, 1, 2], "int64")], lambda x, i: x[i], mode="raise"),
    moved("Embedding", [ROWS, MATRIX], lambda i, w: w[[[2, 0], [0, 2]]], input_dim=3, output_dim=4),
    moved("pick", [MATRIX, COLUMNS], lambda x, i: x[range(3), [1, 3, 0]]),
    moved(
        "pick",
        [real(4, 3), COLUMNS],
        lambda x, i: x[[1, 1, 2], range(3)][None],
        axis=0,
        keepdims=True,
        mode="wrap",
    ),
    moved("batch_take", [MATRIX, Given([3, 0, 3], "int32")], lambda x, i: x[range(3), i]),
    Case(
        "one_hot",
        [Given([[2, 0], [-1, 7]])],
        lambda i: np.where(i[..., None] == range(3), 5, -1),
        {"depth": 3, "on_value": 5, "off_value": -1, "dtype": "int32"},
        NUMBERS,
        ("int32",),
    ),
    moved("gather_nd", [CUBE, POINTS], lambda x, i: x[tuple(i)]),
    moved(
        "scatter_nd",
        [MATRIX, POINTS],
        lambda x, i: assigned(np.zeros((2, 3, 4)), tuple(i), x),
        shape=(2, 3, 4),
    ),
    moved(
        "_scatter_set_nd",
        [CUBE, MATRIX, POINTS],
        lambda x, y, i: assigned(x, tuple(i), y),
        shape=(2, 3, 4),
    ),
    moved("SequenceMask", [CUBE], np.copy),
    moved(
        "SequenceMask",
        [real(4, 3, 2), LENGTHS],
        lambda x, n: assigned(x, np.arange(4)[:, None] >= n, -1),
        use_sequence_length=True,
        value=-1,
    ),
    moved(
        "SequenceMask",
        [MATRIX, LENGTHS],
        lambda x, n: x * (np.arange(4) < n[:, None]),
        use_sequence_length=True,
        axis=1,
    ),
]


def numbered(name, inputs, reference, output_dtypes=(), **attributes):
    return Case(name, inputs, reference, attributes, ("float32",), output_dtypes, order=0)


def replaced(x, index, values):
    x = x.copy()
    x[index] = values
    return x


CASES += [
    numbered(
        "_ravel_multi_index",
        [Given([[0, 5], [2, 1]])],
        lambda _: np.ravel_multi_index([[0, 5], [2, 1]], (6, 3)),
        shape=(-1, 3),
    ),
    numbered(
        "_unravel_index",
        [Given([2, 16])],
        lambda _: np.array(np.unravel_index([2, 16], (6, 3))),
        shape=(6, 3),
    ),
    numbered(
        "_contrib_index_array",
        [real(2, 3)],
        lambda x: np.stack(np.indices(x.shape)[::-1], -1),
        ("int64",),
        axes=(-1, 0),
    ),
    numbered(
        "_contrib_arange_like",
        [real(2, 3)],
        lambda _: np.array([[1, 1, 3], [3, 5, 5]]),
        start=1,
        step=2,
        repeat=2,
    ),
    numbered("_contrib_arange_like", [real(2, 3)], lambda _: np.arange(3), axis=-1),
    numbered("_onehot_encode", [Given([2, 0]), real(2, 3)], lambda *_: np.eye(3)[[2, 0]]),
    numbered(
        "_backward_gather_nd",
        [real(3), Given([[0, 1, 0]])],
        lambda x, _: np.bincount([0, 1, 0], x),
        shape=2,
    ),
    numbered("_set_value", [], lambda: np.full(2, 3), src=3, shape=2),
    numbered("_zeros_without_dtype", [], lambda: np.zeros(2), ("int32",), shape=2, dtype=4),
    numbered(
        "fill_element_0index",
        [real(2, 3), real(2), Given([2, 0])],
        lambda x, v, _: replaced(x, ([0, 1], [2, 0]), v),
    ),
    Case(
        "_contrib_index_copy",
        [real(3, 2), Given([2, 0], "int64"), real(2, 2)],
        replaced,
        dtypes=("float64",),
        order=1,
    ),
]

REFUSALS = [
    Refusal("_zeros", [], {"shape": (2, -3)}, r"\(2, -3\) has a negative size"),
    Refusal(
        "_arange", [], {"start": 0, "stop": 4, "step": 0}, "steps of 0 do not lead from 0 to 4"
    ),
    Refusal("Reshape", [(2, 3)], {"shape": (4, -1)}, r"6 elements.*shape \(4, -1\)", ValueError),
    Refusal("Reshape", [(2, 3)], {"shape": (-1, -1)}, r"only one size.*\(-1, -1\)"),
    Refusal("Reshape", [(6,)], {"shape": (-3,)}, r"more axes than data \(6,\)"),
    Refusal("Reshape", [(6,)], {"shape": (-4, 4, -1)}, "size 6 cannot be split into 4 and -1"),
    Refusal("squeeze", [(2, 3)], {"axis": 1}, r"axis 1 of shape \(2, 3\) does not have size 1"),
    Refusal("transpose", [(2, 3)], {"axes": (0, 0)}, r"\(0, 0\) must name each axis"),
    Refusal("depth_to_space", [(1, 6, 2, 2)], {"block_size": 2}, r"\(1, 6, 2, 2\).*multiple of 4"),
    Refusal("Concat", [(2, 3), (3, 3)], {}, r"\(2, 3\) and \(3, 3\) cannot be joined on axis 1"),
    Refusal("stack", [(2,), (3,)], {}, r"shape \(3,\).*needs \(2,\)"),
    Refusal("SliceChannel", [(2, 5)], {"num_outputs": 2}, r"\(2, 5\) does not divide into 2"),
    Refusal("_split_v2", [(2, 5)], {"indices": (0, 7)}, r"\(0, 7\) must rise from 0 to at most 5"),
    Refusal("slice", [(4,)], {"begin": 0, "end": 2, "step": 0}, r"step \(0,\) must not hold 0"),
    Refusal("slice_axis", [(4,)], {"axis": 0, "begin": 1, "end": 9}, r"end=9.*data \(4,\)"),
    Refusal("broadcast_to", [(2, 3)], {"shape": (4, 3)}, r"\(2, 3\) cannot be broadcast to \(4, 3"),
    Refusal("Pad", [(2, 3)], {"mode": "edge", "pad_width": (1, 1)}, r"two entries.*\(2, 3\)"),
    Refusal("Pad", [(3,)], {"mode": "reflect", "pad_width": (3, 0)}, "below.*size 3, not 3"),
    Refusal("diag", [(2, 3)], {"k": 5}, r"\(2, 3\) has no diagonal k=5"),
    Refusal("take", [(2,), (2,)], {"mode": "near"}, r"clip\|raise\|wrap, but got 'near'"),
    Refusal("pick", [(2, 3), (3,)], {}, r"shape \(3,\).*needs \(2,\)"),
    Refusal("Embedding", [(2,), (5, 3)], {"input_dim": 4, "output_dim": 3}, r"\(5, 3\).*\(4, 3\)"),
    Refusal("gather_nd", [(4,), (2, 3)], {}, r"2 coordinates.*\(4,\) takes 1 to 1"),
    Refusal("_image_normalize", [(3, 2, 2)], {"mean": (1, 2)}, "2 entries.*3 channels"),
]
