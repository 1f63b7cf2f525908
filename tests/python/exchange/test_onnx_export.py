"""Whole models, exported and run in ONNX Runtime."""

import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_support import (
    assert_agree,
    declared_shapes,
    normal,
    operators_in,
    predict,
    seeded_parameters,
    session_for,
)

import mxnet as mx
from mxnet import gluon, nd, sym

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "examples"))
from bert.model import Config, Encoder

pytestmark = pytest.mark.filterwarnings("ignore:the symbol was saved by MXNet 2")
x = sym.var("x")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def export(symbol, parameters, path, example=None, **patterns):
    mx.onnx.export_model(
        symbol, parameters, example, "float32", path, dynamic=True, dynamic_input_shapes=patterns
    )
    return session_for(path)


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("alexnet", 63),
        ("densenet121", 224),
        ("inceptionv3", 299),
        ("mobilenet0.25", 64),
        ("mobilenetv2_0.25", 64),
        ("resnet18_v1", 64),
        ("resnet18_v2", 64),
        ("squeezenet1.1", 224),
        ("vgg11_bn", 32),
    ],
)
def test_each_model_zoo_family_agrees_at_another_batch_size(name, size, path):
    symbol = gluon.model_zoo.vision.get_model(name, classes=10)(x)
    parameters = seeded_parameters(symbol, x=(1, 3, size, size))
    mx.onnx.export_model(symbol, parameters, [(1, 3, size, size)], np.float32, path, dynamic=True)
    data = normal(2, 3, size, size)
    assert_agree(session_for(path)(x=data), predict(symbol, parameters, x=data))
    layers = {"Conv", "BatchNormalization", "Relu", "Clip", "Add", "Concat", "Gemm", "Reshape"}
    layers |= {"MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool", "Flatten"}
    assert set(operators_in(path)) <= layers


@pytest.mark.parametrize(
    ("layer", "operator"),
    [(gluon.rnn.LSTM, "LSTM"), (gluon.rnn.GRU, "GRU"), (gluon.rnn.RNN, "RNN")],
)
@pytest.mark.parametrize("bidirectional", [False, True])
def test_recurrent_layers_stay_whole_at_any_length(layer, operator, bidirectional, tmp_path, path):
    mx.random.seed(1)
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Embedding(20, 6), layer(5, 2, layout="NTC", bidirectional=bidirectional))
    net.initialize(mx.init.Normal(0.3))
    net.hybridize()
    net(nd.ones((3, 3)))
    for parameter in net.collect_params(".*bias").values():
        parameter.set_data(nd.random.uniform(shape=parameter.shape))
    net.export(str(tmp_path / "net"))
    files = tmp_path / "net-symbol.json", tmp_path / "net-0000.params"
    run = export(*files, path, [(3, 3)], data=(None, None))
    for shape in [(1, 1), (4, 9)]:
        ids = np.arange(np.prod(shape), dtype="float32").reshape(shape) % 20
        assert_agree(run(data=ids), [net(nd.array(ids)).asnumpy()])
    graph = onnx.load(path).graph
    layers = [node for node in graph.node if node.op_type == operator]
    assert len(layers) == 2
    assert {name for node in layers for name in node.input[1:4]} <= {
        w.name for w in graph.initializer
    }
    assert declared_shapes(graph.output) == [["data_dim0", "data_dim1", 5 + 5 * bidirectional]]


@pytest.mark.parametrize(("opset", "attention"), [(None, "Attention"), (18, "Softmax")])
def test_bert_agrees_at_any_batch_and_length(opset, attention, path):
    config = Config(30, 16, 2, 2, 32, max_position_embeddings=12)
    symbol = Encoder(config)(*map(sym.var, ("tokens", "segments", "lengths")))
    shapes = {"tokens": (2, 2), "segments": (2, 2), "lengths": (2,)}
    parameters = seeded_parameters(symbol, **shapes)
    mx.onnx.export_model(
        *(symbol, parameters, list(shapes.values()), np.int32, path),
        dynamic=True,
        dynamic_input_shapes=[(None, None), (None, None), (None,)],
        opset_version=opset,
    )
    run, random = session_for(path), np.random.default_rng(0)
    for lengths in [[1], [12, 0, 5]]:
        shape = len(lengths), max(lengths)
        inputs = {
            "tokens": random.integers(30, size=shape),
            "segments": random.integers(2, size=shape),
        }
        inputs = {name: np.int32(ids) for name, ids in (inputs | {"lengths": lengths}).items()}
        assert_agree(run(**inputs), predict(symbol, parameters, **inputs))
    assert [operators_in(path).count(name) for name in (attention, "LayerNormalization")] == [2, 5]
    batch, length = "tokens_dim0", "tokens_dim1"
    assert declared_shapes(onnx.load(path).graph.input) == [
        [batch, length],
        [batch, length],
        [batch],
    ]


@pytest.mark.parametrize(
    ("build", "reference"),
    [
        (lambda x: x.mean(axis=1), lambda x: x.mean(1)),
        (lambda x: x.slice_axis(1, -2, None), lambda x: x[:, -2:]),
        (lambda x: x.slice((None, None), (None, 10)), lambda x: x[:, :10]),
        (lambda x: x.slice((None, 1), (None, None), (1, 3)), lambda x: x[:, 1::3]),
        (
            lambda x: x.flip(1).reshape((-1, 1)).tile((1, 2)),
            lambda x: np.tile(x[:, ::-1].reshape(-1, 1), 2),
        ),
        (sym.contrib.div_sqrt_dim, lambda x: x / np.float32(np.sqrt(x.shape[1]))),
        (lambda x: sym.shape_array(x), lambda x: np.array(x.shape)),
        (lambda x: x.topk(1, 2, "value"), lambda x: -np.sort(-x)[:, :2]),
    ],
)
def test_numbers_that_follow_from_dynamic_sizes_are_recovered(build, reference, path):
    run = export(build(x), {}, path, x=("batch", "length"))
    for shape in [(1, 2), (3, 10), (2, 11), (2, 6000)]:
        assert_agree(run(x=normal(*shape)), [reference(normal(*shape))])


def test_a_network_that_enlarges_again_takes_any_image_size(path):
    small = sym.Pooling(x, (3, 3), "max", stride=(2, 2), pooling_convention="full")
    small = sym.Pooling(small, (2, 2), "avg", stride=(2, 2), pooling_convention="full")
    large = sym.Deconvolution(small, kernel=(8, 8), stride=(4, 4), num_filter=2, name="up")
    smooth = sym.contrib.BilinearResize2D(small, x, mode="like")
    symbol = sym.Group(
        [
            sym.slice_like(large, x, axes=(2, 3)) + smooth,
            sym.UpSampling(small, scale=2, sample_type="nearest"),
        ]
    )
    parameters = seeded_parameters(symbol, x=(1, 2, 16, 16))
    run = export(symbol, parameters, path, x=(None, 2, None, None))
    for size in range(9, 14):
        data = normal(2, 2, size, 40 - size)
        assert_agree(run(x=data), predict(symbol, parameters, x=data))


def test_every_unsupported_operator_is_named_and_the_old_file_stays(path):
    chosen = sym.contrib.boolean_mask(sym.gammaln(sym.gammaln(x, name="first")), sym.var("mask"))
    symbol = sym.Group([sym.linalg.inverse(chosen).relu(), sym.linalg.det(x, name="det")])
    path.write_text("old")
    with pytest.raises(mx.MXNetError) as caught:
        mx.onnx.export_model(symbol, {}, [(3, 3), (3,)], onnx_file_path=path)
    named = [line.split()[0] for line in str(caught.value).splitlines()[1:]]
    assert named == ["gammaln", "_contrib_boolean_mask", "_linalg_inverse", "_linalg_det"]
    assert "gammaln ('first' and 1 more)" in str(caught.value)
    assert [(file, file.read_text()) for file in path.parent.iterdir()] == [(path, "old")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "the shape of 'x' is not given"),
        ({"in_shapes": [(1, 4), (1, 4)]}, "2 shapes are given, not 1.* are: x"),
        ({"in_shapes": {"data": (1, 4)}}, "'data', which is no input"),
        ({"in_shapes": [(1, 5)]}, r"does not take inputs .*\(1, 5\).*FullyConnected 'fc'"),
        (
            {"in_shapes": [(1, 4)], "dynamic_input_shapes": [(1, None)]},
            "axis 1 of 'x' .* cannot be dynamic",
        ),
        ({"in_shapes": [(1, 4)], "dynamic_input_shapes": [(None, 3)]}, "but dynamic shape"),
        ({"in_shapes": [(1, 4)], "in_types": "int32"}, "weight has dtype float32"),
    ],
)
def test_bad_arguments_are_explained(options, message, path):
    symbol = sym.FullyConnected(x, num_hidden=2, no_bias=True, name="fc")
    with pytest.raises(mx.MXNetError, match=message):
        mx.onnx.export_model(
            symbol, {"fc_weight": nd.ones((2, 4))}, onnx_file_path=path, dynamic=True, **options
        )
    assert not list(path.parent.iterdir())


def test_the_older_spelling_and_outputs_that_compute_nothing(path):
    weight = sym.var("w")
    symbol = sym.Group([x, weight, *[sym.broadcast_add(x, weight, name="sum")] * 2])
    values = {"arg:w": nd.array([1, 2], dtype="float16")}
    written = mx.contrib.onnx.export_model(
        symbol, values, input_shape=[(1, 2)], input_type=np.float16, onnx_file_path=str(path)
    )
    outputs = session_for(written)(x=np.float16([[10, 20]]))
    assert [y.tolist() for y in outputs] == [[[10, 20]], [1, 2], [[11, 22]], [[11, 22]]]


def test_outputs_are_named_as_by_mxnet(path):
    export(sym.Group([sym.split(x, 2, name="sp"), sym.relu(x, name="r")]), {}, path, x=(None, 4))
    assert [output.name for output in onnx.load(path).graph.output] == ["sp0", "sp1", "r"]


@pytest.mark.parametrize(("numpy_shape", "shape"), [(False, (1,)), (True, ())])
def test_a_file_keeps_the_shape_mode_that_it_was_saved_in(numpy_shape, shape, tmp_path, path):
    with mx.np_shape(numpy_shape):
        x.sum().save(tmp_path / "sum.json")
    with mx.np_shape(not numpy_shape):
        run = export(tmp_path / "sum.json", {}, path, x=(None,))
    assert_agree(run(x=np.float32([1, 2])), [np.full(shape, 3, "float32")])


def test_a_float16_network_agrees(path):
    net = gluon.model_zoo.vision.resnet18_v1(classes=10, thumbnail=True)
    symbol, data = net(x), normal(2, 3, 8, 8).astype("float16")
    parameters = {
        name: array if "batchnorm" in name else array.astype("float16")
        for name, array in seeded_parameters(symbol, x=data.shape).items()
    }
    mx.onnx.export_model(symbol, parameters, [data.shape], np.float16, path)
    assert_agree(session_for(path)(x=data), predict(symbol, parameters, x=data), 5e-3)


def test_importing_mxnet_does_not_import_onnx(fresh_process):
    assert fresh_process("import sys, mxnet; print('onnx' in sys.modules)") == "False\n"
