"""Optimizer states: what was stored still loads, and no code in a file is run."""

import argparse
import collections
import dataclasses
import enum
import functools
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import stored_program
from numpy.testing import assert_allclose

import mxnet as mx
from mxnet import gluon, nd

STORED = Path(__file__).with_name("stored")
RESULTS = nd.load(STORED / "results.nd")


@pytest.mark.parametrize("name", stored_program.OPTIMIZERS)
def test_training_goes_on_from_stored_states(name):
    net = stored_program.network()
    net.load_parameters(STORED / f"{name}.params")
    trainer = gluon.Trainer(net.collect_params(), name, stored_program.OPTIMIZERS[name]())
    trainer.load_states(STORED / f"{name}.states")
    assert_allclose(stored_program.train(net, trainer), RESULTS[name], atol=1e-5)


def test_a_stored_checkpoint_and_pickled_block_predict_as_they_did():
    files = str(STORED / "net-symbol.json"), ["data"], str(STORED / "net-0000.params")
    for net in (
        gluon.SymbolBlock.imports(*files),
        pickle.loads((STORED / "net.pickle").read_bytes()),
    ):
        assert_allclose(net(nd.array(stored_program.X)), RESULTS["rmsprop"], atol=1e-5)


class Own(mx.optimizer.Optimizer):
    pass


class OwnRate(mx.lr_scheduler.LRScheduler):
    pass


Moments = collections.namedtuple("Moments", "mean variance")
Mode = enum.Enum("Mode", "FAST EXACT")


@dataclasses.dataclass
class Settings:
    decay: float


def load(data, **options):
    updater = mx.optimizer.get_updater(mx.optimizer.SGD(**options))
    updater.set_states(data)
    return updater


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_program_s_own_optimizer_loads_with_its_plain_values(protocol):
    plain = [{1}, 2j, range(3), b"\xff", Mode.EXACT, Settings(0.5), Path("a"), mx.cpu(1)]
    plain += [np.float32(0.1), np.dtype("int8"), np.float16, argparse.Namespace(a=1)]
    plain += [collections.defaultdict(list, a=[1]), collections.deque([1], 3)]
    plain += [Moments(1, 2)] * (protocol > 1)
    optimizer = Own(lr_scheduler=OwnRate(0.25))
    optimizer.plain = plain
    arrays = [np.eye(2)[:1], nd.eye(2), nd.eye(2).tostype("row_sparse"), mx.np.eye(2)]
    loaded = load(pickle.dumps(({0: arrays}, optimizer), protocol))
    assert type(loaded.optimizer) is Own and loaded.optimizer.plain == plain
    assert loaded.optimizer.lr_scheduler.base_lr == 0.25
    for got, given in zip(loaded.states[0], arrays, strict=True):
        assert type(got) is type(given) and (np.asarray(got) == np.asarray(given)).all()


def rate(first, updates):
    return first / (1 + updates)


@pytest.mark.parametrize("make", [stored_program.InverseRate, lambda x: functools.partial(rate, x)])
def test_any_callable_is_a_scheduler_if_the_optimizer_has_one_like_it(make):
    saved = mx.optimizer.get_updater(mx.optimizer.SGD(lr_scheduler=make(0.5))).get_states(True)
    assert load(saved, lr_scheduler=make(1)).optimizer.learning_rate == 0.5
    with pytest.raises(ValueError, match="give the optimizer one before loading"):
        load(saved)


class Call:
    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


class Eager:
    def __setstate__(self, state):
        os.mkdir("ran")


@dataclasses.dataclass
class Prepared:
    def __post_init__(self):
        os.mkdir("ran")


PICKLES = {
    "function": Call(os.mkdir, ("ran",)),
    "builtin": Call(eval, ("__import__('os').mkdir('ran')",)),
    "class": Call(subprocess.Popen, (["mkdir", "ran"],)),
    "our function": Call(nd.save, ("ran", [])),
    "our class": Call(mx.recordio.MXRecordIO, ("ran", "w")),
    "state": Call(Eager, (), {"a": 1}),
    "constructor": Call(Prepared, ()),
    "method": Call(argparse.Namespace, (), {"__setstate__": Prepared}),
    "address": Call(nd.NDArray, (8,)),
    "objects": np.array([None]),
    "getattr": Call(getattr, (nd.NDArray, "save")),
    "attribute": b"cmxnet.optimizer.updater\npickle.loads\n.",
    "through a module": b"\x80\x04cmxnet.ndarray.utils\nos.mkdir\n(Vran\ntR.",
    "instance": b"(Vran\nios\nmkdir\n.",
    "changed class": b"cmxnet.optimizer\nSGD\n(N}Vran\nI1\nstb.",
    "import": b"cnot_yet_imported\nOptimizer\n.",
}


@pytest.mark.parametrize("name", PICKLES)
def test_a_pickle_that_would_run_code_is_refused(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("not_yet_imported.py").write_text("open('ran', 'w')")
    data = PICKLES[name]
    Path("states").write_bytes(data if isinstance(data, bytes) else pickle.dumps({0: data}))
    trainer = gluon.Trainer(stored_program.network().collect_params(), "sgd")
    with pytest.raises(ValueError, match="states cannot be loaded"):
        trainer.load_states("states")
    assert not Path("ran").exists() and "not_yet_imported" not in sys.modules
    assert not hasattr(mx.optimizer.SGD, "ran")


def test_states_that_are_cut_anywhere_are_refused_and_change_nothing():
    data = (STORED / "adam.states").read_bytes()
    updater = load(pickle.dumps({0: 1}))
    for size in range(0, len(data), 7):
        with pytest.raises(ValueError, match="cut short"):
            updater.set_states(data[:size])
    assert updater.states == {0: 1}
