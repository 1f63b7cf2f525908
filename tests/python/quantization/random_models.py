"""Seeded random networks, made of what quantization treats specially."""

import sys

import numpy as np

import mxnet as mx
from mxnet import _core, nd, sym
from mxnet.contrib import quantization


def _activated(random, x):
    return [
        lambda: x,
        lambda: sym.Activation(x, "relu"),
        lambda: sym.Activation(x, "relu"),
        lambda: sym.clip(x, 0, 6),
        lambda: sym.LeakyReLU(x),
    ][random.integers(5)]()


def _convolution(random, x, channels, filters, stride=1):
    size = int(random.choice([1, 3]))
    groups = channels if channels == filters and random.random() < 0.4 else 1
    window = {"kernel": (size, size), "pad": (size // 2,) * 2, "stride": (stride, stride)}
    y = sym.Convolution(
        x, num_filter=filters, num_group=groups, no_bias=random.random() < 0.5, **window
    )
    return sym.BatchNorm(y, fix_gamma=random.random() < 0.3) if random.random() < 0.6 else y


def grow(seed):
    """A symbol, its two dicts of parameters, and a batch."""
    random = np.random.default_rng(seed)
    channels = int(random.choice([1, 3, 8]))
    shape = (int(random.integers(1, 4)), channels, *random.integers(9, 20, 2).tolist())
    with mx.name.NameManager():
        x = sym.var("data")
        for kind in ["plain", *random.choice(["plain", "residual", "join", "pool"], 4)]:
            filters = int(random.choice([5, 16, 24, 40, 72]))
            if kind == "plain":
                x = _convolution(random, x, channels, filters, int(random.integers(1, 3)))
                x, channels = _activated(random, x), filters
            elif kind == "residual":
                parts = [x, _convolution(random, x, channels, channels)][:: random.choice([1, -1])]
                x = _activated(random, parts[0] + parts[1])
            elif kind == "join":
                branch = _activated(random, _convolution(random, x, channels, filters))
                x, channels = sym.concat(x, branch), channels + filters
            else:
                x = sym.Pooling(x, (3, 3), random.choice(["max", "avg"]), pad=(1, 1))
        x = _activated(random, sym.FullyConnected(sym.flatten(x), num_hidden=37))
        x = sym.FullyConnected(x, num_hidden=20, no_bias=random.random() < 0.3)
    return (
        x,
        *parameters(x, shape, random),
        random.uniform(random.choice([-1, 0]), 1, shape).astype("f"),
    )


def parameters(symbol, shape, random):
    def values(name, size):
        if name.endswith(("gamma", "var")):
            return random.uniform(0.6, 1.4, size) * (
                random.choice([-1, 1], size) if "gamma" in name else 1
            )
        return random.normal(0, np.prod(size[1:]) ** -0.5 * 1.3 if size[1:] else 0.1, size)

    shapes = symbol.infer_shape(data=shape)
    return [
        {n: nd.array(values(n, size)) for n, size in zip(names, sizes, strict=True) if n != "data"}
        for names, sizes in (
            (symbol.list_arguments(), shapes[0]),
            (symbol.list_auxiliary_states(), shapes[2]),
        )
    ]


def predict(symbol, arguments, states, x, ctx=None):
    ctx = ctx or mx.cpu()
    arrays = [{n: a.as_in_context(ctx) for n, a in each.items()} for each in (arguments, states)]
    executor = symbol.bind(ctx, arrays[0] | {"data": nd.array(x, ctx)}, None, "null", arrays[1])
    return executor.forward()[0].asnumpy()


def quantize(seed, *model, x):
    """The seed also chooses among the ways to quantize."""
    random = np.random.default_rng(seed)
    function = quantization.quantize_model if seed % 3 == 2 else quantization.quantize_model_mkldnn
    return function(
        *model,
        calib_data=[x],
        calib_mode="none" if seed % 5 == 4 else "naive",
        quantized_dtype=random.choice(["auto", "int8"]),
        quantize_mode=random.choice(["smart", "full"]),
        quantize_granularity=random.choice(["tensor-wise", "channel-wise"]),
    )


def error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def check_model(seed, *model, x):
    quantized = quantize(seed, *model, x=x)
    y = predict(*quantized, x)
    # A dozen roundings, each to about a hundredth of an array's spread.
    assert 0 < error(y, predict(*model, x)) < 0.1, seed
    try:
        _core.set_optimization(_core.Optimization.DECOMPOSED)
        np.testing.assert_array_equal(y, predict(*quantized, x), f"seed {seed}")
    finally:
        _core.set_optimization(_core.Optimization.FULL)


if __name__ == "__main__":
    first = int(sys.argv[1])
    for seed in range(first, first + int(sys.argv[2])):
        *model, x = grow(seed)
        check_model(seed, *model, x=x)
