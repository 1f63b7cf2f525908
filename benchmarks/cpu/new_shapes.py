"""Inference on shapes that change, as a share of the speed on one that stays.

Each shape is timed when it is new, when it comes back after another, and when it is repeated.
"""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

from examples.bert.model import Config, Encoder

import mxnet as mx
from benchmarks.common import use_mxrt
from benchmarks.common.networks import mobilenet_v2, resnet50
from mxnet import nd

Predict = Callable[[nd.NDArray], Any]


class Text(mx.gluon.HybridBlock):
    """Six layers of BERT-base, which take only tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder(Config(num_hidden_layers=6))

    def hybrid_forward(self, F: Any, tokens: Any) -> Any:
        return self.encoder(tokens, F.zeros_like(tokens), F.sum(F.ones_like(tokens), axis=1))


def as_module(net: Any, first: nd.NDArray, buckets: bool) -> Predict:
    symbol = net(mx.sym.var("data"))
    module = (
        mx.mod.BucketingModule(lambda _key: (symbol, ["data"], []), first.shape)
        if buckets
        else mx.mod.Module(symbol, label_names=[])
    )
    module.bind([("data", first.shape)], for_training=False)
    values = {name: parameter.data() for name, parameter in net.collect_params().items()}
    module.set_params(values, values, allow_extra=True)

    def predict(x: nd.NDArray) -> Any:
        module.forward(mx.io.DataBatch([x], bucket_key=x.shape, provide_data=[("data", x.shape)]))
        return module.get_outputs()[0]

    return predict


def shares(predict: Predict, inputs: list[nd.NDArray]) -> tuple[float, float]:
    """For new and for alternating shapes."""

    def seconds(x: nd.NDArray) -> float:
        started = time.perf_counter()
        predict(x).wait_to_read()
        return time.perf_counter() - started

    new, alternating = [], []
    for _ in range(3):
        seconds(inputs[0])
    for x in inputs[1:]:
        first, *repeated = (seconds(x) for _ in range(6))
        returning = [[seconds(inputs[0]), seconds(x)][1] for _ in range(5)]
        new.append(median(repeated) / first)
        alternating.append(median(repeated) / median(returning))
    return median(new), median(alternating)


def main() -> None:
    images = [(1, 3, side, side) for side in range(288, 159, -16)]
    models: dict[str, tuple[Any, list[Any]]] = {
        "ResNet-50": (resnet50(use_mxrt), images),
        "MobileNetV2": (mobilenet_v2(use_mxrt), images),
        "Six-layer encoder": (Text(), [(1, length) for length in range(160, 95, -8)]),
    }
    print("| Model | Through | New shapes | Alternating |\n| --- | --- | --- | --- |")
    for title, (net, shapes) in models.items():
        net.initialize()
        net.hybridize()
        inputs = list(map(nd.ones, shapes))
        net(inputs[0])
        for way in ("a block", "`Module`", "`BucketingModule`"):
            predict = net if way == "a block" else as_module(net, inputs[0], "Bucketing" in way)
            print("| {} | {} | {:.0%} | {:.0%} |".format(title, way, *shares(predict, inputs)))


if __name__ == "__main__":
    main()
