"""Checks the sums of 8-bit products against NumPy's. It runs once for each instruction set."""

import itertools
import sys

import numpy as np

import mxnet as mx
from mxnet import _core, nd, sym

EXTREMES = {"uint8": (0, 255), "int8": (-128, 127)}
RANGES = dict.fromkeys(("min_data", "min_weight"), -1) | dict.fromkeys(
    ("max_data", "max_weight"), 1
)


def convolve(x, weight, stride, dilate, pad, groups):
    x = np.pad(x.astype("int64"), [(0, 0), (0, 0), *((p, p) for p in pad)])
    kernel, axes = weight.shape[2:], tuple(range(2, x.ndim))
    extent = [(k - 1) * d + 1 for k, d in zip(kernel, dilate, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x, extent, axes)
    windows = windows[(..., *(slice(None, None, step) for step in (*stride, *dilate)))]
    pixels = windows.shape[2 : x.ndim]
    windows = windows.reshape(len(x), groups, -1, np.prod(pixels), np.prod(kernel))
    filters = weight.astype("int64").reshape(groups, len(weight) // groups, -1, np.prod(kernel))
    return np.einsum("ngcpk,gfck->ngfp", windows, filters).reshape(len(x), -1, *pixels)


def draw(random, shape, dtype):
    """Half of the arrays hold only extremes, whose products are those that could saturate."""
    low, high = EXTREMES[dtype]
    choices = [[low], [high], [low, high], *[range(low, high + 1)] * 3][random.integers(6)]
    return random.choice(choices, shape).astype(dtype)


def check(operator, x, weight, expected, ctx, **settings):
    arrays = {"data": nd.array(x, ctx, x.dtype), "weight": nd.array(weight, ctx, "int8")}
    arrays |= {name: nd.array([end], ctx) for name, end in RANGES.items()}
    eager = getattr(nd.contrib, operator)(**arrays, no_bias=True, **settings)[0]
    graph = getattr(sym.contrib, operator)(
        **{n: sym.var(n) for n in arrays}, no_bias=True, **settings
    )
    packed = graph.bind(ctx, arrays, grad_req="null").forward()[0]
    for sums in eager, packed:
        assert sums.dtype == np.int32
        np.testing.assert_array_equal(sums.asnumpy(), expected, f"{x.dtype}{x.shape} {settings}")


def check_convolution(seed, ctx):
    random = np.random.default_rng(seed)
    rank = random.choice([1, 2, 2, 2, 2, 3])
    kernel, stride, dilate, pad = (
        tuple(random.choice(choices, rank).tolist())
        for choices in ([1, 1, 2, 3, 3, 3, 5], [1, 1, 2, 3], [1, 1, 1, 2], [0, 0, 1, 2])
    )
    channels, filters = random.choice([1, 3, 4, 7, 16, 24, 33, 64, 83, 144], 2).tolist()
    groups = int(random.choice([1, 1, 1, 2, 0]))
    if groups == 0:
        groups, channels, filters = channels, 1, 1
    most = 12 if rank == 2 else 4
    image = [(k - 1) * d + random.integers(1, most) for k, d in zip(kernel, dilate, strict=True)]
    x = draw(random, (random.integers(1, 3), groups * channels, *image), random.choice([*EXTREMES]))
    weight = draw(random, (groups * filters, channels, *kernel), "int8")
    window = {"kernel": kernel, "stride": stride, "dilate": dilate, "pad": pad}
    expected = convolve(x, weight, stride, dilate, pad, groups)
    check(
        "quantized_conv",
        x,
        weight,
        expected,
        ctx,
        num_filter=len(weight),
        num_group=groups,
        **window,
    )


def check_dense(x, weight, ctx):
    expected = x.astype("int64") @ weight.astype("int64").T
    check("quantized_fully_connected", x, weight, expected, ctx, num_hidden=len(weight))


def check_random_dense(seed, ctx):
    random = np.random.default_rng(seed)
    rows, depth, units = random.choice([1, 2, 5, 7, 8, 17, 64, 65, 130, 250], 3)
    x = draw(random, (rows, depth), random.choice([*EXTREMES]))
    check_dense(x, draw(random, (units, depth), "int8"), ctx)


def check_deepest_sums(ctx, depth):
    for (dtype, ends), weight in itertools.product(EXTREMES.items(), EXTREMES["int8"]):
        x = np.repeat(np.array(ends, dtype)[:, None], depth, 1)
        check_dense(x, np.full((3, depth), weight, "int8"), ctx)


if __name__ == "__main__":
    first = int(sys.argv[1])
    for seed in range(first, first + int(sys.argv[2])):
        check_convolution(seed, mx.cpu())
        check_random_dense(seed, mx.cpu())
    check_deepest_sums(mx.cpu(), 65536)
    tallies = _core.kernel_tallies()
    assert tallies["INT8 GEMM"] and tallies["INT8 depthwise"]
