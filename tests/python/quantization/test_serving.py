"""The C predictor holds a quantized model's weights in 8 bits."""

import ctypes
from pathlib import Path

import numpy as np
import pytest
from random_models import grow, parameters, predict, quantize

import mxnet as mx
from mxnet import sym


def serve(prefix, x):
    """The 20 results for each example. The predictor is kept."""
    library, predictor = ctypes.CDLL(mx.libinfo.find_lib_path()[0]), ctypes.c_void_p()
    graph, weights = (
        Path(f"{prefix}-{end}").read_bytes() for end in ("symbol.json", "0000.params")
    )
    names = (ctypes.c_char_p * 1)(b"data")
    shape = (ctypes.c_uint * 2)(0, x.ndim), (ctypes.c_uint * x.ndim)(*x.shape)
    model = graph, weights, len(weights)
    y = np.empty((len(x), 20), "float32")
    assert library.MXPredCreate(*model, 1, 0, 1, names, *shape, ctypes.byref(predictor)) == 0
    assert library.MXPredSetInput(predictor, b"data", x.ctypes, x.size) == 0
    assert library.MXPredForward(predictor) == 0
    assert library.MXPredGetOutput(predictor, 0, y.ctypes, y.size) == 0
    return y


@pytest.mark.parametrize("seed", range(8))
def test_it_gives_the_bits_that_an_executor_does(seed, tmp_path):
    *model, x = grow(seed)
    quantized = quantize(seed, *model, x=x)
    mx.model.save_checkpoint(str(tmp_path / "small"), 0, *quantized)
    np.testing.assert_array_equal(serve(tmp_path / "small", x), predict(*quantized, x))


def test_it_holds_less_than_the_float32_weights_take(fresh_process, tmp_path):
    graph = sym.var("data")
    for filters in *[1024] * 12, 20:
        graph = sym.Convolution(graph, kernel=(1, 1), num_filter=filters)
    x = np.ones((1, 1024, 1, 1), "float32")
    arrays = parameters(graph, x.shape, np.random.default_rng(0))
    quantized = mx.contrib.quantization.quantize_model_mkldnn(
        graph, *arrays, calib_data=[x], calib_mode="naive"
    )
    mx.model.save_checkpoint(str(tmp_path / "small"), 0, *quantized)
    source = """
        import sys, numpy as np
        sys.path.insert(0, sys.argv[1])
        from test_serving import serve

        def anonymous_kib():
            return int(open("/proc/self/status").read().partition("RssAnon:")[2].split()[0])

        before = anonymous_kib()
        serve(sys.argv[2], np.ones((1, 1024, 1, 1), "float32"))
        print(anonymous_kib() - before)
    """
    held = int(fresh_process(source, str(Path(__file__).parent), str(tmp_path / "small")))
    # A float32 model holds its weights twice: as they came, and packed.
    assert held * 1024 < sum(4 * array.size for array in arrays[0].values())
