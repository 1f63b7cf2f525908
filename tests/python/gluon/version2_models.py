"""Networks as they are written for MXNet 2.0. They run on its wheel too."""

import math

import numpy

from mxnet import autograd, gluon, np, npx
from mxnet.gluon import nn


class Residual(nn.HybridBlock):
    def __init__(self, channels):
        super().__init__()
        self.first, self.second = (nn.Conv2D(channels, 3, padding=1) for _ in range(2))
        self.norm = nn.BatchNorm()
        self.gain = gluon.Parameter("gain", shape=(1, channels, 1, 1), init="ones")

    def forward(self, x):
        y = self.second(npx.relu(self.norm(self.first(x))))
        return npx.relu(x + y * self.gain.data(x.device))


def convolutional(channels=4):
    net = nn.HybridSequential()
    net.add(nn.Conv2D(channels, 3, activation="relu"), Residual(channels), nn.MaxPool2D())
    net.add(Residual(channels), nn.GlobalAvgPool2D(), nn.Dense(3))
    return net


class Attention(nn.HybridBlock):
    def __init__(self, units, heads):
        super().__init__()
        self.heads, self.scale = heads, 1 / math.sqrt(units // heads)
        self.project = nn.Dense(3 * units, flatten=False)
        self.join = nn.Dense(units, flatten=False)

    def forward(self, x):
        batch, length, units = x.shape
        q, k, v = (
            part.reshape(batch, length, self.heads, -1).transpose(0, 2, 1, 3)
            for part in np.split(self.project(x), 3, axis=-1)
        )
        scores = np.matmul(q, k.swapaxes(2, 3)) * self.scale
        causal = np.tril(np.ones((1, 1, length, length))) > 0
        mixed = np.matmul(npx.masked_softmax(scores, causal), v)
        return self.join(mixed.transpose(0, 2, 1, 3).reshape(batch, length, units))


class Layer(nn.HybridBlock):
    def __init__(self, units, heads):
        super().__init__()
        self.attention = Attention(units, heads)
        self.before, self.between = nn.LayerNorm(), nn.LayerNorm()
        self.up, self.down = nn.Dense(4 * units, flatten=False), nn.Dense(units, flatten=False)

    def forward(self, x):
        x = x + self.attention(self.before(x))
        return x + self.down(npx.activation(self.up(self.between(x)), "relu"))


class Transformer(nn.HybridBlock):
    def __init__(self, units=8, heads=2, depth=2, longest=8):
        super().__init__()
        self.embedding, self.layers = nn.Embedding(3, units), nn.HybridSequential()
        self.positions = gluon.Parameter("positions", shape=(longest, units))
        self.layers.add(*(Layer(units, heads) for _ in range(depth)))
        self.head = nn.Dense(3)

    def forward(self, tokens):
        x = self.embedding(tokens) + self.positions.data()[: tokens.shape[1]]
        return self.head(self.layers(x)[:, -1])


def example(name):
    random = numpy.random.RandomState(0)
    labels = np.array(random.randint(3, size=4))
    if name == "convolutional":
        return convolutional(), np.array(random.randn(4, 2, 8, 8).astype("float32")), labels
    return Transformer(), np.array(random.randint(3, size=(4, 5)).astype("float32")), labels


def train(net, x, labels, steps=3):
    """Returns the loss at each step, and then the predictions."""
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1, "momentum": 0.9})
    losses = []
    for _ in range(steps):
        with autograd.record():
            loss = gluon.loss.SoftmaxCrossEntropyLoss()(net(x), labels)
        loss.backward()
        trainer.step(len(x))
        losses.append(loss.mean().item())
    return losses + net(x).asnumpy().ravel().tolist()
