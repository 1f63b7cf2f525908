"""Quantized models pass between mxrt and Apache's 1.9.1 wheel, in both directions."""

import json

import numpy as np
import pytest
from random_models import error, grow, parameters, predict

import mxnet as mx
from mxnet import _core, sym
from mxnet.contrib import quantization

WAYS = [
    {"calib_mode": "naive", "quantized_dtype": "auto"},
    {
        "calib_mode": "naive",
        "quantized_dtype": "auto",
        "quantize_mode": "full",
        "quantize_granularity": "channel-wise",
    },
]
ON_THE_WHEEL = """
import json, sys
import numpy as np
import mxnet as mx

for prefix, way in json.loads(sys.argv[1]).items():
    x = np.load(prefix + ".npy")
    data = mx.io.NDArrayIter(x, batch_size=len(x))
    model = mx.model.load_checkpoint(prefix, 0)
    theirs = mx.contrib.quantization.quantize_model_mkldnn(
        *model, label_names=None, calib_data=data, **way
    )
    mx.model.save_checkpoint(prefix + "-theirs", 0, *theirs)
    for side in "theirs", "ours":
        graph, arguments, states = mx.model.load_checkpoint(f"{prefix}-{side}", 0)
        executor = graph.bind(mx.cpu(), dict(arguments, data=mx.nd.array(x)), None, "null", states)
        np.save(f"{prefix}-{side}.npy", executor.forward()[0].asnumpy())
"""


def transformer():
    x = sym.Embedding(sym.var("data"), input_dim=10, output_dim=32)
    x = sym.FullyConnected(x * x, num_hidden=96, flatten=False)
    weights = sym.softmax(sym.contrib.interleaved_matmul_selfatt_qk(x, heads=2))
    x = sym.contrib.interleaved_matmul_selfatt_valatt(x, weights, heads=2)
    x = sym.LeakyReLU(sym.FullyConnected(x, num_hidden=32, flatten=False), act_type="gelu")
    x = sym.FullyConnected(x, num_hidden=8, flatten=False)
    random = np.random.default_rng(0)
    return x, *parameters(x, (6, 4), random), random.integers(10, size=(6, 4)).astype("float32")


def products(graph):
    nodes = json.loads(graph.tojson())["nodes"]
    return {
        n["name"]: n for n in nodes if n["op"] in ("_sg_mkldnn_conv", "_sg_mkldnn_fully_connected")
    }


def test_each_side_runs_what_the_other_quantized(reference, tmp_path):
    models = [grow(seed) for seed in (0, 1, 2, 3, 5, 6)] + [transformer(), transformer()]
    ways = {str(tmp_path / str(i)): WAYS[i % 2] for i in range(len(models))}
    for (*model, x), (prefix, way) in zip(models, ways.items(), strict=True):
        np.save(prefix + ".npy", x)
        mx.model.save_checkpoint(prefix, 0, *model)
        ours = quantization.quantize_model_mkldnn(*model, calib_data=[x], **way)
        mx.model.save_checkpoint(prefix + "-ours", 0, *ours)
    reference(ON_THE_WHEEL, json.dumps(ways))

    with open("/proc/cpuinfo") as flags:
        wheel_is_exact = "avx512_vnni" in flags.read()
    for (*model, x), prefix in zip(models, ways, strict=True):
        exact = predict(*model, x)
        ours, theirs = (
            mx.model.load_checkpoint(f"{prefix}-{side}", 0) for side in ("ours", "theirs")
        )
        assert products(ours[0]).keys() == products(theirs[0]).keys()
        for name, node in products(theirs[0]).items():
            top, own = (n["attrs"].get("max_calib_range") for n in (node, products(ours[0])[name]))
            assert None in (top, own) or float(own) == pytest.approx(float(top), abs=1e-4)
        assert error(predict(*theirs, x), exact) < 0.1
        if wheel_is_exact:
            there = {
                side: error(np.load(f"{prefix}-{side}.npy"), exact) for side in ("ours", "theirs")
            }
            here = [error(predict(*each, x), exact) for each in (ours, theirs)]
            assert max(there["ours"], *here) < 1.5 * there["theirs"]


def test_gluoncvs_quantized_ssd_runs_in_integers(shared):
    graph = mx.sym.load(shared / "files/ssd-int8/ssd_512_mobilenet1.0_voc_int8-symbol.json")
    x = np.random.default_rng(0).normal(size=(1, 3, 512, 512))
    shapes = graph.infer_shape(data=x.shape)
    arrays = [
        {
            name: mx.nd.random.uniform(0.01, 0.1, shape)
            for name, shape in zip(names, sizes, strict=True)
        }
        for names, sizes in (
            (graph.list_arguments(), shapes[0]),
            (graph.list_auxiliary_states(), shapes[2]),
        )
    ]
    before = _core.kernel_tallies()
    assert predict(graph, *arrays, x).shape == (1, 100, 1)
    after = _core.kernel_tallies()
    assert sum(after[k] - before[k] for k in ("INT8 GEMM", "INT8 depthwise")) == len(
        products(graph)
    )
