"""AdamW, and the Trainer's max_norm."""

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd

START = [np.array([1.0, -2.0]), np.array([0.5, 3.0, -1.0])]
# Their norms are 13, 0.5 and 5.
GRADIENTS = [([3, 4], [0, 12, 0]), ([0.3, 0], [0, 0, -0.4]), ([0, -3], [4, 0, 0])]


def train(optimizer, gradients, devices, **options):
    parameters = [gluon.Parameter(f"p{i}", shape=w.shape) for i, w in enumerate(START)]
    for parameter, weight in zip(parameters, START, strict=True):
        parameter.initialize(mx.init.Constant(weight), devices)
    trainer = gluon.Trainer(parameters, optimizer, {"learning_rate": 0.1, "wd": 0.2}, **options)
    for step in gradients:
        for device in devices:
            with autograd.record():
                pairs = zip(parameters, step, strict=True)
                loss = sum((p.data(device) * nd.array(g, device)).sum() for p, g in pairs) * 4
            loss.backward()
        trainer.step(4 * len(devices))
    return np.concatenate([parameter.data(devices[-1]).asnumpy() for parameter in parameters])


def test_adamw_follows_its_paper(ctx):
    weight, mean, square = np.concatenate(START), 0, 0
    for step, gradient in enumerate(map(np.concatenate, GRADIENTS), 1):
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        weight = weight - 0.1 * (direction + 0.2 * weight)
    np.testing.assert_allclose(train("adamw", GRADIENTS, [ctx]), weight, rtol=1e-5)


@pytest.mark.parametrize("devices", [1, 2])
@pytest.mark.parametrize("optimizer", ["adamw", "lamb", "sgd"])
def test_max_norm_is_training_on_shrunken_gradients(optimizer, devices):
    shrunken = [
        [np.multiply(part, factor) for part in step]
        for step, factor in zip(GRADIENTS, [2 / 13, 1, 2 / 5], strict=True)
    ]
    clipped = train(optimizer, GRADIENTS, [mx.cpu(i) for i in range(devices)], max_norm=2)
    np.testing.assert_allclose(clipped, train(optimizer, shrunken, [mx.cpu()]), rtol=1e-5)
    assert not np.allclose(clipped, train(optimizer, GRADIENTS, [mx.cpu()]), rtol=1e-3)


@pytest.mark.parametrize("optimizer", ["adamw", "lamb"])
@pytest.mark.parametrize("bad", [np.inf, np.nan])
def test_a_gradient_that_is_not_finite_moves_no_weight(optimizer, bad, ctx):
    weights = train(optimizer, [([bad, 1], [1, 1, 1])], [ctx], max_norm=1)
    assert weights.tolist() == np.concatenate(START).tolist()
