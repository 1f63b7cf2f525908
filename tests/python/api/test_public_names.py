"""Names where MXNet has them, and the small modules that programs import."""

import ctypes
import importlib
import json
import multiprocessing
import sys
import tempfile
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import _homes, nd, sym
from mxnet.contrib import amp
from mxnet.contrib.svrg_optimization.svrg_module import SVRGModule

NAMES_OF_THE_WHEEL = """
import importlib, json, pkgutil, warnings
warnings.simplefilter("ignore")
import mxnet
names = {}
for found in pkgutil.walk_packages(mxnet.__path__, "mxnet."):
    if not any(word in found.name for word in ("._", "libmxnet", ".gen_", ".tools", ".setup")):
        module = importlib.import_module(found.name)
        own = [n for n, v in vars(module).items() if getattr(v, "__module__", "") == found.name]
        own = {n for n in [*own, *getattr(module, "__all__", ())] if hasattr(module, n)}
        names[found.name] = [n for n in own if n[0] != "_"]
print(json.dumps(names))
"""


def is_there(module, name):
    try:
        found = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError):
        return False
    return getattr(found, "__module__", "") != "mxnet._unsupported"


def test_the_public_names_of_the_wheel_are_there(reference):
    by_module = json.loads(reference(NAMES_OF_THE_WHEEL).splitlines()[-1])
    names = [(module, name) for module, own in by_module.items() for name in own]
    missing = [".".join(pair) for pair in names if not is_there(*pair)]
    print(len(missing), "of", len(names), "are missing:", *missing)
    assert len(missing) < 0.01 * len(names)


def test_every_public_name_of_2_0_is_there_or_refused_by_name(reference2):
    by_module = json.loads(reference2(NAMES_OF_THE_WHEEL).splitlines()[-1])
    unknown = {
        name
        for module, own in by_module.items()
        for name in own
        if not module.endswith("_doc") and not hasattr(importlib.import_module(module), name)
    }
    # These serve only MXNet's own modules. The last two are refused for symbols, with a reason.
    assert unknown <= {
        *("Bokeh_Failed_To_Import", "Pandas_Failed_To_Import", "add_fileline_to_docstring"),
        *("bokeh", "dtype", "finfo_obj", "get_func", "iinfo_obj", "wrap_mxnp_np_ufunc"),
        *("flatnonzero", "lstsq"),
    }


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("mx.nd.mish()", "act_type"),
        ("nd.ones(1).log_sigmoid()", "act_type"),
        ("mx.npx.sldwin_atten_score()", "masked_softmax"),
        ("mx.cuda.nvtx.range_push('a')", "profiler"),
        ("mx.gluon.contrib.data.vision.ImageBboxDataLoader()", "ImageDetIter"),
        ("mx.gluon.probability.distributions.utils.erf(1)", "npx"),
    ],
)
def test_an_absent_name_says_what_to_use(call, advice):
    name = call.rpartition("(")[0].rpartition(".")[2]
    with pytest.raises(NotImplementedError, match=f"{name} is not supported.*{advice}"):
        eval(call)


HELPERS = """
import ctypes, json, queue, numpy as np, mxnet as mx
from mxnet.gluon.data import dataloader as d
from mxnet.ndarray import ndarray as n
keys = [(1,), (None, ..., 1), (slice(2), [1]), (np.ones((2, 3), bool),), ()]
out = [repr(n.indexing_key_expand_implicit_axes(key, (2, 3, 4))) for key in keys]
out += [n.get_indexing_dispatch_code(key) for key in keys[:1] + keys[2:]]
out += [n.get_oshape_of_gather_nd_op((3, 4, 5), (2, 7))]
out += [n.check_boolean_array_dimension((2, 3), 1, (3,))]
x = mx.nd.array([[1, 2, 3]], dtype="int32")
pointer = ctypes.pythonapi.PyCapsule_GetPointer
pointer.restype, pointer.argtypes = ctypes.c_void_p, (ctypes.py_object, ctypes.c_char_p)
capsule = x.to_dlpack_for_read()
t = n.DLManagedTensor.from_address(pointer(capsule, b"dltensor")).dl_tensor
out += [t.shape[: t.ndim], t.dtype.bits, t.ctx.device_type, ctypes.c_int.from_address(t.data).value]
tasks, batches, buffer = queue.Queue(), d.SimpleQueue(), {}
for task in (7, [2, 0]), (None, None): tasks.put(task)
d.worker_loop_v1(np.arange(3.0), tasks, batches, d.default_mp_batchify_fn)
batches.put((None, None))
d.fetcher_loop_v1(batches, buffer)
out += [buffer[7].asnumpy().tolist()]
out += [mx.nd.contrib.backward_gradientmultiplier(mx.nd.ones(1), scalar=3).asnumpy().tolist()]
print(json.dumps(out))
"""


def test_helpers_of_indexing_dlpack_and_loaders_agree_with_the_wheel(reference, fresh_process):
    assert fresh_process(HELPERS) == reference(HELPERS)


def test_shared_memory_passes_through_the_helpers_of_loaders():
    loader, (theirs, ours) = mx.gluon.data.dataloader, multiprocessing.Pipe()
    loader.ConnectionWrapper(theirs).send(x := nd.zeros(2, mx.Context("cpu_shared")))
    loader.ConnectionWrapper(ours).recv()[1] = 5
    assert_array_equal(x.asnumpy(), [0, 5])
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(np.float32([3, 4]).tobytes())
        sent = multiprocessing.reduction.DupFd(file.fileno())
        assert loader.rebuild_np_ndarray(0, sent, (2,), "float32").tolist() == [3, 4]


def test_the_gradient_of_quadratic_and_a_financial_function():
    gradient = nd.contrib.backward_quadratic(nd.array([10]), nd.array([2]), a=2, b=3)
    assert gradient.asscalar() == 10 * (2 * 2 * 2 + 3)
    assert mx.np.npv(1, mx.np.array([1, 2, 4])) == 3


def test_graphs_with_the_python_operators_of_1_9_1(reference):
    source = """
        import json, mxnet as mx
        mx.npx.set_np()
        np, x, c = mx.sym.np, *(mx.sym.var(name).as_np_ndarray() for name in "xc")
        heads = np.resize(x, (1, 3)), np.unravel_index(x.astype("int64"), (2, 3))
        heads += np.empty_like(x, "int32"), np.random.multivariate_normal(x, c, (4000,))
        print(mx.sym.Group([head.as_nd_ndarray() for head in heads]).tojson())
    """
    mx.random.seed(0)
    covariance = [[2, 1], [1, 1]]
    graph = sym.load_json(reference(source))
    resized, places, empty, drawn = graph.eval(x=nd.array([1, 5]), c=nd.array(covariance))
    assert_array_equal(resized.asnumpy(), [[1, 5, 1]])
    assert_array_equal(places.asnumpy(), np.unravel_index([1, 5], (2, 3)))
    assert (empty.shape, empty.dtype) == ((2,), np.int32)
    assert_allclose(drawn.asnumpy().mean(0), [1, 5], atol=0.1)
    assert_allclose(np.cov(drawn.asnumpy().T), covariance, atol=0.2)


def test_an_onnx_graph_in_memory_is_imported():
    from onnx import parser

    graph = parser.parse_graph("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    importer = mx.contrib.onnx.onnx2mx.import_onnx.GraphProto()
    assert importer.from_onnx(graph, 13)[0].list_arguments() == ["x"]
    assert_array_equal(importer.graph_to_gluon(graph, mx.cpu(), 13)(nd.ones(2)).asnumpy(), [-1, -1])


def test_every_name_in_the_table_of_homes_is_found():
    table = _homes._IMPORTED.items()
    assert not [(m, n) for m, own in table for n in own.split() if not is_there(f"mxnet.{m}", n)]
    assert mx.ndarray.ndarray.empty is nd.empty and mx.symbol.symbol.var is sym.var
    assert mx.gluon.data.vision.datasets.image is mx.image
    assert is_there("mxnet.gluon.data.dataloader", "_MultiWorkerIter")  # GluonCV imports it
    assert not hasattr(mx.gluon.loss, "recordio")


def test_the_c_library_reads_writes_and_makes_arrays():
    from mxnet.base import _LIB, NDArrayHandle, c_array, check_call

    x, values = nd.array([1, 2]), c_array(ctypes.c_float, [5, 6])
    check_call(_LIB.MXNDArraySyncCopyFromCPU(x.handle, values, ctypes.c_size_t(2)))
    assert_array_equal(x.asnumpy(), [5, 6])
    check_call(_LIB.MXNDArraySlice(x.handle, 1, 2, ctypes.byref(made := NDArrayHandle())))
    assert_array_equal(nd.NDArray(made).asnumpy(), [6])
    check_call(_LIB.MXNDArraySyncCopyToCPU(made, values, ctypes.c_size_t(1)))
    assert values[0] == 6
    with pytest.raises(mx.MXNetError, match="3"):
        check_call(_LIB.MXNDArraySyncCopyToCPU(x.handle, values, ctypes.c_size_t(3)))


def test_a_symbols_handle_is_refused_by_the_c_library_with_advice():
    with pytest.raises(ctypes.ArgumentError, match=r"Symbol\.handle.*MXSymbolCreateFromJSON"):
        mx.base._LIB.MXSymbolGetNumOutputs(sym.var("x").handle, ctypes.byref(ctypes.c_uint()))


@pytest.mark.parametrize("devices", [1, 2])
def test_svrg_takes_the_steps_of_its_formula(devices):
    x, y = np.random.default_rng(0).normal(size=(2, 8, 1))
    graph = sym.FullyConnected(sym.var("data"), num_hidden=1, no_bias=True, name="fc")
    graph = sym.LinearRegressionOutput(graph, name="softmax")
    module = SVRGModule(graph, context=list(map(mx.cpu, range(devices))), update_freq=2)
    options = {"initializer": mx.init.One(), "optimizer_params": {"learning_rate": 0.1}}
    module.fit(mx.io.NDArrayIter(x, y, 4), num_epoch=3, eval_metric="mse", **options)

    def gradient(w, rows=slice(None)):
        return ((w * x - y) * x)[rows].mean()

    w = 1.0
    for epoch in range(3):
        kept = w if epoch % 2 == 0 else kept  # noqa: F821
        for rows in slice(4), slice(4, 8):
            w -= 0.1 * (gradient(w, rows) - gradient(kept, rows) + gradient(kept))
    assert_allclose(module.get_params()[0]["fc_weight"].asscalar(), w, rtol=1e-5)


def fit_two_epochs(**callbacks):
    module = mx.mod.Module(
        sym.LinearRegressionOutput(sym.var("data") + sym.var("bias"), name="softmax")
    )
    batches = mx.io.NDArrayIter(np.zeros((2, 1)), np.full((2, 1), 3), 2)
    options = {"optimizer_params": {"learning_rate": 1, "rescale_grad": 1 / 3}}
    module.fit(batches, num_epoch=2, eval_metric="mae", **options, **callbacks)


def test_the_callback_for_tensorboard_logs_each_metric(monkeypatch):
    rows = []
    writer = SimpleNamespace(
        add_scalar=lambda tag, x, global_step: rows.append((tag, x, global_step))
    )
    monkeypatch.setitem(sys.modules, "mxboard", SimpleNamespace(SummaryWriter=lambda _: writer))
    fit_two_epochs(batch_end_callback=mx.contrib.tensorboard.LogMetricsCallback("logs", "train"))
    assert rows == [("train-mae", 3, 0), ("train-mae", 2, 1)]


def test_the_logger_for_notebooks_keeps_tables():
    pytest.importorskip("pandas")
    from mxnet.notebook.callback import PandasLogger, args_wrapper

    fit_two_epochs(**args_wrapper(logger := PandasLogger(2)))
    assert list(logger.train_df["mae"]) == [3, 2] and len(logger.epoch_df) == 2


def test_a_bucketing_module_is_converted_to_half_precision():
    def sym_gen(key):
        return sym.FullyConnected(sym.var("data"), num_hidden=1, name="fc"), ["data"], None

    old = mx.mod.BucketingModule(sym_gen, 1)
    old.bind([("data", (1, 1))], for_training=False)
    old.init_params(mx.init.One())
    new = amp.convert_bucketing_module(old)
    new.bind([("data", (1, 1))], for_training=False)
    batch = mx.io.DataBatch([nd.full((2, 1), 0.1)], bucket_key=2, provide_data=[("data", (2, 1))])
    new.forward(batch)
    assert_array_equal(new.get_outputs()[0].asnumpy(), np.full((2, 1), 0.1, "float16"))
    assert "softmax" in amp.list_fp32_ops("float16") and "dot" not in amp.list_fp32_ops("float16")


def test_adamw_as_a_symbol():
    names = "weight", "grad", "mean", "var"
    step = sym.contrib.adamw_update(*map(sym.var, names), 1.0, 0.5, 1, beta1=0, beta2=0)
    assert step.eval(**{name: nd.array([4]) for name in names})[0].asscalar() == 3.5


@pytest.mark.parametrize("function", [mx.library.load])
def test_what_is_not_supported_says_what_to_use(function):
    with pytest.raises(NotImplementedError, match=rf"{function.__name__} is not supported.*mx\."):
        function("model")


def test_an_edit_of_amps_lists_takes_effect(monkeypatch):
    monkeypatch.setattr(amp.lists.symbol_fp16, "FP32_FUNCS", ["dot"])
    assert "dot" not in amp.list_lp16_ops("float16") and "dot" in amp.list_lp16_ops("bfloat16")
