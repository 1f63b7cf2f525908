"""A training whose files in stored/ were written by mxrt at commit daeab90, with this program."""

import pickle
import sys
from pathlib import Path

import numpy as np

import mxnet as mx
from mxnet import gluon, nd

X = np.linspace(-1, 1, 12).reshape(4, 3)
OPTIMIZERS = {
    "adam": lambda: {"lr_scheduler": mx.lr_scheduler.CosineScheduler(9, 0.1)},
    "sgd": lambda: {"momentum": np.float32(0.9), "lr_scheduler": InverseRate(0.1)},
    "lamb": dict,
    "rmsprop": lambda: {"centered": True},
}


class InverseRate:
    """A scheduler that is merely callable."""

    def __init__(self, first):
        self.first = first

    def __call__(self, updates):
        return self.first / (1 + updates)


def network():
    net = gluon.nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(gluon.nn.Dense(2, "tanh", in_units=3), gluon.nn.BatchNorm(in_channels=2))
    net.initialize()
    net.hybridize()
    return net


def train(net, trainer):
    for _ in range(3):
        with mx.autograd.record():
            loss = (net(nd.array(X)) - nd.array(X[:, :2])) ** 2
        loss.backward()
        trainer.step(len(X))
    return net(nd.array(X))


def write(folder):
    """After saving it goes on, and keeps the results for comparison."""
    results = {}
    for name, options in OPTIMIZERS.items():
        net = network()
        trainer = gluon.Trainer(net.collect_params(), name, options())
        train(net, trainer)
        net.save_parameters(folder / f"{name}.params")
        trainer.save_states(folder / f"{name}.states")
        results[name] = train(net, trainer)
    net.export(folder / "net")
    (folder / "net.pickle").write_bytes(pickle.dumps(net))
    nd.save(folder / "results.nd", results)


if __name__ == "__main__":
    import stored_program  # so that the pickles name this module

    stored_program.write(Path(sys.argv[1]))
