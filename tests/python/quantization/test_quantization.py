"""mxnet.contrib.quantization, the command, and the files that they write."""

import ctypes
import io
import json
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from random_models import error, grow, parameters, predict

import mxnet as mx
from mxnet import _core, gluon, nd, sym
from mxnet.base import MXNetError
from mxnet.contrib import quantization
from mxnet.gluon import nn


@pytest.fixture
def net():
    mx.random.seed(0)
    net = nn.HybridSequential(prefix="")
    net.add(nn.Conv2D(8, 3, prefix="conv_"), nn.BatchNorm(prefix="norm_"), nn.Activation("relu"))
    net.add(nn.MaxPool2D(), nn.Dense(16, "relu", prefix="hidden_"), nn.Dense(4, prefix="last_"))
    net.initialize(mx.init.Xavier())
    return net


@pytest.fixture
def x():
    return nd.array(np.random.default_rng(0).normal(size=(20, 3, 10, 10)))


def nodes_of(graph):
    graph = graph._cached_graph[1] if isinstance(graph, gluon.Block) else graph
    return {n["name"]: n for n in json.loads(graph.tojson())["nodes"] if n["op"] != "null"}


def products_in_int8(work):
    before = _core.kernel_tallies()["INT8 GEMM"]
    work()
    nd.waitall()
    return _core.kernel_tallies()["INT8 GEMM"] - before


@pytest.mark.parametrize("mode", ["none", "naive", "entropy"])
@pytest.mark.parametrize("source", ["loader", "iterator", "list"])
def test_a_quantized_net_is_near_its_float32_form_and_survives_export(
    net, x, mode, source, tmp_path
):
    data = {
        "loader": gluon.data.DataLoader(gluon.data.ArrayDataset(x, nd.zeros(20)), 8),
        "iterator": mx.io.NDArrayIter(x, nd.zeros(20), 8),
        "list": [x.asnumpy()],
    }[source]
    small = quantization.quantize_net(net, calib_data=data, calib_mode=mode)
    assert products_in_int8(lambda: small(x)) == 3
    # A histogram of so few values is mostly gaps, and entropy cuts into it.
    assert error(small(x).asnumpy(), net(x).asnumpy()) < (0.3 if mode == "entropy" else 0.03)
    graph, arrays = small.export(str(tmp_path / "small"))
    loaded = gluon.SymbolBlock.imports(graph, "data", arrays)
    np.testing.assert_array_equal(loaded(x).asnumpy(), small(x).asnumpy())


def test_a_net_of_mx_np_arrays_with_two_inputs():
    class Pair(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.dense = nn.Dense(5)

        def forward(self, a, b):
            return self.dense(a) + b

    with mx.util.np_shape(True), mx.util.np_array(True):
        net, batch = Pair(), [mx.np.random.uniform(size=(6, size)) for size in (30, 5)]
        net.initialize()
        shapes = [mx.io.DataDesc(name, x.shape) for name, x in zip("ab", batch, strict=True)]
        small = quantization.quantize_net(
            net, calib_data=[batch], data_shapes=shapes, calib_mode="naive"
        )
        assert products_in_int8(lambda: small(*batch)) == 1
        assert error(small(*batch).asnumpy(), net(*batch).asnumpy()) < 0.01


def test_naive_ranges_are_the_extremes_of_the_examples_asked_for(net, x):
    small = quantization.quantize_net(
        net, calib_data=[x[:4], x[4:8], x[8:] * 9], calib_mode="naive", num_calib_examples=5
    )
    nodes = nodes_of(small)
    features = net[:3](x[:8])
    for name, seen in ("data_quantize", x[:8]), ("quantized_sg_mkldnn_conv_bn_act_0", features):
        found = [float(nodes[name]["attrs"][f"{end}_calib_range"]) for end in ("min", "max")]
        np.testing.assert_allclose(found, [seen.min().asscalar(), seen.max().asscalar()], 1e-5)


def test_layers_of_the_same_shapes_are_each_calibrated_as_themselves():
    windows = [{"pad": (1, 1)}, {"pad": (2, 2), "dilate": (2, 2)}, {"stride": (2, 2)}]
    data, weight = sym.var("data"), sym.var("weight")
    layers = [
        sym.Convolution(data, weight, kernel=(3, 3), num_filter=4, no_bias=True, **window)
        for window in windows
    ]
    random = np.random.default_rng(0)
    x = random.normal(size=(2, 3, 7, 7)).astype("float32")
    arrays = parameters(layers[0], x.shape, random)
    quantized = quantization.quantize_model_mkldnn(
        sym.Group(layers), *arrays, calib_data=[x], calib_mode="naive"
    )
    fused = [node for node in nodes_of(quantized[0]).values() if node["op"] == "_sg_mkldnn_conv"]
    np.testing.assert_allclose(
        [float(node["attrs"]["max_calib_range"]) for node in fused],
        [predict(layer, *arrays, x).max() for layer in layers],
        rtol=1e-5,
    )


def test_entropy_cuts_off_an_outlier_whatever_the_order_of_the_batches():
    graph = sym.FullyConnected(sym.var("data"), num_hidden=1, no_bias=True, name="dense")
    usual = np.random.default_rng(0).laplace(size=(2000, 100))
    rare = np.full((1, 100), 0.1)
    rare[0, 0] = 100
    tops = []
    for batches in [rare, usual], [usual * 0, usual[:1] * 1e-9, usual, rare]:
        quantized = quantization.quantize_model(
            graph, {"dense_weight": nd.ones((1, 100))}, {}, calib_data=batches
        )
        tops.append(float(nodes_of(quantized[0])["data_quantize"]["attrs"]["max_calib_range"]))
    assert all(5 < top < 25 for top in tops), tops


def test_entropy_keeps_outliers_that_hold_most_of_the_signal():
    graph = sym.FullyConnected(sym.var("data"), num_hidden=1, no_bias=True, name="dense")
    x = np.random.default_rng(0).normal(size=(1000, 768)).astype("float32")
    x[::10, 0] = np.linspace(40, 80, 100)  # one channel of a few tokens, as in BERT
    model = graph, {"dense_weight": nd.ones((1, 768))}, {}
    quantized = quantization.quantize_model(*model, calib_data=[x], calib_mode="entropy")
    assert error(predict(*quantized, x)[::10, 0], x.sum(1)[::10]) < 0.1


def test_a_sum_that_only_float32_layers_read_is_not_rounded():
    x = sym.var("data")
    graph = sym.LayerNorm(x + sym.FullyConnected(x, num_hidden=8))
    arguments = parameters(graph, (2, 8), np.random.default_rng(0))
    quantized = quantization.quantize_model(
        graph, *arguments, calib_mode="none", quantize_mode="full"
    )
    operators = {node["op"] for node in nodes_of(quantized[0]).values()}
    assert {"_contrib_quantized_fully_connected", "elemwise_add"} <= operators


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ({"exclude_layers": ["conv_fwd"]}, 2),
        ({"exclude_layers": ["sg_mkldnn_conv_bn_act_0", "last_fwd"]}, 1),
        ({"exclude_layers_match": ["hidden|last"]}, 1),
        ({"exclude_operators": ["FullyConnected"]}, 1),
    ],
)
def test_excluded_layers_stay_float32(net, x, settings, count):
    small = quantization.quantize_net(net, calib_data=[x], calib_mode="naive", **settings)
    assert products_in_int8(lambda: small(x)) == count
    assert error(small(x).asnumpy(), net(x).asnumpy()) < 0.03


@pytest.mark.parametrize("mode", ["none", "naive"])
def test_uint8_is_not_forced_on_negative_data(net, x, mode):
    small = quantization.quantize_net(net, "uint8", calib_data=[x], calib_mode=mode)
    assert error(small(x).asnumpy(), net(x).asnumpy()) < 0.03


class Collector:
    """As users write them."""

    def __init__(self, forgets=None):
        self.min_max_dict, self.forgets = {}, forgets

    def collect(self, name, handle):
        array = nd.NDArray(ctypes.cast(handle, mx.base.NDArrayHandle), writable=False)
        if name.decode() != self.forgets:
            self.min_max_dict[name.decode()] = -7, max(7, array.max().asscalar())


def test_a_users_collector_gives_the_ranges(net, x):
    small = quantization.quantize_net_v2(
        net, calib_data=[x], calib_mode="customize", LayerOutputCollector=Collector()
    )
    assert nodes_of(small)["data_quantize"]["attrs"]["min_calib_range"] == "-7"


def test_calibration_by_hand_equals_that_of_quantize_model():
    *model, x = grow(1)
    *unfinished, collector = quantization.quantize_graph(*model, calib_mode="naive")
    executor = model[0].bind(mx.cpu(), model[1] | {"data": nd.array(x)}, None, "null", model[2])
    executor.set_monitor_callback(collector.collect, monitor_all=True)
    executor.forward()
    by_hand = quantization.calib_graph(*unfinished, collector, "naive")
    whole = quantization.quantize_model(
        *model, calib_mode="naive", calib_data=[x], quantize_mode="full"
    )
    assert by_hand[0].tojson() == whole[0].tojson()
    np.testing.assert_array_equal(predict(*by_hand, x), predict(*whole, x))


def test_a_module_serves_a_quantized_classifier():
    graph, arguments, states, x = grow(0)
    graph = sym.SoftmaxOutput(graph, name="softmax")
    data, scores = mx.io.NDArrayIter(x, np.zeros(len(x))), []
    model = graph, arguments, states
    for symbol, *arrays in (
        model,
        quantization.quantize_model_mkldnn(*model, calib_data=data, calib_mode="naive"),
    ):
        module = mx.mod.Module(symbol)
        module.bind(data.provide_data, data.provide_label, for_training=False)
        module.set_params(*arrays)
        scores.append(module.predict(data).asnumpy())
    assert 0 < error(*scores) < 0.05


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (lambda x: {"calib_data": []}, "calib_data is empty"),
        (
            lambda x: {"calib_data": [x, x / 0]},
            "'data' in batch 1 of calib_data holds NaN or an inf",
        ),
        (
            lambda x: {"calib_data": [x * 0 + 3e38]},
            "'sg_mkldnn_.*_output' holds NaN or an infinity",
        ),
        (lambda x: {"calib_data": None, "data_shapes": [("data", x.shape)]}, "needs calib_data"),
        (lambda x: {"exclude_layers": ["conv_fwe"]}, "no layer 'conv_fwe' to exclude.*'conv_fwd'"),
        (lambda x: {"exclude_operators": ["Convolutio"]}, "no operator 'Convolutio'"),
        (lambda x: {"calib_mode": "kl"}, "calib_mode must be one of"),
        (lambda x: {"quantize_mode": "half"}, "quantize_mode must be one of"),
        (
            lambda x: {"calib_mode": "customize", "LayerOutputCollector": Collector("data")},
            "no threshold for 'data'",
        ),
    ],
)
def test_bad_input_is_named_and_leaves_the_net_as_it_was(net, x, settings, message):
    before = net(x).asnumpy()
    with pytest.raises((ValueError, MXNetError), match=message):
        quantization.quantize_net_v2(
            net, **{"calib_data": [x], "calib_mode": "naive"} | settings(x)
        )
    np.testing.assert_array_equal(net(x).asnumpy(), before)
    assert not net._active


def test_an_empty_iterator_is_refused_by_quantize_model():
    *model, x = grow(0)
    with pytest.raises(ValueError, match="calib_data is empty"):
        quantization.quantize_model(*model, calib_data=[x[:0]])


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_progress_bar_shows_only_on_a_terminal(net, x, is_terminal, monkeypatch):
    shown = io.StringIO()
    monkeypatch.setattr(shown, "isatty", lambda: is_terminal)
    monkeypatch.setattr(sys, "stderr", shown)
    quantization.quantize_net(net, calib_data=[x, x], calib_mode="naive")
    expected = f"\rCalibrating [{'#' * 15:30}] 20 examples\rCalibrating [{'#' * 30}] 40 examples\n"
    assert shown.getvalue() == (expected if is_terminal else "")


def test_the_c_functions_give_the_graph_that_python_does():
    *model, x = grow(0)
    expected = quantization.quantize_model_mkldnn(*model, calib_data=[x], calib_mode="naive")[0]
    library = ctypes.CDLL(mx.libinfo.find_lib_path()[0])

    def call(name, *before, after=()):
        result = ctypes.c_void_p()
        assert getattr(library, name)(*before, ctypes.byref(result), *after) == 0
        return result

    def texts(names):
        return len(names), (ctypes.c_char_p * len(names))(*(name.encode() for name in names))

    handle = call("MXSymbolCreateFromJSON", model[0].tojson().encode())
    handle = call("MXGenBackendSubgraph", handle, b"MKLDNN_QUANTIZE")
    count, names = ctypes.c_uint32(), ctypes.POINTER(ctypes.c_char_p)()
    choices = b"int8", True, b"smart", b"tensor-wise", ctypes.byref(count), ctypes.byref(names)
    handle = call(
        "MXQuantizeSymbol", handle, after=(None, 0, None, 0, None, *texts(list(model[1])), *choices)
    )
    wanted = [name.decode() for name in names[: count.value]]
    inner = model[0].get_backend_symbol("MKLDNN_QUANTIZE").get_internals()
    seen = [predict(inner[name], *model[1:], x) for name in wanted]
    bounds = ((ctypes.c_float * len(seen))(*map(end, seen)) for end in (np.min, np.max))
    handle = call("MXSetCalibTableToQuantizedSymbol", handle, *texts(wanted), *bounds)
    handle = call("MXGenBackendSubgraph", handle, b"MKLDNN_QUANTIZE")
    found = nodes_of(sym.load_json(ctypes.string_at(call("MXSymbolSaveToJSON", handle)).decode()))
    assert list(found) == list(nodes_of(expected))
    for node, other in zip(found.values(), nodes_of(expected).values(), strict=True):
        tops = (float(each.get("attrs", {}).get("max_calib_range", 0)) for each in (node, other))
        assert next(tops) == pytest.approx(next(tops), rel=1e-5)


def run_command(*arguments):
    command = [sys.executable, "-m", "mxnet", "quantize", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_command_writes_a_checkpoint_and_finds_the_layer_that_loses_most(net, x, tmp_path):
    net.hybridize()
    net(x)
    # One huge weight, which meets only zeros, leaves few levels for its neighbours.
    net[1].beta.data()[0] = -100
    net[4].weight.data()[0, 0] = 8
    net.export(str(tmp_path / "model"))
    np.save(tmp_path / "x.npy", x.asnumpy())
    done = run_command(tmp_path / "model", "--data", tmp_path / "x.npy")
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert "Calibrated on 16 examples, and checked on 4 others." in lines
    assert lines[-3].startswith("hidden_fwd")
    y = predict(*mx.model.load_checkpoint(str(tmp_path / "model-int8"), 0), x[16:])
    assert f"last_fwd_output  {error(y, net(x[16:]).asnumpy()):.2%}" in done.stdout

    np.save(tmp_path / "nan.npy", x.asnumpy() * np.nan)
    for arguments, message in [
        (("--data", tmp_path / "nan.npy", "--output", tmp_path / "new"), "holds NaN"),
        (("--data", tmp_path / "x.npy", "--output", tmp_path / "model"), "would replace"),
    ]:
        assert message in run_command(tmp_path / "model", *arguments).stderr
    assert not list(tmp_path.glob("new*"))


def in_onnx_runtime(path, x):
    """Without its integer kernels, which saturate on some processors."""
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, settings).run(None, {"data": x})[0]


@pytest.mark.parametrize("seed", range(6))
def test_a_quantized_model_goes_to_onnx_and_back(seed, tmp_path):
    *model, x = grow(seed)
    function = quantization.quantize_model if seed % 3 == 2 else quantization.quantize_model_mkldnn
    granularity = ["tensor-wise", "channel-wise"][seed % 2]
    graph, *arrays = function(
        *model,
        calib_data=[x],
        calib_mode="naive",
        quantized_dtype="auto",
        quantize_granularity=granularity,
    )
    expected, path = predict(graph, *arrays, x), tmp_path / "model.onnx"
    mx.onnx.export_model(graph, arrays, [x.shape], onnx_file_path=path, dynamic=True)
    nodes = onnx.load(path).graph.node
    makers = {node.output[0]: node.op_type for node in nodes}
    products = [node for node in nodes if node.op_type in ("Conv", "Gemm")]
    assert {makers[name] for node in products for name in node.input[:2]} == {"DequantizeLinear"}
    # Values that round the other way cost less than quantizing does.
    allowed = error(expected, predict(*model, x)) * 0.7
    assert error(in_onnx_runtime(path, x), expected) < allowed
    assert error(predict(*mx.onnx.import_model(path), x), expected) < allowed


def test_an_uncalibrated_model_is_not_exported(tmp_path):
    *model, x = grow(0)
    graph, *arrays = quantization.quantize_model(*model, calib_mode="none")
    with pytest.raises(MXNetError, match=r"'data_quantize'.*has not been calibrated"):
        mx.onnx.export_model(graph, arrays, [x.shape], onnx_file_path=tmp_path / "model.onnx")


@pytest.mark.parametrize("dtype", ["QUInt8", "QInt8"])
def test_a_model_that_onnx_runtime_quantized_runs_in_integers(dtype, tmp_path):
    from onnxruntime import quantization as theirs

    y = sym.Convolution(sym.var("data"), kernel=(3, 3), pad=(1, 1), num_filter=8)
    y = y + sym.Convolution(sym.relu(y), kernel=(3, 3), pad=(1, 1), num_filter=8)
    y = sym.FullyConnected(sym.FullyConnected(y, num_hidden=6, flatten=False), num_hidden=9)
    random = np.random.default_rng(0)
    x = random.uniform(-0.3, 1, (4, 3, 7, 7)).astype("float32")
    plain, small = tmp_path / "plain.onnx", tmp_path / "small.onnx"
    mx.onnx.export_model(y, parameters(y, x.shape, random), [x.shape], onnx_file_path=plain)

    class Reader:
        batches = iter([{"data": x}])

        def get_next(self):
            return next(self.batches, None)

    theirs.quantize_static(
        plain, small, Reader(), per_channel=True, activation_type=theirs.QuantType[dtype]
    )
    imported, expected = mx.onnx.import_model(small), in_onnx_runtime(small, x)
    assert products_in_int8(lambda: predict(*imported, x)) == 4
    assert error(predict(*imported, x), expected) < error(expected, in_onnx_runtime(plain, x)) / 3
