"""Imported operators where the standard's own cases do not reach: above all, at open sizes."""

import numpy as np
import pytest
from onnx_support import call, in_runtime, normal, save_text

import mxnet as mx

IMAGES = [(2, 3, 7, 10), (1, 3, 4, 5), (3, 3, 12, 9)]
ROWS = [(2, 6), (1, 4), (5, 3), (7, 1)]
STEPS = [(5, 3, 4), (2, 1, 4)]


def case(name, body, shapes, opset=18, result="float", **initializers):
    """The body goes from x, of which no size is fixed, to y."""
    dims = ",".join("?" * len(shapes[0]))
    text = f"g (float[{dims}] x) => ({result}[] y) {{ {body} }}"
    return pytest.param(text, shapes, opset, initializers, id=name)


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def resize(mode, places, scales, opset=18, more=""):
    body = f'y = Resize <mode="{mode}", coordinate_transformation_mode="{places}" {more}> (x, r, s)'
    return case(
        f"resize-{mode}-{places}-{scales}{more}",
        body,
        IMAGES,
        opset,
        r=floats(),
        s=floats(1, 1, *scales),
    )


def recurrent(operator, gates, settings, directions=1):
    weights = {"w": normal(directions, 2 * gates, 4), "r": normal(directions, 2 * gates, 2, seed=1)}
    body = f"""n = Shape <start=1, end=2> (x) t = Shape <end=1> (x) k = Squeeze (n)
        i = Range (zero, k, one) m = Mod (i, t) l = Sub (t, m) lengths = Cast <to=6> (l)
        a, h = {operator} <hidden_size=2, {settings}> (x, w, r, b, lengths)
        last = Unsqueeze (h, first) y = Concat <axis=0> (a, last)"""
    constants = {"zero": 0, "one": 1, "first": [0], "b": normal(directions, 4 * gates, seed=2)}
    return case(f"{operator}-{settings}", body, STEPS, **weights, **constants)


CASES = [
    resize("nearest", "tf_half_pixel_for_nn", (2, 2), opset=11),
    resize("nearest", "asymmetric", (2, 3), more=', nearest_mode="floor"'),
    resize("nearest", "half_pixel", (0.6, 1.7)),
    resize("linear", "half_pixel", (2, 2)),
    resize("linear", "align_corners", (0.5, 1.5)),
    resize("linear", "pytorch_half_pixel", (0.3, 0.7), more=", antialias=1, exclude_outside=1"),
    resize("cubic", "half_pixel", (1.5, 0.8)),
    case("resize-of-opset-10", "y = Resize (x, s)", IMAGES, 10, s=floats(1, 1, 0.6, 1.5)),
    case(
        "resize-to-computed-sizes",
        """s = Shape (x) f = Cast <to=1> (s) g = Mul (f, k) h = Floor (g) t = Cast <to=7> (h)
        y = Resize <mode="linear"> (x, "", "", t)""",
        IMAGES,
        k=floats(1, 1, 1.3, 0.7),
    ),
    case(
        "two-sizes-swapped",
        "s = Shape (x) t = Gather (s, p) y = Reshape (x, t)",
        [(2, 3, 4), (5, 1, 2)],
        p=ints(1, 0, 2),
    ),
    case(
        "heads-folded-into-the-batch",
        "tail = Shape <start=2> (x) t = Concat <axis=0> (rest, tail) y = Reshape (x, t)",
        IMAGES,
        rest=ints(-1),
    ),
    case(
        "table-cut-to-the-length",
        """outer = Shape <end=2> (x) time = Shape <start=1, end=2> (x)
        p = Slice (table, zero, time, one) s = Add (x, p)
        t = Concat <axis=0> (outer, heads) y = Reshape (s, t)""",
        STEPS,
        table=normal(1, 9, 4),
        zero=ints(0),
        one=ints(1),
        heads=ints(-1, 2),
    ),
    case(
        "old-softmax-of-a-constant",
        "z = Softmax <axis=1> (k) y = Add (x, z)",
        [(2, 3, 4)],
        11,
        k=normal(2, 3, 4),
    ),
    case(
        "logsumexp-of-masked-rows",
        "r = Relu (x) l = Log (r) y = ReduceLogSumExp (l, a)",
        ROWS,
        a=ints(1),
    ),
    case(
        "exclusive-sum",
        "b = Mul (x, k) y = CumSum <exclusive=1> (b, a)",
        [(2, 3)],
        k=floats(1, 2, 1e9),
        a=1,
    ),
    case("batch-of-one-broadcasts", "y = MatMul (x, k)", [(1, 2, 3), (4, 2, 3)], k=normal(4, 3, 2)),
    case("uneven-split", "z, y = Split <num_outputs=2> (x)", [(7, 2), (4, 2)]),
    case(
        "slice-backwards",
        "y = Slice (x, a, b, axes, c)",
        ROWS,
        a=ints(-2, 3),
        b=ints(-99, 99),
        axes=ints(0, 1),
        c=ints(-2, 1),
    ),
    case(
        "maximum-of-nothing",
        "e = Slice (x, a, b) y = ReduceMax (e, axis)",
        ROWS,
        a=ints(2),
        b=ints(9),
        axis=ints(0),
    ),
    *(
        case(
            f"pad-{mode}",
            f'y = Pad <mode="{mode}"> (x, p)',
            IMAGES,
            19,
            p=ints(0, 0, 2, 1, 0, 0, 3, 0),
        )
        for mode in ("constant", "reflect", "edge", "wrap")
    ),
    *(
        case(
            f"{operator}-{settings}",
            f"y = {operator} <kernel_shape=[3,3], strides=[2,3], {settings}> (x)",
            IMAGES,
        )
        for operator in ("MaxPool", "AveragePool")
        for settings in ('auto_pad="SAME_UPPER"', "ceil_mode=1, pads=[1,1,1,1]", "pads=[0,1,2,0]")
    ),
    case(
        "same-convolution",
        'y = Conv <auto_pad="SAME_LOWER", strides=[2,3]> (x, w)',
        IMAGES,
        w=normal(2, 3, 4, 3),
    ),
    case(
        "same-transposed-convolution",
        'y = ConvTranspose <auto_pad="SAME_UPPER", strides=[2,2]> (x, w, b)',
        IMAGES,
        w=normal(3, 2, 3, 4),
        b=normal(2),
    ),
    case(
        "top-half",
        "n = Shape <start=1> (x) k = Div (n, two) v, y = TopK (x, k)",
        ROWS[:3],
        result="int64",
        two=ints(2),
    ),
    case("einsum", 'y = Einsum <equation="...ij,...kj"> (x, x)', IMAGES),
    case("tile", "s = Shape (x) y = Tile (x, s)", ROWS),
    case("squeeze-without-axes", "y = Squeeze (x)", ROWS),
    case(
        "size-from-values",
        """r = Relu (x) p = NonZero (r) n = Shape <start=1> (p) top = ReduceMax (p)
        t = Reshape (top, flat) s = Concat <axis=0> (n, t) y = Expand (half, s)""",
        ROWS,
        flat=ints(-1),
        half=floats(0.5),
    ),
    case(
        "branch-on-a-size",
        """n = Size (x) c = Less (n, k) y = If (c) <
        then_branch = a () => (float[] t) { t = Transpose (x) },
        else_branch = b () => (float[] e) { e = Concat <axis=1> (x, x) }>""",
        ROWS,
        k=8,
    ),
    case(
        "loop-whose-state-grows",
        """s = Shape (x) n = Gather (s, zero) grown, sums = Loop (n, yes, x) <
        body = b (int64 i, bool on, float[?,?] a) => (bool more, float[?,?] c, float total) {
            row = Gather (x, i) r = Unsqueeze (row, first) scaled = Mul (r, w)
            c = Concat <axis=0> (a, scaled) total = ReduceSum <keepdims=0> (c) more = Less (i, two)
        }> column = Reshape (grown, flat) y = Concat <axis=0> (column, sums)""",
        ROWS,
        zero=0,
        two=2,
        yes=True,
        first=ints(0),
        flat=ints(-1),
        w=floats(3),
    ),
    recurrent("GRU", 3, 'direction="bidirectional"', 2),
    recurrent("GRU", 3, "linear_before_reset=1"),
    recurrent("LSTM", 4, 'direction="bidirectional"', 2),
    recurrent("LSTM", 4, 'direction="reverse", clip=0.5'),
    recurrent("RNN", 1, 'activations=["Relu"]'),
]


@pytest.mark.parametrize(("text", "shapes", "opset", "initializers"), CASES)
def test_an_import_agrees_with_onnx_runtime(text, shapes, opset, initializers, tmp_path):
    path = save_text(tmp_path / "model.onnx", text, opset, **initializers)
    net = mx.onnx.import_to_gluon(path)
    for shape in shapes:
        x = normal(*shape)
        np.testing.assert_allclose(call(net, x)[0], in_runtime(path, x)[0], 1e-4, 1e-5, strict=True)


@pytest.mark.parametrize("operator", ["Gather (x, i)", "GatherND (x, i)", "ScatterND (x, i, u)"])
@pytest.mark.parametrize("index", [3, -4])
def test_an_index_out_of_range_is_an_error(operator, index, tmp_path):
    text = f"g (float[3,3] x, int64[1,2] i) => (float[] y) {{ y = {operator} }}"
    net = mx.onnx.import_to_gluon(save_text(tmp_path / "model.onnx", text, u=floats(1)))
    with pytest.raises((mx.MXNetError, IndexError), match="out of"):
        call(net, normal(3, 3), ints([1, index]))


def test_squeezing_an_open_size_of_one_within_the_model_is_an_error(tmp_path):
    text = "g (float[a,b] x) => (float[] y) { s = Squeeze (x) y = Softmax <axis=0> (s) }"
    net = mx.onnx.import_to_gluon(save_text(tmp_path / "model.onnx", text))
    with pytest.raises(mx.MXNetError, match="needs in_shapes"):
        call(net, normal(1, 3))


@pytest.mark.parametrize(
    ("graph", "opset", "width"),
    [("g", 6, 3), ("g", 6, 4), ("g", 12, 4), ("mxnet_converted_model", 12, 3)],
)
def test_old_files_have_a_slope_for_each_channel(graph, opset, width, tmp_path):
    slopes, x = floats(0.1, 0.2, 0.3), normal(1, 3, width, width)
    text = f"{graph} (float[1,3,{width},{width}] x) => (float[] y) {{ y = PRelu (x, s) }}"
    net = mx.onnx.import_to_gluon(save_text(tmp_path / "model.onnx", text, opset, s=slopes))
    np.testing.assert_allclose(call(net, x)[0], np.where(x > 0, x, x * slopes[:, None, None]))


@pytest.mark.parametrize(("mode", "row"), [("nearest", [0, 0, 4, 4]), ("linear", [0, 2, 4, 4])])
def test_upsample_counts_from_the_corner(mode, row, tmp_path):
    text = f'g (float[1,1,1,2] x) => (float[] y) {{ y = Upsample <mode="{mode}"> (x, s) }}'
    net = mx.onnx.import_to_gluon(save_text(tmp_path / "model.onnx", text, 9, s=floats(1, 1, 1, 2)))
    assert call(net, floats([[[0, 4]]]))[0].ravel().tolist() == row


X = normal(2, 4, 3, 3)
# Each is what an exporter of MXNet 1.3 to 1.8 wrote, with what the model had computed.
QUIRKS = {
    "y = Softmax <axis=1> (x)": np.exp(X) / np.exp(X).sum(1, keepdims=True),
    "y = Mul (x, wide)": X * 2,
    'y = Cast <to="int32"> (x)': X.astype("int32"),
    "z, y = Split <axis=1, split=[2]> (x)": X[:, 2:],
    "y = Reshape (x, codes)": X.reshape(2, 12, 3),
    "y = Crop <border=[2,1,3,3], scale=[1,1]> (x)": X[:, :, 1:, 2:],
    "y = ConstantFill (x)": X,
    "y = Gemm <transB=1> (x, ones, zero)": X.sum((1, 2, 3))[:, None].repeat(2, 1),
    "y = BatchNormalization <epsilon=0.0, spatial=0> (x, four, four, four, four)": X * 2 - 4,
    "y = AveragePool <kernel_shape=[5,5], strides=[3,3], pads=[1,1,1,1]> (x)": X.sum(
        (2, 3), keepdims=True
    )
    / 25,
}


@pytest.mark.filterwarnings("ignore:.*counts its padding")
@pytest.mark.parametrize("body", QUIRKS)
def test_files_of_mxnets_own_exporters_mean_what_it_meant(body, tmp_path):
    constants = {"wide": np.float64([2]), "zero": ints(0), "codes": ints(0, -3, -2)}
    constants |= {"ones": np.ones((2, 36), "float32"), "four": floats(4, 4, 4, 4)}
    text = f"mxnet_converted_model (float[2,4,3,3] x) => (float[] y) {{ {body} }}"
    net = mx.onnx.import_to_gluon(save_text(tmp_path / "model.onnx", text, 8, **constants))
    np.testing.assert_allclose(call(net, X)[0], QUIRKS[body], 1e-5, 1e-5, strict=True)
