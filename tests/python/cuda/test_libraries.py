"""How products and convolutions are handed to cuBLASLt and cuDNN."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.signal import correlate

import mxnet as mx
from mxnet import nd
from mxnet._dtypes import bfloat16


def integers(*shape):
    """Small enough that every dtype holds the results exactly."""
    return np.random.default_rng(sum(shape)).integers(-1, 2, shape).astype("float32")


def placed(values, ctx, dtype, shift):
    """An array that starts `shift` elements past an aligned address."""
    return nd.array(np.append([0] * shift, values), ctx, dtype)[shift:].reshape(values.shape)


def run(symbol, arrays, ctx, dtype="float32", shift=0):
    block = mx.gluon.SymbolBlock(symbol, [mx.sym.var(name) for name in arrays])
    return (
        block(*(placed(a, ctx, dtype, shift) for a in arrays.values())).astype("float32").asnumpy()
    )


def check_dense(ctx, dtype="float32", shift=0):
    x, w, b, r = map(mx.sym.var, "xwbr")
    arrays = {"x": integers(5, 16), "w": integers(8, 16), "b": integers(8), "r": integers(5, 8)}
    result = run(mx.sym.FullyConnected(x, w, b, num_hidden=8) + r * 2, arrays, ctx, dtype, shift)
    assert_array_equal(result, arrays["x"] @ arrays["w"].T + arrays["b"] + arrays["r"] * 2)


def check_convolution(ctx, dtype="float32", shift=0, channels=4):
    x, w, b, r = map(mx.sym.var, "xwbr")
    arrays = {"x": integers(2, channels, 6, 5), "w": integers(channels, channels, 3, 3)}
    arrays |= {"b": integers(channels), "r": integers(2, channels, 4, 3)}
    convolved = mx.sym.Convolution(x, w, b, kernel=(3, 3), num_filter=channels)
    result = run(mx.sym.relu(convolved + r), arrays, ctx, dtype, shift)
    plain = [[correlate(i, f, "valid", "direct")[0] for f in arrays["w"]] for i in arrays["x"]]
    assert_array_equal(result, np.maximum(plain + arrays["b"][:, None, None] + arrays["r"], 0))


DTYPES = ["float32", "float64", "float16", bfloat16]


@pytest.mark.parametrize("shift", [0, 1])
@pytest.mark.parametrize("dtype", DTYPES, ids=["float32", "float64", "float16", "bfloat16"])
def test_epilogues_in_every_dtype_and_at_any_address(gpu, dtype, shift):
    check_dense(gpu, dtype, shift)
    check_convolution(gpu, dtype, shift)
    check_convolution(gpu, dtype, shift, channels=1)  # no change of layout, so no aligned copy


def test_batch_norm_folds_into_a_float16_convolution_for_inference(gpu, counter):
    net = mx.gluon.nn.HybridSequential()
    net.add(mx.gluon.nn.Conv2D(8, 1, use_bias=False), mx.gluon.nn.BatchNorm(epsilon=0))
    net.cast("float16")
    net.initialize(mx.init.One(), ctx=gpu)
    net.hybridize()
    x = integers(2, 8, 3, 3)
    net(nd.array(x, gpu, "float16")).wait_to_read()
    for name, value in {"gamma": 3, "beta": 5, "running_mean": 2, "running_var": 4}.items():
        getattr(net[1], name).set_data(nd.full(8, value))
    before = counter("cudnn_fused_executions")
    result = net(nd.array(x, gpu, "float16")).asnumpy()
    assert_array_equal(result, np.repeat((x.sum(1, keepdims=True) - 2) / 2 * 3 + 5, 8, 1))
    assert counter("cudnn_fused_executions") == before + 1


def test_epilogues_are_fused(gpu, counter):
    before = counter("cublas_bias_matmuls"), counter("cudnn_fused_executions")
    compilations = counter("cudnn_runtime_compilations")
    check_dense(gpu)
    check_convolution(gpu)
    assert counter("cublas_bias_matmuls") == before[0] + 1
    assert counter("cudnn_fused_executions") == before[1] + 1
    assert counter("cudnn_runtime_compilations") == compilations


def test_a_dense_layer_over_sequences_has_its_epilogue_too(gpu, counter):
    x, w, b, r = map(mx.sym.var, "xwbr")
    arrays = {"x": integers(2, 5, 16), "w": integers(8, 16), "b": integers(8)}
    y = mx.sym.FullyConnected(x, w, b, num_hidden=8, flatten=False)
    for addend in integers(2, 5, 8), integers(1, 5, 1):
        before = counter("cublas_bias_matmuls")
        result = run(mx.sym.broadcast_add(y, r), arrays | {"r": addend}, gpu)
        assert_array_equal(result, arrays["x"] @ arrays["w"].T + arrays["b"] + addend)
        assert counter("cublas_bias_matmuls") == before + 1


def test_a_large_convolution_is_timed_at_the_first_start_only(fresh_process, stand_ins, tmp_path):
    source = """
        import ctypes, sys, mxnet as mx
        x, w = (mx.nd.empty(shape, mx.gpu()) for shape in ((8, 64, 64, 64), (64, 64, 1, 1)))
        mx.nd.Convolution(x, w, no_bias=True, kernel=(1, 1), num_filter=64).wait_to_read()
        print(ctypes.CDLL(sys.argv[1]).mxrt_test_counter(b"cudnn_executions"))
    """

    def executions(**variables):
        variables |= {"MXRT_TEST_LOAD_ONLY": "1", "MXRT_KERNEL_CACHE": str(tmp_path)}
        return int(fresh_process(source, stand_ins.cuda13 / "libcuda.so.1", **variables))

    assert executions(MXNET_CUDNN_AUTOTUNE_DEFAULT="0") == 1
    assert executions(MXNET_ENFORCE_DETERMINISM="1") == 1
    assert executions() > 4
    assert executions() == 1


@pytest.mark.parametrize(
    ("setting", "check", "unused"),
    [
        ("MXRT_TEST_NO_BIAS_EPILOGUE", "check_dense", "cublas_bias_matmuls"),
        ("MXRT_TEST_NO_FUSED_ENGINES", "check_convolution", "cudnn_fused_executions"),
        ("MXRT_TEST_NO_ENGINES", "check_convolution", "cudnn_executions"),
    ],
)
def test_what_a_library_declines_is_done_another_way(
    fresh_process, stand_ins, setting, check, unused
):
    source = """
        import ctypes, runpy, sys
        import mxnet as mx
        runpy.run_path(sys.argv[1])[sys.argv[2]](mx.gpu())
        print(ctypes.CDLL("libcuda.so.1").mxrt_test_counter(sys.argv[3].encode()))
    """
    assert fresh_process(source, __file__, check, unused, **{setting: "1"}) == "0\n"


def test_batches_that_no_one_stride_describes(gpu):
    a, b = integers(2, 3, 4, 5), integers(3, 2, 5, 7)
    flipped = mx.sym.flip(mx.sym.transpose(mx.sym.var("b"), (1, 0, 2, 3)), 0)
    result = run(mx.sym.batch_dot(mx.sym.var("a"), flipped), {"a": a, "b": b}, gpu)
    assert_array_equal(result, a @ b.transpose(1, 0, 2, 3)[::-1])


def test_tf32_is_on_unless_it_is_turned_off(fresh_process, stand_ins):
    source = """
        from mxnet import gpu, nd
        x, one = nd.full((1, 1, 1, 1), 1 + 2**-20, gpu()), nd.ones((1, 1, 1, 1), gpu())
        convolved = nd.Convolution(x, one, kernel=(1, 1), num_filter=1, no_bias=True)
        print(convolved.asscalar() == 1, nd.dot(x, one).asscalar() == 1)
    """
    assert fresh_process(source, MXNET_CUDA_ALLOW_TENSOR_CORE="") == "True True\n"
    assert fresh_process(source, MXNET_CUDA_ALLOW_TENSOR_CORE="0") == "False False\n"
