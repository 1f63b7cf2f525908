"""DGL: two layers of graph convolution, trained on a random graph."""

import os
from pathlib import Path
from typing import Any

import numpy as np

import mxnet as mx

os.environ["DGLBACKEND"] = "mxnet"
import dgl
from dgl.nn.mxnet import GraphConv

REQUIREMENTS = ["networkx", "packaging", "psutil", "requests", "scipy", "tqdm"]
UNMODIFIED = ["dgl==1.0.4"]  # later ones import PyTorch
NUMPY_ALIASES = ["bool"]

NODES, FEATURES, CLASSES = 3000, 500, 7


class Network(mx.gluon.Block):
    def __init__(self) -> None:
        super().__init__()
        self.first = GraphConv(FEATURES, 64, activation=mx.nd.tanh)
        self.second = GraphConv(64, CLASSES)

    def forward(self, graph: Any, features: Any) -> Any:
        return self.second(graph, self.first(graph, features))


def prepare(folder: Path) -> None:
    net = Network()
    net.initialize()
    net.save_parameters(str(folder / "start.params"))


def run(folder: Path) -> dict[str, Any]:
    random, net = np.random.default_rng(0), Network()
    net.load_parameters(str(folder / "start.params"))
    edges = tuple(random.integers(NODES, size=(2, 4 * NODES)))
    graph = dgl.add_self_loop(dgl.graph(edges, num_nodes=NODES))
    features = mx.nd.array(random.standard_normal((NODES, FEATURES)))
    labels = mx.nd.array(random.integers(CLASSES, size=NODES))
    trainer, losses = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}), []
    for _ in range(30):
        with mx.autograd.record():
            loss = mx.gluon.loss.SoftmaxCELoss()(net(graph, features), labels).mean()
        loss.backward()
        trainer.step(1)
        losses.append(loss.asscalar())
    return {"losses": np.array(losses), "scores": net(graph, features).asnumpy()}
