"""The benchmarks on PyTorch as torchvision and the tutorials write them."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from benchmarks.common import use_exported
from benchmarks.common.networks import BRANCH_SCALE, LEARNING_RATE, MOMENTUM, initial_weight

batch_norm = nn.BatchNorm2d
chain = nn.Sequential
dense = nn.Linear
flatten = nn.Flatten
max_pool = nn.MaxPool2d
tanh = nn.Tanh


def conv(
    before: int,
    after: int,
    size: int,
    stride: int = 1,
    pad: int = 0,
    bias: bool = False,
    groups: int = 1,
) -> Any:
    return nn.Conv2d(before, after, size, stride, pad, groups=groups, bias=bias)


def relu() -> Any:
    return nn.ReLU(inplace=True)


def relu6() -> Any:
    return nn.ReLU6(inplace=True)


def global_average() -> Any:
    return nn.AdaptiveAvgPool2d(1)


class Residual(nn.Module):
    def __init__(self, body: Any, shortcut: Any) -> None:
        super().__init__()
        self.body, self.shortcut = body, shortcut

    def forward(self, x: Any) -> Any:
        return self.body(x).add_(self.shortcut(x)).relu_()


class Skip(nn.Module):
    def __init__(self, body: Any) -> None:
        super().__init__()
        self.body = body

    def forward(self, x: Any) -> Any:
        return self.body(x) + x


class Bert(nn.Module):
    def __init__(self, folder: Path) -> None:
        from transformers import BertModel

        super().__init__()
        self.encoder = BertModel.from_pretrained(folder, add_pooling_layer=False)

    def forward(self, tokens: Any) -> Any:
        return self.encoder(tokens).last_hidden_state


class Lstm(nn.Module):
    def __init__(self, units: int, layers: int) -> None:
        super().__init__()
        self.cells = nn.LSTM(units, units, layers, batch_first=True)

    def forward(self, x: Any) -> Any:
        return self.cells(x)[0].mean(1)


def prepare(net: Any) -> None:
    if isinstance(net, Bert):
        return
    with torch.no_grad():
        for position, weight in enumerate(p for p in net.parameters() if p.ndim > 1):
            weight.copy_(torch.from_numpy(initial_weight(position, tuple(weight.shape))))
        for name, parameter in net.named_parameters():
            if "bias" in name:
                parameter.zero_()


def in_mode(net: Any, inputs: np.ndarray, mode: str) -> tuple[Any, Any]:
    """Without a mode it is eager. A compiled network is channels-last too, which is faster."""
    x = torch.from_numpy(inputs)
    if mode and x.dim() == 4:
        net, x = (part.to(memory_format=torch.channels_last) for part in (net, x))
    return torch.compile(net) if mode == "compile" else net, x


def count_operations(work: Callable[[], Any]) -> int:
    """Those of the products and convolutions."""
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        work()
    return int(counter.get_total_flops())


def damp(block: Any) -> None:
    if isinstance(block, Residual):
        torch.nn.init.constant_(block.body[-1].weight, BRANCH_SCALE)


def join(rank: int, size: int, meeting: Path) -> None:
    torch.distributed.init_process_group("gloo", meeting.as_uri(), world_size=size, rank=rank)


def train(net: Any, inputs: np.ndarray, labels: np.ndarray, mode: str = "") -> Callable[[], Any]:
    prepare(net)
    net.apply(damp)
    if torch.distributed.is_initialized():
        net = nn.parallel.DistributedDataParallel(net, gradient_as_bucket_view=True)
    (net, x), y = in_mode(net, inputs, mode), torch.from_numpy(labels)
    optimizer = torch.optim.SGD(net.parameters(), lr=LEARNING_RATE, momentum=MOMENTUM)

    def step() -> Any:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(net(x), y)
        loss.backward()
        optimizer.step()
        return loss

    return step


def predict(net: Any, inputs: np.ndarray, labels: np.ndarray, mode: str) -> Callable[[], Any]:
    prepare(net.eval())
    if exported := getattr(use_exported, mode, None):
        return exported(net, inputs)
    os.environ["TORCHINDUCTOR_FREEZING"] = "1"  # folds and packs the weights
    net, x = in_mode(net.requires_grad_(False), inputs, mode)
    return torch.inference_mode()(lambda: net(x))


def add(net: None, inputs: np.ndarray, labels: np.ndarray, mode: str) -> Callable[[], Any]:
    a = torch.from_numpy(inputs)
    return lambda: a + a


def add_recorded(net: None, inputs: np.ndarray, labels: np.ndarray, mode: str) -> Callable[[], Any]:
    a = torch.from_numpy(inputs).requires_grad_()
    return lambda: a + a


def finish(result: Any) -> np.ndarray:
    return np.asarray(result.detach().numpy())
