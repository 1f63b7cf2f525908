"""The benchmarks on PyTorch in eager mode, as torchvision and the tutorials write them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from networks import LEARNING_RATE, MOMENTUM, initial_weight
from torch import nn

batch_norm = nn.BatchNorm2d
chain = nn.Sequential
dense = nn.Linear
flatten = nn.Flatten
max_pool = nn.MaxPool2d
tanh = nn.Tanh


def conv(
    before: int, after: int, size: int, stride: int = 1, pad: int = 0, bias: bool = False
) -> Any:
    return nn.Conv2d(before, after, size, stride, pad, bias=bias)


def relu() -> Any:
    return nn.ReLU(inplace=True)


def global_average() -> Any:
    return nn.AdaptiveAvgPool2d(1)


class Residual(nn.Module):
    def __init__(self, body: Any, shortcut: Any) -> None:
        super().__init__()
        self.body, self.shortcut = body, shortcut

    def forward(self, x: Any) -> Any:
        return self.body(x).add_(self.shortcut(x)).relu_()


class Lstm(nn.Module):
    def __init__(self, units: int, layers: int) -> None:
        super().__init__()
        self.cells = nn.LSTM(units, units, layers, batch_first=True)

    def forward(self, x: Any) -> Any:
        return self.cells(x)[0].mean(1)


def prepare(net: Any) -> None:
    with torch.no_grad():
        for position, weight in enumerate(p for p in net.parameters() if p.ndim > 1):
            weight.copy_(torch.from_numpy(initial_weight(position, tuple(weight.shape))))
        for name, parameter in net.named_parameters():
            if "bias" in name:
                parameter.zero_()


def join(rank: int, size: int, meeting: Path) -> None:
    torch.distributed.init_process_group("gloo", meeting.as_uri(), world_size=size, rank=rank)


def train(net: Any, inputs: np.ndarray, labels: np.ndarray) -> Callable[[], Any]:
    prepare(net)
    if torch.distributed.is_initialized():
        net = nn.parallel.DistributedDataParallel(net, gradient_as_bucket_view=True)
    x, y = torch.from_numpy(inputs), torch.from_numpy(labels)
    optimizer = torch.optim.SGD(net.parameters(), lr=LEARNING_RATE, momentum=MOMENTUM)

    def step() -> Any:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(net(x), y)
        loss.backward()
        optimizer.step()
        return loss

    return step


def predict(net: Any, inputs: np.ndarray, labels: np.ndarray) -> Callable[[], Any]:
    prepare(net.eval())
    x = torch.from_numpy(inputs)
    return torch.inference_mode()(lambda: net(x))


def add(net: None, inputs: np.ndarray, labels: np.ndarray) -> Callable[[], Any]:
    a = torch.from_numpy(inputs)
    return lambda: a + a


def finish(result: Any) -> np.ndarray:
    return np.asarray(result.detach().numpy())
