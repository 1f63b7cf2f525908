"""The GPU benchmarks on mxrt: a hybridized network, in float16 with float32 master weights."""

import json
import os
from collections.abc import Callable
from typing import Any

import numpy as np

import mxnet as mx
from benchmarks.common import use_mxrt
from benchmarks.common.networks import LEARNING_RATE, MOMENTUM
from mxnet import _core, autograd, gluon, nd


def explain(step: Callable[[], Any]) -> dict[str, Any]:
    """Take two more steps, and say how they ran."""
    nd.waitall()
    replays = _core.graph_replay_count()
    step()
    nd.waitall()
    replays = _core.graph_replay_count() - replays
    mx.profiler.set_config(filename=os.devnull, aggregate_stats=True, continuous_dump=False)
    mx.profiler.set_state("run")
    step()
    mx.profiler.set_state("stop")
    kernels = json.loads(mx.profiler.dumps(reset=True, format="json"))["Time"]["kernel"]
    return {
        "replays": replays,
        "kernels": [(name, row["Count"], row["Total"]) for name, row in kernels.items()],
        "fallbacks": [(fallback.times, str(fallback)) for fallback in mx.profiler.fallbacks()],
    }


class Framework:
    layers = use_mxrt

    def __init__(self, precision: str) -> None:
        self.device, self.precision = mx.gpu(), precision

    def train(self, net: Any, inputs: np.ndarray, labels: np.ndarray) -> Callable[[], Any]:
        with self.device:
            use_mxrt.prepare(net)
            x, y = nd.array(inputs, dtype=self.precision), nd.array(labels)
        net.apply(use_mxrt.damp)
        net.cast(self.precision)
        loss_of = gluon.loss.SoftmaxCrossEntropyLoss()
        loss_of.hybridize()
        settings = {"learning_rate": LEARNING_RATE, "momentum": MOMENTUM, "multi_precision": True}
        trainer = gluon.Trainer(net.collect_params(), "sgd", settings)

        def step() -> Any:
            with autograd.record():
                loss = loss_of(net(x).astype("float32"), y)
            loss.backward()
            trainer.step(len(labels))
            return loss.mean()

        return step

    def first_gradient(self, net: Any) -> Any:
        return next(iter(net.collect_params().values())).grad()

    def copy(self, count: int) -> Callable[[], Any]:
        source = nd.random.normal(shape=count, ctx=self.device)
        target = nd.zeros(count, self.device)
        return lambda: source.copyto(target)

    def wait(self, _result: Any) -> None:
        nd.waitall()

    def read(self, array: Any) -> np.ndarray:
        return np.asarray(array.asnumpy(), "float64")

    def empty_cache(self) -> None:
        self.device.empty_cache()

    def used_bytes(self) -> int | None:
        free, total = mx.context.gpu_memory_info(self.device.device_id)
        return total - free

    def facts(self) -> dict[str, Any]:
        return {"compiled": _core.compiled_kernel_count()}
