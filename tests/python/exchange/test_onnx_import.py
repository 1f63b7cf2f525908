"""ONNX files as symbols and blocks."""

import os
import subprocess
import tracemalloc

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_support import (
    assert_agree,
    call,
    normal,
    predict,
    save_text,
    seeded_parameters,
    session_for,
)

import mxnet as mx
from mxnet import autograd, gluon, nd, sym

FROM_PYTORCH = """
import sys, numpy as np, torch
from torch import nn
sys.path.insert(0, sys.argv[1])
from benchmarks.common import networks, use_torch as layers

torch.manual_seed(0)
stem = [*networks.normed_conv(layers, 3, 64, 7, 2), layers.relu(), layers.max_pool(3, 2, 1)]
stages = networks.residual_stages(layers, (2, 2, 2, 2), bottleneck=False)
net = layers.chain(*stem, *stages, layers.dense(512, 1000))
x = torch.randn(3, 3, 224, 224)
net(x)  # moves the running statistics
batch = {0: torch.export.Dim("batch")}
torch.onnx.export(net.eval(), (x[:2],), sys.argv[2] + "/model.onnx", dynamic_shapes=(batch,))
np.savez(sys.argv[2] + "/arrays.npz", x=x.numpy(), y=net(x).detach().numpy())
"""


def save(path, nodes, inputs, outputs, opset=18, **weights):
    """`inputs` and `outputs` give the shapes of float32 tensors by name."""
    sides = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, side[name]) for name in side]
        for side in (inputs, outputs)
    ]
    constants = [numpy_helper.from_array(np.asarray(weights[name]), name) for name in weights]
    graph = helper.make_graph(nodes, "test", *sides, constants)
    opsets = [helper.make_opsetid("", opset)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.mark.parametrize(
    "build",
    [
        lambda x: gluon.model_zoo.vision.mobilenet_v2_0_25(classes=5)(x),
        lambda x: gluon.rnn.GRU(4, 2, "NTC", bidirectional=True, input_size=8)(x.mean(1)),
        lambda x: gluon.rnn.LSTM(4, layout="NTC", input_size=8)(x.mean(1)),
        lambda x: sym.LayerNorm(sym.contrib.attention(*[x.sum(1)] * 3, heads=2, causal=True)),
    ],
    ids=["mobilenet", "gru", "lstm", "attention"],
)
def test_a_model_with_a_dynamic_batch_agrees_with_onnx_runtime(build, path):
    symbol = build(sym.var("x"))
    parameters = seeded_parameters(symbol, x=(1, 3, 8, 8))
    mx.onnx.export_model(symbol, parameters, [(None, 3, 8, 8)], onnx_file_path=path)
    symbol, arguments, auxiliary = mx.contrib.onnx.import_model(path)
    for data in (normal(1, 3, 8, 8), normal(5, 3, 8, 8)):
        assert_agree(predict(symbol, arguments | auxiliary, x=data), session_for(path)(x=data))


def test_shapes_that_the_model_computes_stay_dynamic(path):
    node = helper.make_node
    nodes = [
        node("Shape", ["x"], ["shape"]),
        node("Gather", ["shape", "swap"], ["swapped"]),
        node("Concat", ["swapped", "rest"], ["target"], axis=0),
        node("Reshape", ["x", "target"], ["turned"]),
        node("Gather", ["shape", "one"], ["length"]),
        node("Range", ["zero", "length", "one"], ["places"]),
        node("Gather", ["table", "places"], ["rows"]),
        node("Equal", ["shape", "keep"], ["is_kept"]),
        node("Where", ["is_kept", "one", "shape"], ["whole"]),
        node("Expand", ["rows", "whole"], ["all_rows"]),
        node("Add", ["x", "all_rows"], ["placed"]),
        node("Cast", ["length"], ["count"], to=TensorProto.FLOAT),
        node("Div", ["placed", "count"], ["y"]),
    ]
    constants = {"swap": [1, 0], "rest": [2, -1], "zero": 0, "one": 1, "table": normal(9, 6)}
    outputs = {"turned": ["t", "n", 2, 3], "y": ["n", "t", 6]}
    save(path, nodes, {"x": ["n", "t", 6]}, outputs, keep=-1, **constants)
    net = mx.onnx.import_to_gluon(path, mx.cpu())
    for data in (normal(2, 5, 6), normal(4, 1, 6)):
        assert_agree([y.asnumpy() for y in net(nd.array(data))], session_for(path)(x=data))


ROUND_TRIP = """g (float[%s] x) => (float[] y) {
    shape = Shape (x) row = Reshape (x, flat) back = Reshape (row, shape) y = Softmax (back) }"""


@pytest.mark.parametrize(("declared", "given"), [("n,t", {"x": (2, 2)}), ("2,2", None)])
def test_a_model_for_one_shape_refuses_others(declared, given, path):
    net = mx.onnx.import_to_gluon(save_text(path, ROUND_TRIP % declared, flat=[-1]), None, given)
    assert net(nd.zeros((2, 2))).asnumpy().tolist() == [[0.5, 0.5]] * 2
    for shape in (1, 4), (4,), (2, 2, 1):
        with pytest.raises(mx.MXNetError, match=r"'x' was imported for shape \(2, 2\)"):
            net(nd.zeros(shape))


def test_an_input_of_which_only_the_shape_is_read_is_checked_too(path):
    text = "g (float[2] x, float[n] z) => (float[] y) { s = Shape (x) y = Tile (z, s) }"
    net = mx.onnx.import_to_gluon(save_text(path, text))
    assert net(nd.zeros(2), nd.array([7])).asnumpy().tolist() == [7, 7]
    with pytest.raises(mx.MXNetError, match="'x' was imported for shape"):
        net(nd.zeros(3), nd.array([7]))


def test_a_size_that_the_file_fixes_can_be_opened(path):
    net = mx.onnx.import_to_gluon(
        save_text(path, ROUND_TRIP % "2,2", flat=[-1]), None, {"x": (None, None)}
    )
    assert net(nd.zeros((1, 4))).asnumpy().tolist() == [[0.25] * 4]


def test_a_graph_without_sizes_takes_any_batch(path):
    text = "g (float[1,2,1,1] x) => (float[1,3] y) { %s }"
    save_text(
        path,
        text % "p = PRelu (x, s) f = Flatten (p) y = Gemm (f, w)",
        w=normal(2, 3),
        s=np.zeros((2, 1, 1), "float32"),
    )
    x = normal(4, 2, 1, 1)
    assert_agree(call(mx.onnx.import_to_gluon(path), x), [x[..., 0, 0].clip(0) @ normal(2, 3)])


def test_branches_of_different_ranks_need_the_size_that_decides(path):
    text = """g (float[n,3] x) => (float[] y) { n = Size (x) c = Equal (n, three) y = If (c) <
        then_branch = a () => (float[] t) { t = Squeeze (x, first) },
        else_branch = b () => (float[] e) { e = Identity (x) }> }"""
    with pytest.raises(mx.MXNetError, match=r"If.*pass in_shapes"):
        mx.onnx.import_model(save_text(path, text, three=3, first=[0]))
    assert mx.onnx.import_to_gluon(path, in_shapes={"x": (1, 3)})(nd.ones((1, 3))).shape == (3,)


def test_training_changes_weights_and_leaves_formulas_alone(path):
    text = """g (float[n,2] x) => (float[] y) {
        epsilon = Constant <value = float {1e-12}> ()
        signs = Constant <value = float[2] {1, -1}> ()
        centred = Sub (x, mean) signed = Mul (centred, signs) square = Mul (signed, signed)
        safe = Add (square, epsilon) length = Sqrt (safe) scaled = Mul (length, gain)
        masked = Add (scaled, mask) half = Mul (masked, factor) e = Exp (half)
        y = Gemm (e, w, b) }"""
    weights = {"gain": np.float32([1, 2]), "w": np.float32([[1], [2]]), "b": np.float32([3])}
    formulas = {
        "mean": np.float32([0, 1]),
        "mask": np.float32([[0, -np.inf]]),
        "factor": np.float32([0.5]),
    }
    net = mx.onnx.import_to_gluon(save_text(path, text, **weights, **formulas))
    before = {name: p.data().asnumpy() for name, p in net.params.items()}
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"wd": 0.1})
    with autograd.record():
        y = net(nd.array([[2, 3]]))
    y.backward()
    trainer.step(1)
    changed = {
        n for n, p in net.params.items() if not np.array_equal(p.data().asnumpy(), before[n])
    }
    assert changed == set(weights)


def test_a_weight_that_is_read_twice_stays_one(path):
    text = "g (int64[n] i) => (float[] y) { e = Gather (w, i) y = MatMul (e, w) }"
    net = mx.onnx.import_to_gluon(save_text(path, text, w=np.float32([[1, 2], [3, 4]])))
    with autograd.record():
        y = net(nd.array([1]))
    y.backward()
    assert y.asnumpy().tolist() == [[15, 22]]
    assert [p.grad().asnumpy().tolist() for p in net.params.values()] == [[[3, 3], [7, 11]]]


def test_a_loop_passes_gradients_to_the_weights_in_its_body(path):
    text = """g (float[t,2] x) => (float[] y) { y = Scan (start, x) <num_scan_inputs = 1,
        body = b (float[2] s, float[2] row) => (float[2] n) {
            k = Constant <value = float[2] {1, 2}> () r = Mul (row, k)
            m = Mul (s, w) n = Add (m, r) }> }"""
    net = mx.onnx.import_to_gluon(
        save_text(path, text, start=np.float32([0, 0]), w=np.float32([2, 3]))
    )
    with autograd.record():
        y = net(nd.ones((3, 2)))
    y.backward()
    assert y.asnumpy().tolist() == [7, 26]  # k (w^2 + w + 1)
    assert net.params["w"].grad().asnumpy().tolist() == [5, 14]
    assert net.params["constant"].grad_req == "null"


@pytest.mark.parametrize("is_raw", [True, False])
def test_a_weight_is_held_in_python_only_once(is_raw, path):
    weight = normal(1000, 1000)
    save_text(path, "g (float[1,1000] x) => (float[] y) { y = MatMul (x, w) }", w=weight)
    model = onnx.load(path)
    model.graph.initializer[0].CopyFrom(
        helper.make_tensor("w", TensorProto.FLOAT, weight.shape, weight, is_raw)
    )
    onnx.save(model, path)
    mx.onnx.get_model_metadata(path)  # loads the modules
    tracemalloc.start()
    try:
        net = mx.onnx.import_to_gluon(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.2 * weight.nbytes
    np.testing.assert_array_equal(net.params["w"].data().asnumpy(), weight.T)


def test_weights_are_read_from_a_file_beside_the_model(path):
    weight, beside = normal(40, 40), path.with_name("weights")
    save_text(path, "g (float[1,40] x) => (float[] y) { y = Gemm <transB=1> (x, w) }", w=weight)
    onnx.save(onnx.load(path), path, save_as_external_data=True, location=beside.name)
    np.testing.assert_array_equal(mx.onnx.import_model(path)[1]["w"].asnumpy(), weight)
    beside.write_bytes(beside.read_bytes()[:-1])
    with pytest.raises(mx.MXNetError, match="too little"):
        mx.onnx.import_model(path)
    beside.unlink()
    with pytest.raises(mx.MXNetError, match="needs its weights in a file beside it: weights"):
        mx.onnx.import_model(path)
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../weights"
    path.write_bytes(model.SerializeToString())
    with pytest.raises(mx.MXNetError, match="outside its folder"):
        mx.onnx.import_model(path)


def test_a_file_that_is_cut_short_is_refused(path):
    save_text(path, "g (float[1,40] x) => (float[] y) { y = MatMul (x, w) }", w=normal(40, 40))
    whole = path.read_bytes()
    for length in range(3, len(whole) - 10, 97):
        path.write_bytes(whole[:length])
        with pytest.raises(mx.MXNetError, match="cut short"):
            mx.onnx.import_model(path)


def test_the_functions_answer_to_their_long_names(path):
    from mxnet.contrib.onnx.mx2onnx.export_model import export_model
    from mxnet.contrib.onnx.onnx2mx.import_to_gluon import import_to_gluon

    export_model(sym.relu(sym.var("x")), {}, [(1, 2)], np.float32, path)
    symbol, _, _ = mx.contrib.onnx.onnx2mx.import_model.import_model(path)
    for y in (
        symbol.eval(x=nd.array([[-1, 2]]))[0],
        import_to_gluon(path, mx.cpu())(nd.array([[-1, 2]])),
    ):
        assert y.asnumpy().tolist() == [[0, 2]]


def test_a_block_takes_the_inputs_in_order_and_can_be_trained(path, ctx):
    nodes = [
        helper.make_node("Sub", ["b", "a"], ["d"]),
        helper.make_node("MatMul", ["d", "w"], ["y"]),
    ]
    save(path, nodes, {"a": ["n", 2], "b": ["n", 2]}, {"y": ["n", 1]}, w=np.float32([[1], [10]]))
    net = mx.contrib.onnx.import_to_gluon(path, ctx)
    with autograd.record():
        y = net(nd.array([[1, 1]], ctx), nd.array([[3, 4]], ctx))
    y.backward()
    assert y.asscalar() == 32
    assert net.params["w"].grad().asnumpy().tolist() == [[2, 3]]
    assert mx.contrib.onnx.get_model_metadata(path) == {
        "input_tensor_data": [("a", (0, 2), TensorProto.FLOAT), ("b", (0, 2), TensorProto.FLOAT)],
        "output_tensor_data": [("y", (0, 1))],
    }


def test_every_unsupported_operator_is_named(path):
    nodes = [
        helper.make_node("Unique", ["x"], ["a"], "unique"),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("Relu", ["b"], ["y"], "own", domain="example"),
        helper.make_node("Softmax", ["x"], ["z"], "new", temperature=2.0),
    ]
    with pytest.raises(mx.MXNetError) as caught:
        mx.onnx.import_model(save(path, nodes, {"x": [2, 2]}, {"y": [], "z": [1, 2]}))
    assert str(caught.value).splitlines()[1:] == [
        "  Unique ('unique'): it is not supported",
        "  example.Relu ('own'): it is not supported",
        "  Softmax ('new'): its attribute temperature is not supported",
    ]


def test_a_failure_does_not_hide_the_settings_of_later_nodes(path):
    text = """g (float[n,3] x, int64[n,1] i) => (float[] y) {
        p = CumProd (x, axis) r = Relu (p) y = ScatterND <reduction="mul"> (r, i, r) }"""
    with pytest.raises(mx.MXNetError) as caught:
        mx.onnx.import_model(save_text(path, text, 26, axis=1))
    assert str(caught.value).splitlines()[1:] == [
        "  CumProd ('p'): it is not supported",
        "  ScatterND ('y'): reduction=mul is not supported",
    ]


@pytest.mark.parametrize(("contents", "message"), [(b"", "no ONNX model"), (b"{}\n", "cut short")])
def test_another_kind_of_file_is_refused(contents, message, path):
    path.write_bytes(contents)
    with pytest.raises(mx.MXNetError, match=message):
        mx.onnx.import_model(path)


def test_resnet18_from_pytorch_agrees(tmp_path, path, pytestconfig):
    python = os.environ.get("MXRT_TORCH_PYTHON")
    if not python:
        pytest.skip("MXRT_TORCH_PYTHON does not name an interpreter with torch and onnxscript")
    command = [python, "-c", FROM_PYTORCH, pytestconfig.rootpath, tmp_path]
    subprocess.run(command, check=True, timeout=300)
    arrays = np.load(tmp_path / "arrays.npz")
    net = mx.contrib.onnx.import_to_gluon(path, mx.cpu())
    assert_agree([net(nd.array(arrays["x"])).asnumpy()], [arrays["y"]])
