"""A network that has been trained loses next to nothing."""

from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.contrib.quantization import quantize_net
from mxnet.gluon import nn

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def batches(train, size):
    pixels, labels = gluon.data.vision.FashionMNIST(str(FASHION_MNIST), train)[:30000]
    images = pixels.reshape(-1, 1, 28, 28).astype("float32") / 255
    return [(images[i : i + size], labels[i : i + size]) for i in range(0, len(labels), size)]


def accuracy(net, data):
    return np.mean([net(x).asnumpy().argmax(1) == labels for x, labels in data])


def test_fashion_mnist_loses_at_most_half_a_point():
    if not FASHION_MNIST.is_dir():
        pytest.skip("Debian's dataset-fashion-mnist is not installed")
    mx.random.seed(0)
    net = nn.HybridSequential()
    for channels in 16, 32:
        net.add(nn.Conv2D(channels, 3, 2, 1), nn.BatchNorm(), nn.Activation("relu"))
    net.add(nn.Dense(64, "relu"), nn.Dense(10))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 3e-3})
    training, testing = batches(True, 100), batches(False, 500)
    for x, labels in training:
        with autograd.record():
            loss = nd.softmax_cross_entropy(net(x), nd.array(labels))
        loss.backward()
        trainer.step(len(x))

    exact = accuracy(net, testing)
    assert exact > 0.83
    for mode in "none", "naive", "entropy":
        small = quantize_net(net, calib_data=training[:5], calib_mode=mode)
        assert accuracy(small, testing) >= exact - 0.005
