"""The GPU benchmarks on PyTorch, with the settings that its tuning guide advises."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from benchmarks.common import use_torch
from benchmarks.common.networks import LEARNING_RATE, MOMENTUM


class Framework:
    layers = use_torch

    def __init__(self, device: str, compile_mode: str | None, precision: str) -> None:
        self.device, self.compile_mode = device, compile_mode
        self.dtype = getattr(torch, precision)
        torch.backends.cudnn.benchmark = True

    def train(self, net: Any, inputs: np.ndarray, labels: np.ndarray) -> Callable[[], Any]:
        use_torch.prepare(net)
        net.apply(use_torch.damp)
        net.to(self.device, memory_format=torch.channels_last)
        x = torch.from_numpy(inputs).to(self.device, self.dtype, memory_format=torch.channels_last)
        y = torch.from_numpy(labels).to(self.device)
        # As in Gluon, the loss is a sum. That scales it for float16 without a GradScaler's cost.
        optimizer = torch.optim.SGD(
            net.parameters(), lr=LEARNING_RATE / len(labels), momentum=MOMENTUM, fused=True
        )

        def total_loss(x: Any, y: Any) -> Any:
            with torch.autocast(self.device, torch.half, enabled=self.dtype == torch.half):
                return torch.nn.functional.cross_entropy(net(x), y, reduction="sum")

        forward = total_loss
        if self.compile_mode:
            forward = torch.compile(total_loss, mode=self.compile_mode, fullgraph=True)

        def step() -> Any:
            optimizer.zero_grad()
            loss = forward(x, y)
            loss.backward()
            optimizer.step()
            return loss.detach() / len(labels)

        return step

    def first_gradient(self, net: Any) -> Any:
        return next(net.parameters()).grad

    def copy(self, count: int) -> Callable[[], Any]:
        source = torch.randn(count, device=self.device)
        target = torch.empty_like(source)
        return lambda: target.copy_(source)

    def wait(self, _result: Any) -> None:
        torch.get_device_module(self.device).synchronize()

    def read(self, array: Any) -> np.ndarray:
        return np.asarray(array.cpu().numpy(), "float64")

    def empty_cache(self) -> None:
        torch.cuda.empty_cache()

    def used_bytes(self) -> int | None:
        if self.device == "cpu":
            return None
        free, total = torch.cuda.mem_get_info()
        return int(total - free)

    def facts(self) -> dict[str, Any]:
        return {"version": torch.__version__}
