import json
import pickle

import numpy as np
import pytest
from side_by_side import PRELUDE, REPORT, assert_agree

import mxnet as mx


@pytest.mark.parametrize("name", ["sgd", "adam"])
def test_a_float32_copy_keeps_steps_that_float16_would_round_away(name):
    optimizer = mx.optimizer.create(name, learning_rate=1e-4, multi_precision=True)
    update, weight = mx.optimizer.get_updater(optimizer), mx.nd.ones(1, dtype="float16")
    for _ in range(20):
        update(0, mx.nd.ones(1, dtype="float16"), weight)
    assert weight.asscalar() == np.float16(1 - 20e-4)


def test_named_biases_do_not_decay():
    optimizer = mx.optimizer.SGD(
        learning_rate=1, wd=0.25, param_idx2name={0: "a_weight", 1: "a_bias"}
    )
    weights = [mx.nd.ones(1), mx.nd.ones(1)]
    mx.optimizer.get_updater(optimizer)([0, 1], [mx.nd.zeros(1)] * 2, weights)
    assert [w.asscalar() for w in weights] == [0.75, 1]


RULES = """
RULES = [
    ("sgd", {"momentum": 0.9}), ("ccsgd", {}), ("nag", {"momentum": 0.9}), ("nag", {}),
    ("signum", {"wd_lh": 0.1}), ("signum", {"momentum": 0}), ("dcasgd", {"lamda": 2}), ("adam", {}),
    ("adamax", {}), ("nadam", {}), ("ftml", {}), ("adagrad", {}), ("adadelta", {}), ("ftrl", {}),
    ("rmsprop", {"clip_weights": 1}), ("rmsprop", {"centered": True}), ("test", {}),
    ("lamb", {"lower_bound": 0.1, "upper_bound": 2}), ("lamb", {"bias_correction": False}),
    ("lars", {"momentum": 0.9, "eta": 0.1, "eps": 0.01}), ("groupadagrad", {"wd": 0}),
    *[("lbsgd", {"batch_scale": 2, "momentum": 0.5, "updates_per_epoch": 1, "warmup_strategy": s})
      for s in ("linear", "power2", "sqrt", "lars")],
]
def make(name, options, **more):
    usual = dict(wd=0.1, rescale_grad=0.5, clip_gradient=0.6, learning_rate=0.1)
    usual["lr_scheduler"] = mx.lr_scheduler.FactorScheduler(2, 0.5)
    usual["param_idx2name"] = {0: "a_weight", 1: "a_bias"}
    return mx.optimizer.get_updater(mx.optimizer.create(name, **{**usual, **options, **more}))
def train(update, weights, steps):
    for _ in range(steps):
        update([0, 1], [draw(*w.shape).astype(w.dtype) for w in weights], weights)
    return mx.nd.concat(*weights, dim=0)
"""


def test_every_optimizer_takes_the_steps_of_the_wheel(both):
    ours, theirs = both(f"""{RULES}
for i, (name, options) in enumerate(RULES):
    out[f"{{i}} {{name}}"] = train(make(name, options), [draw(3, 4), draw(2, 4)], 6)
    halves = [draw(3, 4).astype("float16"), draw(2, 4).astype("float16")]
    update = make(name, options, multi_precision=True)
    if name != "lars":  # the wheel squares its float16 gradients in float16
        train(update, halves, 4)
        out[f"{{i}} {{name}} master"] = update.states[0][name in ("sgd", "ccsgd", "nag")]
out["names"] = sorted(mx.optimizer.Optimizer.opt_registry)
""")
    assert ours.pop("names") == sorted(["adabelief", "adamw", "lans", *theirs.pop("names")])
    assert_agree(ours, theirs)


@pytest.mark.parametrize("step", [1, -1], ids=["from the wheel", "to the wheel"])
def test_training_goes_on_from_saved_states(reference, fresh_process, tmp_path, step):
    saver, loader = [reference, fresh_process][::step]

    def run(python, start):
        source = f"""{RULES}
for i, (name, options) in enumerate(RULES):
    path = f"{{sys.argv[1]}}/{{i}}"
{start}
    rng.seed(i)
    out[path] = train(update, weights, 3)
"""
        return json.loads(python(PRELUDE + source + REPORT, tmp_path).splitlines()[-1])

    unbroken = run(
        saver,
        """
    update, weights = make(name, options), [draw(3, 4), draw(2, 4)]
    train(update, weights, 3); mx.nd.save(path + ".params", weights)
    with open(path, "wb") as file: file.write(update.get_states(dump_optimizer=True))""",
    )
    # The wheel's updater goes on passing lists if its first optimizer took them.
    first = "'sgd'" if loader is fresh_process else "name"
    resumed = run(
        loader,
        f"""
    update, weights = make({first}, {{}}), mx.nd.load(path + ".params")
    with open(path, "rb") as file: update.set_states(file.read())""",
    )
    assert_agree(resumed, unbroken)


def test_the_wheel_can_step_many_weights_with_an_optimizer_that_we_saved(reference, tmp_path):
    (tmp_path / "states").write_bytes(mx.optimizer.get_updater(mx.optimizer.SGD()).get_states(True))
    source = """
        import sys, mxnet as mx
        update = mx.optimizer.get_updater(mx.optimizer.SGD())
        update.set_states(open(sys.argv[1], "rb").read())
        weights = [mx.nd.ones(1) for _ in range(100)]
        update(list(range(100)), [mx.nd.ones(1)] * 100, weights)
        print(mx.nd.add_n(*weights).asscalar())
    """
    assert float(reference(source, tmp_path / "states")) == pytest.approx(99, 1e-5)


def test_pickles_that_name_the_modules_of_earlier_versions_load():
    for module, name in [("sgd", "SGD"), ("adam", "Adam"), ("optimizer", "Optimizer")]:
        reference = f"cmxnet.optimizer.{module}\n{name}\n.".encode()
        assert pickle.loads(reference) is getattr(mx.optimizer, name)


def test_a_subclass_that_defines_update_gets_one_weight_at_a_time():
    class Doubling(mx.optimizer.Adam):
        def update(self, index, weight, grad, state):
            super().update(index, weight, grad, state)
            weight *= 2

    weights = [mx.nd.ones(1), mx.nd.ones(1)]
    mx.optimizer.get_updater(Doubling(0.25, beta1=0.5, beta2=0.75))(
        [0, 1], [mx.nd.ones(1)] * 2, weights
    )
    assert [w.asscalar() for w in weights] == pytest.approx([1.5, 1.5])


def test_langevin_noise_has_the_variance_of_the_rate():
    mx.random.seed(0)
    weight = mx.nd.zeros(40_000)
    mx.optimizer.get_updater(mx.optimizer.SGLD(learning_rate=0.25))(0, weight + 8, weight)
    values = weight.asnumpy()
    assert (values.mean(), values.var()) == pytest.approx((-1, 0.25), abs=0.01)


def test_adamw_takes_its_scale_as_a_number_and_lists_of_weights():
    weight, mean, var = mx.nd.ones(2), mx.nd.zeros(2), mx.nd.zeros(2)
    arrays = [weight], [weight * 2], [mean], [var]
    mx.nd.contrib.multi_adamw_update(*arrays, 0.5, [0.1], [0.5], [2], out=[weight], beta2=0.99)
    np.testing.assert_allclose(weight.asnumpy(), 1 - 2 * (0.1 + 0.5), rtol=1e-5)
    np.testing.assert_allclose(mean.asnumpy(), 0.1, rtol=1e-5)


@pytest.mark.parametrize("name", ["sgd", "adam", "adagrad", "ftrl", "groupadagrad", "lars"])
def test_a_sparse_gradient_changes_its_rows_as_a_dense_one_would_and_no_others(name):
    def step(storage):
        weight, grad = mx.nd.ones((3, 2)), mx.nd.array([[0, 0], [1, 2], [0, 0]])
        optimizer = mx.optimizer.create(name, wd=0.5 * (name != "groupadagrad"))
        mx.optimizer.get_updater(optimizer)(0, grad.tostype(storage), weight)
        return weight.asnumpy()

    np.testing.assert_allclose(step("row_sparse"), [[1, 1], step("default")[1], [1, 1]], rtol=1e-6)
