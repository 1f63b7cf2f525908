"""A little work for every kind of kernel, held against the CPU. Usage: workload all|own|overrun

Sizes are mostly odd, to leave partial vectors, tiles and blocks, where overruns are made.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import mxnet as mx
from mxnet import _core, autograd, gluon, nd
from mxnet.gluon import nn

Work = Callable[[], list[Any]]
# Relative to the largest expected magnitude. Integers must be equal.
TOLERANCES = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-10}


def values(*shape: int, dtype: str = "float32") -> nd.NDArray:
    return nd.array(np.random.default_rng(shape).standard_normal(shape), dtype=dtype)


def indices(limit: int, *shape: int) -> nd.NDArray:
    return nd.array(np.random.default_rng(shape).integers(limit, size=shape))


def with_gradients(function: Callable[..., nd.NDArray], *inputs: nd.NDArray) -> list[Any]:
    for x in inputs:
        x.attach_grad()
    with autograd.record():
        y = function(*inputs)
    y.backward(values(*y.shape, dtype=np.dtype(y.dtype).name) + 1)
    return [y, *(x.grad for x in inputs)]


def elementwise() -> list[Any]:
    results = []
    for dtype in ("float32", "float16", "int8"):
        x = values(5, 1027, dtype=dtype)
        results += [x * x, x[1] + x[3], x[:, 1::3], x + x[:1], x * x[:, :1], x.astype("float64")]
    return results


def rearrangement() -> list[Any]:
    x = values(3, 67, 45)
    written = nd.zeros((3, 70, 47))
    written[:, 2:69, 1:46] = x
    turned = [x.transpose((0, 2, 1)), x.astype("float16").transpose((2, 0, 1)), x.flip(1)]
    return [written, nd.concat(x, x[:, :5], dim=1), nd.tile(x, (1, 2, 1)), *turned]


def reductions() -> list[Any]:
    # Within a warp, across a block, and split over blocks; along and across memory order.
    results = [values(70_001).sum(), values(5, 9, 131).max(axis=(0, 2))]
    for shape in ((301, 7), (3, 1031), (20_011, 3), (2, 20_011), (2048, 64)):
        x = values(*shape)
        results += [x.sum(0), x.sum(1), x.argmax(1), x.astype("float16").mean(0)]
    return results


def normalization() -> list[Any]:
    def batch_norm(x: nd.NDArray, gamma: nd.NDArray, beta: nd.NDArray) -> Any:
        return nd.BatchNorm(x, gamma, beta, nd.zeros(24), nd.ones(24), fix_gamma=False)

    return [
        *with_gradients(nd.softmax, values(9, 1003)),
        *with_gradients(nd.LayerNorm, values(7, 130), values(130), values(130)),
        *with_gradients(batch_norm, values(5, 24, 9, 9, dtype="float16"), values(24), values(24)),
    ]


def ordering() -> list[Any]:
    wide, tall = values(3, 777), values(333, 5)
    running = [nd.cumsum(x, axis=axis) for x, axis in ((wide, 1), (tall, 0), (values(5003), 0))]
    return [wide.argsort(), tall.sort(axis=0), wide.topk(k=9, ret_typ="value"), *running]


def selection() -> list[Any]:
    return [
        *with_gradients(lambda table: table.take(indices(11, 203)), values(11, 37)),
        *with_gradients(lambda x: x.pick(indices(37, 41)), values(41, 37)),
        nd.scatter_nd(values(29), nd.arange(29).reshape(1, 29), shape=(31,)),
        nd.one_hot(indices(13, 55), 13),
    ]


def sources() -> list[Any]:
    drawn = [nd.random.uniform(shape=1031, dtype=dtype) for dtype in ("float32", "float64")]
    return [*drawn, nd.random.randint(0, 99, 259), nd.arange(1031), nd.full((7, 9), 3)]


def training(net: gluon.HybridBlock, x: nd.NDArray, steps: int) -> list[Any]:
    net.initialize()
    net.cast(x.dtype)
    net.hybridize()
    settings = {"learning_rate": 0.01, "momentum": 0.9, "multi_precision": True}
    trainer = gluon.Trainer(net.collect_params(), "sgd", settings)
    for _ in range(steps):
        with autograd.record():
            y = net(x)
            loss = nd.square(y - 1).mean(axis=0, exclude=True)
        loss.backward()
        trainer.step(len(x))
    return [y]


def repeated_plan() -> list[Any]:
    net = nn.HybridSequential()
    for _ in range(3):  # enough kernels for a CUDA graph
        net.add(nn.LayerNorm(in_channels=33), nn.Dropout(0.5))
    return training(net, values(9, 33), steps=5)


def convolutional_network() -> list[Any]:
    net = nn.HybridSequential()
    net.add(nn.Conv2D(8, 3, padding=1, in_channels=3), nn.BatchNorm(in_channels=8))
    net.add(nn.Activation("relu"), nn.MaxPool2D(3, 2, 1), nn.Conv2D(16, 3, in_channels=8))
    net.add(nn.GlobalAvgPool2D(), nn.Dense(5, in_units=16))
    return training(net, values(3, 3, 13, 11, dtype="float16"), steps=2)


def attention() -> list[Any]:
    def attend(q: nd.NDArray, k: nd.NDArray, v: nd.NDArray) -> Any:
        return nd.contrib.attention(q, k, v, nd.array([0, 19, 37]), heads=3, use_length=True)

    x = values(3, 37, 48, dtype="float16")
    return with_gradients(attend, values(3, 21, 48, dtype="float16"), x, -x)


OWN: list[Work] = [
    elementwise,
    rearrangement,
    reductions,
    normalization,
    ordering,
    selection,
    sources,
    repeated_plan,
]
# Our kernels between those of cuDNN and cuBLASLt.
MIXED: list[Work] = [convolutional_network, attention]


def results_on(device: mx.Context, work: Work) -> list[np.ndarray]:
    mx.random.seed(0)
    with device:
        return [result.asnumpy() for result in work()]


def compare(work: Work) -> None:
    pairs = zip(results_on(mx.gpu(), work), results_on(mx.cpu(), work), strict=True)
    for position, (actual, expected) in enumerate(pairs):
        allowed = TOLERANCES.get(expected.dtype.name, 0) * float(np.abs(expected).max())
        np.testing.assert_allclose(actual, expected, 0, allowed, err_msg=f"result {position}")


def overrun() -> None:
    """Write just past an array, from a kernel that is named like ours."""
    source = 'extern "C" __global__ void mxrt_overrun(float* x) { x[100] = 1; }'
    kernel = mx.rtc.CudaModule(source).get_kernel("mxrt_overrun", "float* x")
    kernel.launch([nd.zeros(100, mx.gpu())], mx.gpu(), (1, 1, 1), (1, 1, 1))
    nd.waitall()


def main(choice: str) -> None:
    if choice == "overrun":
        return overrun()
    for work in {"own": OWN, "all": OWN + MIXED}[choice]:
        print(work.__name__, flush=True)
        compare(work)
    print(f"{_core.compiled_kernel_count()} kernels compiled, with the CPU's results")


if __name__ == "__main__":
    main(*sys.argv[1:])
