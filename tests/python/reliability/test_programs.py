"""Seeded random programs of every dtype, with empty shapes, views and writes in place.

Their values are small whole numbers, which every dtype holds, so results must be exactly NumPy's.
"""

import math
import os

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import _core, autograd, nd

SEEDS = range(int(os.environ.get("MXRT_PROGRAM_SEEDS", 12)))
FLOATS = ["float32", "float64", "float16", "bfloat16"]
DTYPES = [*FLOATS, "bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
SIZES = [0, 1, 1, 2, 3, 3, 5, 5, 7, 9, 17, 33]


def random_region(random, shape):
    spans = [sorted(map(int, random.integers(size + 1, size=2))) for size in shape]
    spans = [
        (0, n) if random.random() < 0.6 else span for n, span in zip(shape, spans, strict=True)
    ]
    return tuple(slice(*span, int(random.choice([1, 1, 2]))) for span in spans)


def assigned(x, y, region):
    x = x.copy()
    x[region] = y[region]
    return x


def random_step(random, x):
    """Return a function for mx.nd or mx.sym and its twin for NumPy. Both take x and another."""
    axis, order = int(random.integers(3)), tuple(map(int, random.permutation(3)))
    shape, region = tuple(x.shape[k] for k in order), random_region(random, x.shape)
    ends = {"begin": [s.start for s in region], "end": [s.stop for s in region]}
    ends["step"] = [s.step for s in region]
    steps = [
        (lambda F, x, y: F.broadcast_add(x, y), np.add),
        (lambda F, x, y: F.broadcast_sub(x, y), np.subtract),
        (lambda F, x, y: F.broadcast_mul(x, y), np.multiply),
        (lambda F, x, y: F.broadcast_maximum(x, y), np.maximum),
        (lambda F, x, y: F.broadcast_greater(x, y), lambda x, y: 1.0 * (x > y)),
        (lambda F, x, y: F.concat(x, y, dim=axis), lambda x, y: np.concatenate([x, y], axis)),
        (lambda F, x, y: F.batch_dot(x, y, transpose_b=True), batch_dot),
        (
            lambda F, x, y: F._internal._slice_assign(x, F.slice(y, **ends), **ends),
            lambda x, y: assigned(x, y.reshape(x.shape) if y.shape == x.shape else None, region),
        ),
        (lambda F, x, y: F.relu(x - 1), lambda x, y: (x - 1 if x.min() > 0 else None).clip(0)),
        (lambda F, x, y: F.transpose(x, order), lambda x, y: x.transpose(order)),
        (lambda F, x, y: F._internal._np_reshape(x, newshape=shape), lambda x, y: x.reshape(shape)),
        (lambda F, x, y: F.flip(x, axis), lambda x, y: np.flip(x, axis)),
        (lambda F, x, y: F.slice(x, **ends), lambda x, y: x[region]),
        (lambda F, x, y: F.repeat(x, 2, axis), lambda x, y: x.repeat(2, axis)),
        (lambda F, x, y: F.sum(x, axis, True), lambda x, y: x.sum(axis, keepdims=True)),
        (lambda F, x, y: F.max(x, axis, True), lambda x, y: x.max(axis, keepdims=True)),
    ]
    return steps[random.integers(len(steps))]


def batch_dot(x, y):
    return x @ y.transpose(0, 2, 1) if len(x) == len(y) else None


def fits(value, dtype):
    low, high = (0, 1) if dtype == "bool" else (0 if dtype[0] == "u" else -100, 100)
    return value.size < 40_000 and np.all((low <= value) & (value <= high))


def typed_program(seed):
    """Return the inputs, the steps, and what NumPy makes of each. Even seeds have only floats."""
    random = np.random.default_rng(seed)
    shape = random.choice(SIZES, 3)
    shapes = shape, np.where(random.random(3) < 0.5, 1, shape), shape
    values = [random.integers(3, size=s).astype("float64") for s in shapes]
    inputs, steps = list(values), []
    while len(steps) < 12:
        i, j = (int(len(values) - 1 - n) for n in random.integers(min(len(values), 5), size=2))
        ours, theirs = random_step(random, values[i])
        dtype = str(random.choice(DTYPES if seed % 2 else FLOATS))
        try:
            result = theirs(values[i], values[j])
            if all(fits(value, dtype) for value in (values[i], values[j], result)):
                steps.append((ours, i, j, dtype))
                values.append(result)
        except (ValueError, TypeError, AttributeError):  # the operands do not suit the step
            pass
    return inputs, steps, values[len(inputs) :]


class Typed(mx.gluon.HybridBlock):
    def __init__(self, steps):
        super().__init__()
        self.steps = steps

    def hybrid_forward(self, F, *inputs):
        values = list(inputs)
        for step, i, j, dtype in self.steps:
            values.append(step(F, F.cast(values[i], dtype), F.cast(values[j], dtype)))
        return [F.cast(value, "float32") for value in [*values[-1:2:-3], *map(F.sum, inputs)]]


def run(block, inputs, ctx, level="FULL"):
    previous = _core.set_optimization(getattr(_core.Optimization, level))
    try:
        arrays = [nd.array(x, ctx, "float32") for x in inputs]
        for array in arrays:
            array.attach_grad()
        with autograd.record():
            results = block(*arrays)
        autograd.backward(results)
        return [y.asnumpy() for y in results], [x.grad.asnumpy() for x in arrays]
    finally:
        _core.set_optimization(previous)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_way_of_running_agrees_in_every_dtype(seed, gpu):
    inputs, steps, values = typed_program(seed)
    expected = values[::-3] + [x.sum() for x in inputs]
    eager, hybridized = Typed(steps), Typed(steps)
    hybridized.hybridize()
    with mx.np_shape():
        runs = [run(eager, inputs, mx.cpu()), run(hybridized, inputs, gpu)]
        runs += [
            run(hybridized, inputs, mx.cpu(), way) for way in ("FULL", "UNFUSED", "DECOMPOSED")
        ]
    for results, gradients in runs:
        for actual, value in zip(results, expected, strict=True):
            assert_array_equal(actual, np.float32(value), strict=True)
        for actual, first in zip(gradients, runs[0][1], strict=True):
            # bfloat16 rounds whole numbers above 256, and fusion leaves out some roundings.
            largest = np.abs(first).max(initial=0)
            assert_allclose(actual, first, rtol=0, atol=0 if largest <= 16 else largest / 64)


class Mix(mx.gluon.HybridBlock):
    def hybrid_forward(self, F, x, y):
        return F.broadcast_maximum(F.flip(x, 1), y) % 7


@pytest.mark.parametrize("seed", SEEDS)
def test_writes_through_overlapping_views_are_those_of_numpy(seed, ctx):
    random = np.random.default_rng(seed)
    name = [d for d in DTYPES if d != "bool"][seed % 12]
    dtype = ml_dtypes.bfloat16 if name == "bfloat16" else name
    twin = random.integers(7, size=40_000).astype(dtype)
    mix = Mix()
    mix.hybridize()
    with mx.np_shape():
        memory = nd.array(twin.astype("float32"), ctx).astype(name)
        for _ in range(12):
            shape = tuple(map(int, random.choice(SIZES, 3)))
            starts = random.integers(random.choice([2, 50, 4000]), size=3)
            spans = [slice(s, s + math.prod(shape)) for s in map(int, starts)]
            # To reshape, a 0 is no size.
            a, b, c = (
                memory[s].reshape(shape) if all(shape) else nd.zeros(shape, ctx, name)
                for s in spans
            )
            x, y, z = (twin[s].reshape(shape) for s in spans)
            region, kind = random_region(random, shape), random.integers(6)
            if kind == 0:
                a += b
                a %= 7
                x[...] = (x + y) % 7
            elif kind == 1:
                a[region], x[region] = b[region], y[region].copy()
            elif kind == 2:
                a[region] = x[region] = 3
            elif kind == 3:
                nd.broadcast_minimum(b, c, out=a)
                x[...] = np.minimum(y, z)
            elif kind == 4:
                nd.flip(b, 2, out=a)
                x[...] = y[:, :, ::-1].copy()
            else:
                a[:] = mix(b, c)
                x[...] = np.maximum(y[:, ::-1], z)
            assert_array_equal(memory.astype("float32").asnumpy(), twin.astype("float32"))
