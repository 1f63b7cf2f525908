"""The networks and the work to time, written once for both frameworks."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# A module with the layer functions of use_mxrt.py and use_torch.py.
Layers = Any


def lenet(nn: Layers) -> Any:
    """The LeNet of Caffe's and MXNet's MNIST tutorials."""
    return nn.chain(
        *(nn.conv(1, 20, 5, bias=True), nn.tanh(), nn.max_pool(2, 2, 0)),
        *(nn.conv(20, 50, 5, bias=True), nn.tanh(), nn.max_pool(2, 2, 0)),
        *(nn.flatten(), nn.dense(800, 500), nn.tanh(), nn.dense(500, 10)),
    )


def normed_conv(nn: Layers, before: int, after: int, size: int, stride: int = 1) -> list[Any]:
    return [nn.conv(before, after, size, stride, size // 2), nn.batch_norm(after)]


def residual_stages(nn: Layers, depths: tuple[int, ...], bottleneck: bool) -> list[Any]:
    blocks, before = [], 64
    for stage, depth in enumerate(depths):
        width = 64 << stage
        after = 4 * width if bottleneck else width
        for index in range(depth):
            stride = 2 if stage > 0 and index == 0 else 1
            if bottleneck:  # version 1.5: the 3x3 convolution has the stride
                body = [*normed_conv(nn, before, width, 1), nn.relu()]
                body += [*normed_conv(nn, width, width, 3, stride), nn.relu()]
                body += normed_conv(nn, width, after, 1)
            else:
                body = [*normed_conv(nn, before, width, 3, stride), nn.relu()]
                body += normed_conv(nn, width, after, 3)
            reshapes = stride > 1 or before != after
            shortcut = normed_conv(nn, before, after, 1, stride) if reshapes else []
            blocks.append(nn.Residual(nn.chain(*body), nn.chain(*shortcut)))
            before = after
    return [*blocks, nn.global_average(), nn.flatten()]


def resnet18_for_32x32(nn: Layers) -> Any:
    """With the usual stem for small images: one 3x3 convolution, and no pooling."""
    stem = [*normed_conv(nn, 3, 64, 3), nn.relu()]
    return nn.chain(*stem, *residual_stages(nn, (2, 2, 2, 2), False), nn.dense(512, 10))


def resnet50(nn: Layers, blocks: tuple[int, ...] = (3, 4, 6, 3)) -> Any:
    stem = [*normed_conv(nn, 3, 64, 7, 2), nn.relu(), nn.max_pool(3, 2, 1)]
    features = 128 << len(blocks)
    return nn.chain(*stem, *residual_stages(nn, blocks, True), nn.dense(features, 1000))


def mobilenet_v2(nn: Layers) -> Any:
    def unit(before: int, after: int, size: int, stride: int = 1, groups: int = 1) -> list[Any]:
        convolution = nn.conv(before, after, size, stride, size // 2, groups=groups)
        return [convolution, nn.batch_norm(after), nn.relu6()]

    layers, before = unit(3, 32, 3, 2), 32
    stages = ((16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))
    for after, depth, stride in stages:
        for index in range(depth):
            wide = before if after == 16 else 6 * before
            body = unit(before, wide, 1) if wide != before else []
            body += unit(wide, wide, 3, 1 if index else stride, groups=wide)
            block = nn.chain(*body, *normed_conv(nn, wide, after, 1))
            layers.append(nn.Skip(block) if index else block)
            before = after
    head = [*unit(320, 1280, 1), nn.global_average(), nn.flatten(), nn.dense(1280, 1000)]
    return nn.chain(*layers, *head)


def bert_folder() -> Path:
    from huggingface_hub import snapshot_download

    files = ["config.json", "model.safetensors"]
    return Path(snapshot_download("google-bert/bert-base-uncased", allow_patterns=files))


def bert(nn: Layers) -> Any:
    return nn.Bert(bert_folder())


def lstm(nn: Layers) -> Any:
    return nn.chain(nn.Lstm(200, layers=2), nn.dense(200, 10))


def initial_weight(position: int, shape: tuple[int, ...]) -> np.ndarray:
    """The same values in both frameworks, for a network's nth weight with several axes."""
    values = np.random.default_rng(position).standard_normal(shape, dtype=np.float32)
    values /= np.sqrt(np.prod(shape[1:]))
    return values


@dataclass(frozen=True)
class Case:
    title: str
    # The function of use_*.py that prepares the work, or "finetune" for bert_*.py.
    task: str
    input_shape: tuple[int, ...]
    network: Callable[[Layers], Any] | None = None
    calls_per_sample: int = 1
    takes_tokens: bool = False


CASES = {
    "lenet": Case("LeNet training step, batch 128", "train", (128, 1, 28, 28), lenet),
    "resnet18": Case(
        "ResNet-18 on 32x32 training step, batch 32", "train", (32, 3, 32, 32), resnet18_for_32x32
    ),
    "resnet50": Case("ResNet-50 v1.5 inference, batch 1", "predict", (1, 3, 224, 224), resnet50),
    "resnet50x8": Case("ResNet-50 v1.5 inference, batch 8", "predict", (8, 3, 224, 224), resnet50),
    "resnet50train": Case(
        "ResNet-50 v1.5 training step, batch 8", "train", (8, 3, 224, 224), resnet50
    ),
    "mobilenet": Case("MobileNetV2 inference, batch 1", "predict", (1, 3, 224, 224), mobilenet_v2),
    "mobilenettrain": Case(
        "MobileNetV2 training step, batch 16", "train", (16, 3, 224, 224), mobilenet_v2
    ),
    "bert": Case("BERT-base inference, 1 x 128", "predict", (1, 128), bert, takes_tokens=True),
    "bertx8": Case("BERT-base inference, 8 x 128", "predict", (8, 128), bert, takes_tokens=True),
    "berttrain": Case(
        "BERT-base training step, 8 x 128", "finetune", (8, 128), bert, takes_tokens=True
    ),
    "lstm": Case("Two-layer LSTM training step, 20 x 35 x 200", "train", (20, 35, 200), lstm),
    "add": Case("Eager `a + a` on 16 elements", "add", (16,), calls_per_sample=10_000),
    "recorded": Case("The same, recorded", "add_recorded", (16,), calls_per_sample=10_000),
}
LEARNING_RATE = 0.01
MOMENTUM = 0.9
# The initial scale of each residual branch in float16 training. At 1, ResNet-50 amplifies rounding
# until two correct runs no longer agree.
BRANCH_SCALE = 0.1
