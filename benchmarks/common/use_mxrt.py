"""The benchmarks on mxrt, as a Gluon user writes them: hybridized."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import mxnet as mx
from benchmarks.common.networks import BRANCH_SCALE, LEARNING_RATE, MOMENTUM, initial_weight
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn

flatten = nn.Flatten
global_average = nn.GlobalAvgPool2D
max_pool = nn.MaxPool2D


def conv(
    before: int,
    after: int,
    size: int,
    stride: int = 1,
    pad: int = 0,
    bias: bool = False,
    groups: int = 1,
) -> Any:
    return nn.Conv2D(after, size, stride, pad, groups=groups, use_bias=bias, in_channels=before)


def batch_norm(channels: int) -> Any:
    return nn.BatchNorm(in_channels=channels)


def dense(before: int, after: int) -> Any:
    return nn.Dense(after, in_units=before)


def relu() -> Any:
    return nn.Activation("relu")


def relu6() -> Any:
    return nn.HybridLambda(lambda F, x: F.clip(x, 0, 6))


def tanh() -> Any:
    return nn.Activation("tanh")


def chain(*layers: Any) -> Any:
    net = nn.HybridSequential()
    net.add(*layers)
    return net


class Residual(gluon.HybridBlock):
    def __init__(self, body: Any, shortcut: Any) -> None:
        super().__init__()
        self.body, self.shortcut = body, shortcut

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.relu(self.body(x) + self.shortcut(x))


class Skip(gluon.HybridBlock):
    def __init__(self, body: Any) -> None:
        super().__init__()
        self.body = body

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self.body(x) + x


class Bert(gluon.HybridBlock):
    """Gives the hidden states of the pretrained model."""

    def __init__(self, folder: Path) -> None:
        from benchmarks.common import bert_mxrt

        super().__init__()
        self.encoder = bert_mxrt.Bert(folder, "float32", 0, "cpu").net.encoder

    def hybrid_forward(self, F: Any, tokens: Any) -> Any:
        return self.encoder(tokens, F.zeros_like(tokens), F.sum(F.ones_like(tokens), axis=1))


class Lstm(gluon.HybridBlock):
    """Gives the mean of its outputs over the steps."""

    def __init__(self, units: int, layers: int) -> None:
        super().__init__()
        self.cells = gluon.rnn.LSTM(units, layers, layout="NTC", input_size=units)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.mean(self.cells(x), axis=1)


def prepare(net: Any, mode: str = "") -> None:
    if not isinstance(net, Bert):
        net.initialize()
        weights = [p for p in net.collect_params().values() if len(p.shape) > 1]
        for position, weight in enumerate(weights):
            weight.set_data(nd.array(initial_weight(position, weight.shape)))
    net.hybridize(mode != "eager")


def damp(block: Any) -> None:
    if isinstance(block, Residual):
        block.body[-1].gamma.data()[:] = BRANCH_SCALE


def join(rank: int, size: int, meeting: Path) -> None:
    import mxnet.horovod as hvd

    hvd.init()


def train(net: Any, inputs: np.ndarray, labels: np.ndarray, mode: str = "") -> Callable[[], Any]:
    prepare(net, mode)
    net.apply(damp)
    x, y = nd.array(inputs), nd.array(labels)
    loss_of = gluon.loss.SoftmaxCrossEntropyLoss()
    loss_of.hybridize()
    hvd: Any = getattr(mx, "horovod", None)  # Apache's wheel has none
    trainer = (hvd.DistributedTrainer if hvd and hvd.is_initialized() else gluon.Trainer)(
        net.collect_params(), "sgd", {"learning_rate": LEARNING_RATE, "momentum": MOMENTUM}
    )

    def step() -> Any:
        with autograd.record():
            loss = loss_of(net(x), y)
        loss.backward()
        trainer.step(len(labels))
        return loss.mean()

    return step


def predict(net: Any, inputs: np.ndarray, labels: np.ndarray, mode: str) -> Callable[[], Any]:
    prepare(net, mode)
    x = nd.array(inputs, dtype=inputs.dtype)
    return lambda: net(x)


def add(net: None, inputs: np.ndarray, labels: np.ndarray, mode: str) -> Callable[[], Any]:
    a = nd.array(inputs)
    return lambda: a + a


def add_recorded(net: None, inputs: np.ndarray, labels: np.ndarray, mode: str) -> Callable[[], Any]:
    a = nd.array(inputs)
    a.attach_grad()
    autograd.set_recording(True)
    return lambda: a + a


def finish(result: Any) -> np.ndarray:
    nd.waitall()
    return np.asarray(result.asnumpy())
