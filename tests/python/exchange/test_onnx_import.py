"""ONNX files as symbols and blocks."""

import os
import subprocess
import warnings

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_support import assert_agree, normal, predict, seeded_parameters, session_for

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
# These are random, or divide by zero, where MXNet's remainder is 0.
DIFFERENT = ("test_training_dropout", "test_mod_float_edge_cases")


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


def test_the_cases_of_the_onnx_standard_agree_or_are_refused(path):
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases()
    agreed = set()
    for case in cases:
        graph, (inputs, expected) = case.model.graph, case.data_sets[0]
        is_plain = all(
            isinstance(a, np.ndarray | np.generic) and a.size and a.dtype.name != "float16"
            for a in (*inputs, *expected)
        )
        if len(graph.node) > 1 or not inputs or not is_plain or case.name.startswith(DIFFERENT):
            continue
        # As in a real model, only the first input is not known beforehand.
        for declared, values in zip(graph.input[1:], inputs[1:], strict=True):
            graph.initializer.append(numpy_helper.from_array(np.asarray(values), declared.name))
        onnx.save(case.model, path)
        try:
            symbol, arguments, auxiliary = mx.onnx.import_model(path)
        except mx.MXNetError as error:
            assert "cannot be imported" in str(error), case.name
            continue
        data = nd.array(np.atleast_1d(inputs[0]), dtype=inputs[0].dtype)
        arrays = arguments | auxiliary | {graph.input[0].name: data}
        outputs = nd.CachedOp(symbol)(*(arrays[name] for name in symbol.list_inputs()))
        for y, wanted in zip(mx.base._as_list(outputs), expected, strict=True):
            np.testing.assert_allclose(
                y.asnumpy(), np.atleast_1d(wanted), case.rtol, 1e-5, err_msg=case.name, strict=True
            )
        agreed.add(graph.node[0].op_type)
    assert len(agreed) >= 110
    assert {"Conv", "Gemm", "MatMul", "LSTM", "Resize", "Attention", "Slice", "Pad"} <= agreed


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


def test_a_size_that_must_be_known_can_be_given(path):
    pool = helper.make_node(
        "MaxPool", ["x"], ["y"], kernel_shape=[2], strides=[2], auto_pad="SAME_UPPER"
    )
    save(path, [pool], {"x": [1, 1, "t"]}, {"y": [1, 1, None]})
    with pytest.raises(mx.MXNetError, match=r"MaxPool.*pass in_shapes"):
        mx.onnx.import_model(path)
    net = mx.onnx.import_to_gluon(path, in_shapes={"x": (1, 1, 3)})
    assert net(nd.array([[[1, 2, -3]]])).asnumpy().tolist() == [[[2, -3]]]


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
        helper.make_node("Det", ["x"], ["a"], "det"),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("Relu", ["b"], ["y"], "own", domain="example"),
        helper.make_node("ArgMax", ["x"], ["z"], "last", select_last_index=1),
    ]
    with pytest.raises(mx.MXNetError) as caught:
        mx.onnx.import_model(save(path, nodes, {"x": [2, 2]}, {"y": [], "z": [1, 2]}))
    assert str(caught.value).splitlines()[1:] == [
        "  Det ('det'): it is not supported",
        "  example.Relu ('own'): it is not supported",
        "  ArgMax ('last'): select_last_index=1 is not supported",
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
