"""Names where MXNet has them, and the small modules that programs import."""

import ctypes
import importlib
import json
import sys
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
    assert len(missing) < 0.025 * len(names)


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


@pytest.mark.parametrize("function", [mx.library.load, mx.contrib.quantization.quantize_net])
def test_what_is_not_supported_says_what_to_use(function):
    with pytest.raises(NotImplementedError, match=rf"{function.__name__} is not supported.*mx\."):
        function("model")


def test_an_edit_of_amps_lists_takes_effect(monkeypatch):
    monkeypatch.setattr(amp.lists.symbol_fp16, "FP32_FUNCS", ["dot"])
    assert "dot" not in amp.list_lp16_ops("float16") and "dot" in amp.list_lp16_ops("bfloat16")
