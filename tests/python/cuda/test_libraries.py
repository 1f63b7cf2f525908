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
    check_convolution(gpu)  # the plan's ReLU is first tried on NaN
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


def test_a_depthwise_convolution_is_not_fused(gpu, counter):
    before = counter("cudnn_fused_executions")
    x, w, b = (nd.array(integers(*shape), gpu) for shape in ((2, 4, 3, 3), (4, 1, 3, 3), (4,)))
    result = nd.Convolution(x, w, b, kernel=(3, 3), num_filter=4, num_group=4).asnumpy()
    expected = (integers(2, 4, 3, 3) * integers(4, 1, 3, 3)[:, 0]).sum((2, 3)) + integers(4)
    assert_array_equal(result[..., 0, 0], expected)
    assert counter("cudnn_fused_executions") == before


@pytest.mark.parametrize("count", [65535, 65536, 131071])
def test_a_batch_too_large_for_one_call(gpu, count):
    a, b = integers(count, 2, 3), integers(count, 3, 1)
    assert_array_equal(nd.batch_dot(nd.array(a, gpu), nd.array(b, gpu)).asnumpy(), a @ b)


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


def test_tf32_leaves_the_products_inside_other_formulas_alone(check_apart):
    check_apart(__file__, "check_inner_products(gpu)", MXNET_CUDA_ALLOW_TENSOR_CORE="")


def check_inner_products(gpu):
    square = np.random.default_rng(0).normal(size=(16, 16))
    square = square @ square.T / 16 + np.eye(16)
    linalg = nd.linalg
    formulas = [nd.contrib.fft, nd.contrib.ifft, linalg.inverse, linalg.potrf, linalg.potri]
    formulas += [linalg.syrk, lambda x: linalg.trmm(x, x), lambda x: linalg.trsm(x, x)]
    formulas += [lambda x: linalg.gelqf(x)[1], lambda x: linalg.syevd(x)[1] ** 2]
    formulas += [lambda x: mx.np.linalg.solve(*[x.as_np_ndarray()] * 2).as_nd_ndarray() + x]

    def results(formula, ctx, dtype):
        x = nd.array(square, ctx, dtype)
        x.attach_grad()
        with mx.autograd.record():
            y = formula(x)
        y.backward(nd.array(np.sin(np.arange(y.size)).reshape(y.shape), ctx, dtype))
        return y.asnumpy(), x.grad.asnumpy()

    def error(formula):
        pairs = zip(
            results(formula, gpu, "float32"), results(formula, mx.cpu(), "float64"), strict=True
        )
        return max(abs(actual - exact).max() / abs(exact).max() for actual, exact in pairs)

    # TF32 has ten bits of fraction.
    assert error(lambda x: nd.dot(x, x)) > 1e-4
    errors = list(map(error, formulas))
    assert max(errors) < 1e-5, errors
