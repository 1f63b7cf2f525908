"""gluoncv2's own test of its 24 CIFAR ResNets, and the first loss of ResNet-20."""

from pathlib import Path
from typing import Any

import numpy as np
from gluoncv2.models import resnet_cifar

import mxnet as mx

UNMODIFIED = ["gluoncv2==0.0.64"]


def prepare(folder: Path) -> None:
    mx.random.seed(0)
    net = resnet_cifar.resnet20_cifar10()
    net.initialize(mx.init.MSRAPrelu())
    net.save_parameters(str(folder / "start.params"))


def run(folder: Path) -> dict[str, Any]:
    resnet_cifar._test()

    net = resnet_cifar.resnet20_cifar10()
    net.load_parameters(str(folder / "start.params"))
    images = mx.nd.array(np.random.default_rng(0).standard_normal((10, 3, 32, 32)))
    predictions = net(images).asnumpy()
    with mx.autograd.record():
        loss = mx.gluon.loss.SoftmaxCrossEntropyLoss()(net(images), mx.nd.arange(10))
    loss.backward()
    gradient = net.output[-1].weight.grad().asnumpy()
    return {"predictions": predictions, "first loss": loss.asnumpy(), "gradient": gradient}
