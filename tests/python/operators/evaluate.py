"""Runs a case, and compares arrays."""

import numpy as np

import mxnet as mx

# Relative to the largest expected magnitude.
TOLERANCES = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-12}
STEP = 1e-6
DIFFERENCE_TOLERANCE = 1e-6


def assert_close(actual, expected, tolerance):
    expected = np.asarray(expected, "float64")
    assert actual.shape == expected.shape
    scale = np.nanmax(np.abs(expected), initial=0)
    np.testing.assert_allclose(actual.astype("float64"), expected, 0, tolerance * (scale or 1))


def upload(arrays, ctx):
    return [mx.nd.array(array, ctx, array.dtype) for array in arrays]


def call(case, inputs, ctx):
    """The outputs, as a list."""
    module = mx.nd._internal if case.operator.startswith("_") else mx.nd.op
    with ctx:
        outputs = getattr(module, case.operator)(*inputs, **case.attributes)
    return outputs if isinstance(outputs, list) else [outputs]


def forward(case, arrays, ctx):
    """The outputs, and the inputs afterwards."""
    inputs = upload(arrays, ctx)
    with mx.autograd.pause(train_mode=case.training):
        outputs = call(case, inputs, ctx)
    return [y.asnumpy() for y in outputs], [x.asnumpy() for x in inputs]


def weights_for(arrays):
    """Fixed weights that make one number of several arrays."""
    rng = np.random.default_rng(1)
    return [rng.integers(4, 16, a.shape) * rng.choice([-1, 1], a.shape) / 8 for a in arrays]


def weighted_sum(arrays):
    pairs = zip(arrays, weights_for(arrays), strict=True)
    return sum((a.astype("float64") * mx.nd.array(w, a.context, "float64")).sum() for a, w in pairs)


def gradients(case, arrays, ctx, curved=False, twice=False):
    """The gradients of the weighted sum of the outputs, or of a parabola of each.

    With `twice`, those of the weighted sum of these gradients.
    """
    inputs = upload(arrays, ctx)
    variables = [inputs[i] for i in case.variables()]
    for variable in variables:
        variable.attach_grad()
    with mx.autograd.record(train_mode=case.training):
        head = weighted_sum([y * (y + 1) if curved else y for y in call(case, inputs, ctx)])
        if twice:
            head = weighted_sum(
                mx.autograd.grad(head, variables, create_graph=True, train_mode=case.training)
            )
    head.backward(train_mode=case.training)
    return [variable.grad.asnumpy() for variable in variables]


def expected_gradients(case):
    """What the case states, or else central differences of its reference."""
    arrays = case.arrays("float64")
    weights = weights_for(case.expected(arrays))
    if case.gradient:
        return [case.gradient(weights[0], *arrays)]

    def objective(array, place, value):
        kept, array[place] = array[place], value
        total = sum(np.sum(y * w) for y, w in zip(case.expected(arrays), weights, strict=True))
        array[place] = kept
        return total

    def slope(array, place):
        above, below = (objective(array, place, array[place] + s) for s in (STEP, -STEP))
        return (above - below) / (2 * STEP)

    variables = [arrays[i] for i in case.variables()]
    return [np.reshape([slope(a, p) for p in np.ndindex(a.shape)], a.shape) for a in variables]
