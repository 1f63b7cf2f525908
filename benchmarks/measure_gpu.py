"""Time one kind of work on the GPU in one framework, and print JSON. compare_gpu.py runs this."""

import argparse
import json
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from measure import WARM_UP_CALLS, median_seconds
from networks import resnet50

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


FULL = Sizes(
    batch=256,
    side=224,
    blocks=(3, 4, 6, 3),
    steps_per_sample=10,
    elements=1 << 28,
    kernels_per_sample=50,
)
SMALL = Sizes(
    batch=4, side=32, blocks=(1,), steps_per_sample=1, elements=1 << 16, kernels_per_sample=2
)


def open_framework(options: argparse.Namespace) -> Framework:
    if options.framework == "mxrt":
        import gpu_mxrt

        return gpu_mxrt.Framework()
    import gpu_torch

    return gpu_torch.Framework(options.torch_device, options.compile_mode)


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
    return report


def copying(framework: Framework, sizes: Sizes, seconds: float) -> dict[str, Any]:
    copy = framework.copy(sizes.elements)
    framework.wait(copy())
    copy_seconds = median_seconds(copy, framework.wait, sizes.kernels_per_sample, seconds)
    return {"copy": 2 * 4 * sizes.elements / copy_seconds}


def kernels(framework: Framework, sizes: Sizes, seconds: float) -> dict[str, Any]:
    from fused import EXPRESSIONS, bytes_per_second

    rates = {
        f"{e.title}, {e.dtype}": bytes_per_second(
            e, sizes.elements, sizes.kernels_per_sample, seconds
        )
        for e in EXPRESSIONS
    }
    return {"fused": rates} | copying(framework, sizes, seconds)


WORK = {"training": training, "copy": copying, "kernels": kernels}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=["mxrt", "torch"])
    parser.add_argument("work", choices=WORK)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--compile-mode")
    parser.add_argument("--torch-device", default="cuda")
    options = parser.parse_args()

    framework = open_framework(options)
    report = WORK[options.work](framework, SMALL if options.small else FULL, options.seconds)
    print(json.dumps(report | framework.facts()))


if __name__ == "__main__":
    main()
