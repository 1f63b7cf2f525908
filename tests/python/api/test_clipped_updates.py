"""AdamW, the Trainer's max_norm, gradients that are not finite, and half-precision weights."""

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd

START = [np.array([1.0, -2.0]), np.array([0.5, 3.0, -1.0])]
OPTIMIZERS = [
    "sgd",
    "nag",
    "signum",
    "dcasgd",
    "sgld",
    "adam",
    "adamw",
    "adamax",
    "nadam",
    "ftml",
    "lamb",
    "lars",
    "lbsgd",
    "adagrad",
    "adadelta",
    "rmsprop",
    "ftrl",
]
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
@pytest.mark.parametrize("optimizer", sorted(set(OPTIMIZERS) - {"sgld"}))
def test_max_norm_is_training_on_shrunken_gradients(optimizer, devices):
    shrunken = [
        [np.multiply(part, factor) for part in step]
        for step, factor in zip(GRADIENTS, [2 / 13, 1, 2 / 5], strict=True)
    ]
    clipped = train(optimizer, GRADIENTS, [mx.cpu(i) for i in range(devices)], max_norm=2)
    np.testing.assert_allclose(clipped, train(optimizer, shrunken, [mx.cpu()]), rtol=1e-5)
    if optimizer not in ("lars", "signum"):  # these hardly heed the gradient's size
        assert not np.allclose(clipped, train(optimizer, GRADIENTS, [mx.cpu()]), rtol=1e-3)


@pytest.mark.parametrize("optimizer", ["adamw", "lamb", "sgd"])
@pytest.mark.parametrize("bad", [np.inf, np.nan])
def test_a_gradient_that_is_not_finite_moves_no_weight(optimizer, bad, ctx):
    weights = train(optimizer, [([bad, 1], [1, 1, 1])], [ctx], max_norm=1)
    assert weights.tolist() == np.concatenate(START).tolist()


def matrices(optimizer, dtype, max_norm=None, sparse=False, **options):
    """Return a function that takes a step with given gradients, and returns the two weights."""
    stype = "row_sparse" if sparse else "default"
    weights = [gluon.Parameter(f"p{i}", shape=(2, 2), dtype=dtype, grad_stype=stype) for i in "01"]
    for weight in weights:
        weight.initialize("ones")
    if optimizer in ("sgd", "nag", "dcasgd", "lars", "lbsgd"):
        options["momentum"] = 0.5
    options = {"learning_rate": 0.125} | options
    trainer = gluon.Trainer(weights, optimizer, options, max_norm=max_norm)

    def step(gradients):
        for weight, gradient in zip(weights, np.broadcast_to(gradients, (2, 2, 2)), strict=True):
            nd.array(gradient).astype(dtype).copyto(weight.grad())
            weight.data()._fresh_grad = True
        trainer.step(1)
        return np.stack([weight.data().astype("float64").asnumpy() for weight in weights])

    return step


def with_one(bad):
    gradients = np.ones((2, 2, 2))
    gradients[0, 0, 0] = bad
    return gradients


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("optimizer", [*OPTIMIZERS, "groupadagrad"])
def test_max_norm_leaves_out_a_step_whose_norm_is_not_finite(optimizer, dtype):
    step = matrices(optimizer, dtype, max_norm=1, multi_precision=True)
    first = step(1)
    assert (step(with_one(np.nan)) == first).all()
    assert (step(with_one(np.inf)) == first).all()
    assert np.isfinite(step(1)).all()


def test_max_norm_leaves_out_such_a_step_with_sparse_gradients():
    step = matrices("adam", "float32", max_norm=1, sparse=True)
    first = step(1)
    assert (first < 1).all()
    assert (step(with_one(np.nan)) == first).all()


@pytest.mark.parametrize("bad", [np.inf, np.nan])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("optimizer", ["lamb", "lars", "lbsgd", "groupadagrad"])
def test_the_norm_of_a_layer_spreads_no_bad_element(optimizer, dtype, bad):
    options = {"warmup_strategy": "lars"} if optimizer == "lbsgd" else {}
    step = matrices(optimizer, dtype, **options)
    step(with_one(bad))
    assert np.isfinite(step(1).ravel()[1:]).all()


@pytest.mark.parametrize("bad", [np.inf, np.nan])
def test_clip_global_norm_spreads_no_bad_element(bad):
    arrays = [nd.array([bad, 1]), nd.array([2, 3])]
    with pytest.warns(UserWarning, match="the norm is"):
        gluon.utils.clip_global_norm(arrays, 1)
    np.testing.assert_array_equal(nd.concat(*arrays, dim=0).asnumpy(), [np.nan, 0, 0, 0])


def test_clip_global_norm_shrinks_float16_by_a_factor_too_small_for_it():
    array = nd.full(10_000, 60_000, dtype="float16")
    gluon.utils.clip_global_norm([array], 0.1)
    np.testing.assert_allclose(array.asnumpy(), 0.001, rtol=1e-3)


@pytest.mark.parametrize("multi_precision", [False, True])
@pytest.mark.parametrize("optimizer", sorted({*OPTIMIZERS, "groupadagrad"} - {"sgld"}))
def test_bfloat16_weights_follow_float32_ones(optimizer, multi_precision):
    half = matrices(optimizer, "bfloat16", multi_precision=multi_precision)
    full = matrices(optimizer, "float32")
    for gradient in 1, 0.5, 2:
        actual, expected = half(gradient), full(gradient)
    # Each rounding of a weight below 1 is at most 2^-9.
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2**-9 * (1 if multi_precision else 3))


def test_a_float32_copy_adds_up_steps_too_small_for_bfloat16():
    step = matrices("sgd", "bfloat16", multi_precision=True, learning_rate=2**-12)
    # With momentum 0.5, n steps go 2n - 2 times the rate.
    assert ([step(1) for _ in range(33)][-1] == 1 - 2**-6).all()
