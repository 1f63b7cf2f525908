"""Seeded random programs agree with NumPy, and their gradients agree however they are compiled."""

import types

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mxnet as mx
from mxnet import _core, autograd, nd

# The operators that the programs use, by their MXNet signatures.
NUMPY = types.SimpleNamespace(
    tanh=np.tanh,
    sin=np.sin,
    square=np.square,
    broadcast_add=np.add,
    broadcast_sub=np.subtract,
    broadcast_mul=np.multiply,
    transpose=np.transpose,
    reshape=lambda x, shape: x.reshape(shape),
    flip=np.flip,
    mean=np.mean,
    sum=np.sum,
    concat=lambda *parts, dim: np.concatenate(parts, dim),
    slice=lambda x, begin, end, step: x[tuple(map(slice, begin, end, step))],
    batch_dot=np.matmul,
)
# Around the edges of vectors and tiles.
SIZES = [1, 2, 3, 8, 9, 17, 33, 70, 1030]


def random_step(random, values):
    """Return (operator, positions of its inputs, attributes), or None if the draw does not fit."""
    i, j = (int(n) for n in len(values) - 1 - random.integers(min(len(values), 4), size=2))
    x, y = values[i].shape, values[j].shape
    axis = int(random.integers(3))
    kind = random.choice(["unary", "binary", "binary", "binary", "view", "reduce", "join"])
    if kind == "unary":
        return random.choice(["tanh", "sin", "square"]), [i], {}
    if kind == "binary" and all(a == b or 1 in (a, b) for a, b in zip(x, y, strict=True)):
        return random.choice(["broadcast_add", "broadcast_sub", "broadcast_mul"]), [i, j], {}
    if kind == "reduce":
        axes = tuple({axis, int(random.integers(3))})
        return random.choice(["sum", "mean"]), [i], {"axis": axes, "keepdims": True}
    if kind == "join" and x[0] == y[0] and x[2] == y[1]:
        return "batch_dot", [i, j], {}
    if kind == "join" and all(x[k] == y[k] for k in range(3) if k != axis):
        return "concat", [i, j], {"dim": axis}
    if kind == "view":
        order = tuple(int(k) for k in random.permutation(3))
        region = {
            "begin": [size // 3 for size in x],
            "end": list(x),
            "step": [k + 1 for k in order],
        }
        return [
            ("transpose", [i], {"axes": order}),
            ("transpose", [i], {"axes": order}),
            ("reshape", [i], {"shape": tuple(x[k] for k in order)}),
            ("flip", [i], {"axis": axis}),
            ("slice", [i], region),
        ][random.integers(5)]
    return None


def evaluate(F, steps, inputs):
    values = list(inputs)
    for name, positions, attributes in steps:
        values.append(getattr(F, name)(*(values[k] for k in positions), **attributes))
    return values


def random_program(seed):
    random = np.random.default_rng(seed)
    while np.prod(shape := random.choice(SIZES, 3)) > 150_000:
        pass
    inputs = [
        random.uniform(-1, 1, s) for s in (shape, np.where(random.random(3) < 0.5, 1, shape), shape)
    ]
    steps, values = [], list(inputs)
    while len(steps) < 14:
        step = random_step(random, values)
        if step and np.prod(np.max([values[k].shape for k in step[1]], axis=0)) < 400_000:
            values = evaluate(NUMPY, [step], values)
            if np.abs(values[-1]).max() < 30 and values[-1].size < 400_000:
                steps.append(step)
            else:
                values.pop()
    return inputs, steps, [len(values) - 1, *random.integers(len(values), size=2)]


class Program(mx.gluon.HybridBlock):
    def __init__(self, steps, outputs):
        super().__init__()
        self.steps, self.outputs = steps, outputs

    def hybrid_forward(self, F, *inputs):
        values = evaluate(F, self.steps, [F.identity(x) for x in inputs])
        return [values[k] for k in self.outputs] + [F.mean(x) for x in inputs]


def run(program, inputs, dtype):
    arrays = [nd.array(x, dtype=dtype) for x in inputs]
    for array in arrays:
        array.attach_grad()
    with autograd.record():
        results = program(*arrays)
    autograd.backward(
        results, [nd.cos(nd.arange(y.size, dtype=dtype)).reshape(y.shape) for y in results]
    )
    return [y.asnumpy() for y in results], [x.grad.asnumpy() for x in arrays]


def assert_all_close(actual, expected, tolerance):
    for a, e in zip(actual, expected, strict=True):
        assert_allclose(a, e, rtol=0, atol=tolerance * max(1, np.abs(e).max()))


@pytest.mark.parametrize("seed", range(150))
def test_every_way_of_running_a_program_agrees(seed):
    inputs, steps, outputs = random_program(seed)
    values = evaluate(NUMPY, steps, inputs)
    expected = [values[k] for k in outputs] + [x.mean() for x in inputs]
    program = Program(steps, outputs)
    results, gradients = run(program, inputs, "float64")
    assert_all_close(results, expected, 1e-10)

    program.hybridize()
    for level, dtype, tolerance in [
        ("FULL", "float64", 1e-10),
        ("FULL", "float32", 1e-3),
        ("DECOMPOSED", "float64", 1e-10),
    ]:
        previous = _core.set_optimization(getattr(_core.Optimization, level))
        try:
            results, compiled_gradients = run(program, inputs, dtype)
        finally:
            _core.set_optimization(previous)
        assert_all_close(results, expected, tolerance)
        assert_all_close(compiled_gradients, gradients, tolerance)


@pytest.mark.parametrize("seed", range(20))
def test_each_device_agrees_with_numpy_and_the_eager_gradients(seed, ctx):
    inputs, steps, outputs = random_program(seed)
    values = evaluate(NUMPY, steps, inputs)
    program = Program(steps, outputs)
    _, gradients = run(program, inputs, "float64")
    program.hybridize()
    dtype, tolerance = [("float64", 1e-10), ("float32", 1e-3)][seed % 2]
    with ctx:
        results, own_gradients = run(program, inputs, dtype)
    assert_all_close(results, [values[k] for k in outputs] + [x.mean() for x in inputs], tolerance)
    assert_all_close(own_gradients, gradients, tolerance)
