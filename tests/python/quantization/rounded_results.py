"""Checks what the 8-bit kernels make of their sums against NumPy, once for each instruction set.

Every step is a power of two, so float32 holds each intermediate value exactly.
"""

import math
import sys

import numpy as np
from integer_sums import EXTREMES, convolve

import mxnet as mx
from mxnet import _core, nd, sym

WEIGHT_STEP = 2.0**-10


def quantized(x, dtype, step=1):
    top = (EXTREMES[dtype][1] + 0.5) * step
    ends = {"min_calib_range": -top if dtype == "int8" else 0, "max_calib_range": top}
    return sym.contrib.quantize_v2(x, out_type=dtype, **ends)


def taken_as(name, dtype):
    """A float32 variable that holds integers of that dtype."""
    return (
        sym.var(name)
        if dtype == "float32"
        else sym.contrib.dequantize(*quantized(sym.var(name), dtype))
    )


def weight_and_bias():
    return sym.cast(sym.var("weight"), "float32") * WEIGHT_STEP, sym.var("bias")


def draw(random, shape, dtype):
    return random.integers(*EXTREMES.get(dtype, (-99, 99)), shape, endpoint=True)


def run(graph, weight, **arrays):
    arrays = {name: nd.array(x) for name, x in arrays.items()}
    arrays["weight"] = nd.array(weight, dtype="int8")
    before = _core.kernel_tallies()
    result = graph.bind(mx.cpu(), arrays, grad_req="null").forward()[0].asnumpy()
    after = _core.kernel_tallies()
    assert sum(after[k] - before[k] for k in ("INT8 GEMM", "INT8 depthwise")) == 1
    return result


def check_convolution(random, is_depthwise):
    channels, filters = random.choice([5, 16, 24, 32, 41, 48, 64, 83, 144], 2).tolist()
    filters, groups, size = (channels, channels, 3) if is_depthwise else (filters, 1, 1)
    stride, pad = (tuple(random.choice(each, 2).tolist()) for each in ([1, 2], [0, 1, 1, 2]))
    given, wanted = random.choice(["uint8", "uint8", "int8"], 2)
    residual = random.choice([None, None, None, "uint8", "int8", "float32"])
    x = draw(random, (2, channels, *random.integers(3, 15, 2)), given)
    weight = draw(random, (filters, channels // groups, size, size), "int8")
    arrays = {"data": x, "bias": random.integers(-50, 50, filters)}
    real = convolve(x, weight, stride, (1, 1), pad, groups) * WEIGHT_STEP
    real += arrays["bias"][:, None, None]
    window = {"kernel": (size, size), "stride": stride, "pad": pad, "num_group": groups}
    y = sym.Convolution(taken_as("data", given), *weight_and_bias(), num_filter=filters, **window)
    if residual:
        arrays["residual"] = draw(random, real.shape, residual).astype("float32")
        if residual == "float32":
            arrays["residual"].flat[:4] = np.nan, -np.nan, np.inf, -1e30
        y, real = y + taken_as("residual", residual), real + arrays["residual"]
    step = 2.0 ** random.integers(-2, 2)
    low, high = EXTREMES[wanted]
    np.testing.assert_array_equal(
        run(quantized(y, wanted, step)[0], weight, **arrays),
        np.fmin(np.fmax(np.rint(real / step), low), high),
        f"{given}{x.shape} {window} with a residual of {residual}",
    )


def check_gelu(random):
    rows, units = random.choice([1, 7, 20, 64, 83], 2).tolist()
    x, weight = draw(random, (rows, 2), "int8") // 4, draw(random, (units, 2), "int8")
    bias = random.normal(size=units).astype("float32")
    real = x @ weight.T * WEIGHT_STEP + bias
    y = sym.FullyConnected(taken_as("data", "int8"), *weight_and_bias(), num_hidden=units)
    step = 2.0 ** random.integers(-11, -3)
    graph = quantized(sym.LeakyReLU(y, act_type="gelu"), "int8", step)[0]
    exact = real * (1 + np.vectorize(math.erf)(real / math.sqrt(2))) / 2
    # Half a step for the rounding, and a tenth for the polynomial.
    found = run(graph, weight, data=x, bias=bias)
    np.testing.assert_allclose(found, np.clip(exact / step, -128, 127), rtol=0, atol=0.6)


if __name__ == "__main__":
    first = int(sys.argv[1])
    for seed in range(first, first + int(sys.argv[2])):
        random = np.random.default_rng(seed)
        check_convolution(random, is_depthwise=False)
        check_convolution(random, is_depthwise=True)
        check_gelu(random)
