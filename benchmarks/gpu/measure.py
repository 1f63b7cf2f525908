"""Time one kind of work on the GPU in one framework, and print JSON. compare.py runs this."""

import argparse
import importlib
import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.bert_batches import make_batch
from benchmarks.common.networks import resnet50
from benchmarks.common.timing import WARM_UP_CALLS, median_seconds

# The class Framework of gpu_mxrt.py or gpu_torch.py.
Framework = Any


@dataclass(frozen=True)
class Sizes:
    batch: int
    side: int
    # In each stage of the network.
    blocks: tuple[int, ...]
    steps_per_sample: int
    # Of each array in the bandwidth runs.
    elements: int
    kernels_per_sample: int
    # Where it differs from BERT-base, and the sizes and lengths of the batches to time.
    bert: dict[str, int]
    bert_batches: tuple[tuple[int, int], ...]


FULL = Sizes(
    batch=256,
    side=224,
    blocks=(3, 4, 6, 3),
    steps_per_sample=10,
    elements=1 << 28,
    kernels_per_sample=50,
    bert={},
    bert_batches=((8, 128), (32, 512)),
)
SMALL = Sizes(
    batch=4,
    side=32,
    blocks=(1,),
    steps_per_sample=1,
    elements=1 << 16,
    kernels_per_sample=2,
    bert={
        "num_hidden_layers": 1,
        "hidden_size": 24,
        "num_attention_heads": 3,
        "intermediate_size": 32,
    },
    bert_batches=((2, 24),),
)


def open_framework(options: argparse.Namespace) -> Framework:
    if options.framework == "mxrt":
        from benchmarks.gpu import gpu_mxrt

        return gpu_mxrt.Framework(options.precision or "float16")
    from benchmarks.gpu import gpu_torch

    return gpu_torch.Framework(
        options.torch_device, options.compile_mode, options.precision or "float16"
    )


def explanation(step: Callable[[], Any]) -> dict[str, Any]:
    """How mxrt runs the step. PyTorch's process has no such report."""
    if "mxnet" not in sys.modules:
        return {}
    from benchmarks.gpu import gpu_mxrt

    return gpu_mxrt.explain(step)


def first_step(framework: Framework, sizes: Sizes) -> tuple[Any, dict[str, Any]]:
    """Return the step, after running it once."""
    random = np.random.default_rng(0)
    inputs = random.standard_normal((sizes.batch, 3, sizes.side, sizes.side), dtype=np.float32)
    net = resnet50(framework.layers, sizes.blocks)
    step = framework.train(net, inputs, random.integers(10, size=sizes.batch))
    started = time.perf_counter()
    loss = step()
    framework.wait(loss)
    return step, {
        "first_step_seconds": time.perf_counter() - started,
        "losses": [framework.read(loss).item()],
        # The first layer's gradient has been through all of the backward pass.
        "gradient_norm": np.linalg.norm(framework.read(framework.first_gradient(net))),
    }


def training(framework: Framework, sizes: Sizes, seconds: float) -> dict[str, Any]:
    step, report = first_step(framework, sizes)
    report["losses"] += [framework.read(step()).item() for _ in range(WARM_UP_CALLS - 1)]
    # What the search for algorithms left in the allocator's cache is not needed for training.
    framework.empty_cache()
    framework.wait(step())
    report["seconds"] = median_seconds(step, framework.wait, sizes.steps_per_sample, seconds)
    report["used_bytes"] = framework.used_bytes()
    report["last_loss"] = framework.read(step()).item()
    return report | explanation(step)


def copying(framework: Framework, sizes: Sizes, seconds: float) -> dict[str, Any]:
    copy = framework.copy(sizes.elements)
    framework.wait(copy())
    copy_seconds = median_seconds(copy, framework.wait, sizes.kernels_per_sample, seconds)
    return {"copy": 2 * 4 * sizes.elements / copy_seconds}


def kernels(framework: Framework, sizes: Sizes, seconds: float) -> dict[str, Any]:
    from benchmarks.gpu.fused import EXPRESSIONS, bytes_per_second

    rates = {
        f"{e.title}, {e.dtype}": bytes_per_second(
            e, sizes.elements, sizes.kernels_per_sample, seconds
        )
        for e in EXPRESSIONS
    }
    return {"fused": rates} | copying(framework, sizes, seconds)


def fine_tuning(options: argparse.Namespace, sizes: Sizes) -> dict[str, Any]:
    side = importlib.import_module(f"benchmarks.common.bert_{options.framework}")
    folder = options.scratch / "bert"
    if not folder.exists():
        folder.mkdir()
        side.write_untrained(folder, **sizes.bert)
    device = options.torch_device if options.framework == "torch" else "cuda"
    precision = options.precision or "bfloat16"

    bert = side.Bert(folder, precision, 0, device)
    batches = [bert.load(make_batch(n, *sizes.bert_batches[0], padded=True)) for n in range(3)]
    report = {
        "hidden": bert.hidden(batches[0])[:, :16, :8].ravel().tolist(),
        "losses": [bert.finish(bert.step(batch)) for batch in batches],
        "seconds": {},
    }
    bert = side.Bert(folder, precision, 0.1, device)
    for size, length in sizes.bert_batches:
        step = partial(bert.step, bert.load(make_batch(0, size, length, padded=False)))
        for _ in range(WARM_UP_CALLS):
            bert.finish(step())
        report["seconds"][f"batch {size}, length {length}"] = median_seconds(
            step, bert.finish, sizes.steps_per_sample, options.seconds / len(sizes.bert_batches)
        )
    return report | {"last_loss": bert.finish(step())} | explanation(step)


WORK = {"training": training, "copy": copying, "kernels": kernels}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=["mxrt", "torch"])
    parser.add_argument("work", choices=[*WORK, "bert"])
    parser.add_argument("seconds", type=float)
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--compile-mode")
    parser.add_argument("--precision", help="by default float16, and for BERT bfloat16")
    parser.add_argument("--torch-device", default="cuda")
    parser.add_argument("--scratch", type=Path, help="where mxrt leaves BERT's weights for PyTorch")
    options = parser.parse_args()

    sizes = SMALL if options.small else FULL
    if options.framework == "torch" and options.torch_device == "cuda":
        # mxrt's products use TF32 by default, and PyTorch's only if asked.
        importlib.import_module("torch").set_float32_matmul_precision("high")
    if options.work == "bert":
        print(json.dumps(fine_tuning(options, sizes)))
        return
    framework = open_framework(options)
    report = WORK[options.work](framework, sizes, options.seconds)
    print(json.dumps(report | framework.facts()))


if __name__ == "__main__":
    main()
