"""Transformers as PyTorch exports them. models/write.py made the files."""

import ctypes
import json
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_support import call, in_runtime, normal, save_text

import mxnet as mx
from mxnet import autograd, gluon, nd

MODELS = Path(__file__).with_name("models")
TEXT_MODELS = ["bert", "bert-traced", "roberta", "gpt2", "llama", "llama-opset23", "t5"]
FEATURES = {"vit": (3, 12, 12), "whisper": (4, 20)}


def inputs_for(name, batch, length):
    if name in FEATURES:
        return [normal(batch, *FEATURES[name])]
    ids = np.random.default_rng(0).integers(3, 50, (batch, length))
    mask = np.ones_like(ids)
    mask[-1, length - length // 3 :] = 0
    mask[0, 1:2] = 0
    return [ids, mask]


def operators_of(net):
    nodes = net._cached_graph[1].get_internals()
    return Counter(node.attr("op_name") for node in nodes)


@pytest.mark.parametrize("name", [*TEXT_MODELS, *FEATURES])
def test_it_agrees_at_other_sizes_than_the_examples(name):
    net = mx.onnx.import_to_gluon(MODELS / f"{name}.onnx")
    # ONNX Runtime's RotaryEmbedding does not broadcast over the batch. The weights are the same.
    path = MODELS / f"{name.removesuffix('-opset23')}.onnx"
    for sizes in (1, 1), (3, 12), (5, 33):
        inputs = inputs_for(name, *sizes)
        np.testing.assert_allclose(
            call(net, *inputs)[0], in_runtime(path, *inputs)[0], 0, 1e-4, strict=True
        )
    operators = operators_of(net)
    assert operators["_onnx_attention"] == 1
    assert not operators.keys() & {"softmax", "erf", "_onnx_read_sizes"}


def test_norms_and_gelu_that_are_spelled_out_become_layers():
    assert "LayerNormalization" not in {
        n.op_type for n in onnx.load(MODELS / "bert-traced.onnx").graph.node
    }
    operators = operators_of(mx.onnx.import_to_gluon(MODELS / "bert-traced.onnx"))
    assert (operators["LayerNorm"], operators["LeakyReLU"], operators["sqrt"]) == (3, 1, 0)


def test_it_runs_on_each_device(ctx):
    path, inputs = MODELS / "bert.onnx", inputs_for("bert", 2, 5)
    outputs = call(mx.onnx.import_to_gluon(path, ctx), *inputs, ctx=ctx)
    np.testing.assert_allclose(outputs[0], in_runtime(path, *inputs)[0], 0, 1e-4)


@pytest.mark.parametrize("name", ["bert-traced", "llama", "t5"])
def test_gradients_match_differences_in_onnx_runtime(name, tmp_path):
    model, inputs = onnx.load(MODELS / f"{name}.onnx"), inputs_for(name, 2, 6)
    net, heads = mx.onnx.import_to_gluon(MODELS / f"{name}.onnx"), normal(2, 6, 8)
    with autograd.record():
        y = net(*map(nd.array, inputs))
    y.backward(nd.array(heads))
    trained = {name: p for name, p in net.params.items() if p.grad_req != "null"}
    assert not any("freq" in name for name in trained)
    stored = {t.name: onnx.numpy_helper.to_array(t) for t in model.graph.initializer}
    length = np.sqrt(sum((p.grad() ** 2).sum().asscalar() for p in trained.values()))

    def loss_after(step):
        for tensor in model.graph.initializer:
            if parameter := trained.get(tensor.name):
                moved = (parameter.data() + parameter.grad() * (step / length)).asnumpy()
                is_turned = not np.array_equal(parameter.data().asnumpy(), stored[tensor.name])
                tensor.raw_data = (moved.T if is_turned else moved).tobytes()
        onnx.save(model, tmp_path / "moved.onnx")
        return (in_runtime(tmp_path / "moved.onnx", *inputs)[0] * heads).sum(dtype=np.float64)

    assert (loss_after(2e-3) - loss_after(-2e-3)) / 4e-3 == pytest.approx(length, rel=2e-3)


def test_it_is_saved_loaded_and_exported_again(tmp_path):
    path, inputs = MODELS / "llama.onnx", inputs_for("llama", 3, 9)
    net = mx.onnx.import_to_gluon(path)
    call(net, *inputs_for("llama", 1, 2))
    net.export(str(tmp_path / "saved"))
    files = tmp_path / "saved-symbol.json", tmp_path / "saved-0000.params"
    names = ["input_ids", "attention_mask"]
    loaded = gluon.SymbolBlock.imports(files[0], names, files[1])
    np.testing.assert_allclose(call(loaded, *inputs)[0], in_runtime(path, *inputs)[0], 0, 1e-4)
    requests = [{name: p.grad_req for name, p in block.params.items()} for block in (net, loaded)]
    assert requests[0] == requests[1] and "null" in requests[0].values()

    shapes = dict.fromkeys(names, ("batch", "length"))
    again = mx.onnx.export_model(*files, shapes, "int64", tmp_path / "again.onnx")
    np.testing.assert_allclose(in_runtime(again, *inputs)[0], in_runtime(path, *inputs)[0], 0, 1e-4)


def test_it_runs_from_the_c_predictor(tmp_path, pytestconfig):
    path, inputs = MODELS / "bert.onnx", inputs_for("bert", 3, 9)
    symbol, *arrays = mx.onnx.import_model(path)
    mx.model.save_checkpoint(str(tmp_path / "bert"), 0, symbol, *arrays)
    library, predictor = ctypes.CDLL(pytestconfig.rootpath / "build/libmxnet.so"), ctypes.c_void_p()
    library.MXGetLastError.restype = ctypes.c_char_p

    def check(status):
        assert status == 0, library.MXGetLastError()

    weights, names = (tmp_path / "bert-0000.params").read_bytes(), (b"input_ids", b"attention_mask")
    shapes = (ctypes.c_uint * 3)(0, 2, 4), (ctypes.c_uint * 4)(3, 9, 3, 9)
    model = symbol.tojson().encode(), weights, len(weights)
    check(
        library.MXPredCreate(
            *model, 1, 0, 2, (ctypes.c_char_p * 2)(*names), *shapes, ctypes.byref(predictor)
        )
    )
    for name, values in zip(names, inputs, strict=True):
        check(library.MXPredSetInput(predictor, name, values.astype("float32").ctypes, values.size))
    output = np.empty((3, 9, 8), "float32")
    check(library.MXPredForward(predictor))
    check(library.MXPredGetOutput(predictor, 0, output.ctypes, output.size))
    check(library.MXPredFree(predictor))
    np.testing.assert_allclose(output, in_runtime(path, *inputs)[0], 0, 1e-4)


LOWEST, STEPS = np.finfo("float32").min, np.arange(150)
BIASES = {
    "padding": np.where(np.reshape([150, 40, 0], (3, 1, 1, 1)) > STEPS, 0, LOWEST),
    "causal": np.where(STEPS[:, None] >= STEPS, 0, -np.inf)[None, None],
    "left-padded": np.where((STEPS[:, None] >= STEPS) & (STEPS >= 9), 0, LOWEST)[None, None],
    "positions": normal(1, 2, 150, 150),
    "one for each query": normal(3, 1, 150, 1),
}


@pytest.mark.parametrize("name", BIASES)
def test_attention_with_a_mask_is_one_kernel(name, tmp_path):
    text = """g (float[n,2,t,8] q, float[n,2,8,t] k, float[n,2,t,8] v, float[?,?,?,?] b)
        => (float[] y) { p = MatMul (q, k) s = Add (p, b) w = Softmax (s) y = MatMul (w, v) }"""
    path = save_text(tmp_path / "model.onnx", text)
    inputs = normal(3, 2, 150, 8), normal(3, 2, 8, 150, seed=1), normal(3, 2, 150, 8, seed=2)
    inputs += (BIASES[name].astype("float32"),)
    net = mx.onnx.import_to_gluon(path)
    mx.profiler.set_config(filename=str(tmp_path / "trace.json"), aggregate_stats=True)
    mx.profiler.set_state("run")
    try:
        (y,) = call(net, *inputs)
    finally:
        mx.profiler.set_state("stop")
    kernels = json.loads(mx.profiler.dumps(reset=True, format="json"))["Time"]["kernel"]
    assert "attention" in kernels and "matmul" not in kernels
    np.testing.assert_allclose(y, in_runtime(path, *inputs)[0], 0, 1e-5, equal_nan=False)
