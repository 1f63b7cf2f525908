"""MobileNet (Howard et al., 2017) and MobileNetV2 (Sandler et al., 2018)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...._docstrings import shares_arguments
from ...._typing import FileName
from ....context import takes_device
from ... import nn
from ...block import HybridBlock
from ...parameter.single import Contexts
from .common import Classifier, chain, conv, norm_relu, scoped, variant, with_weights

if TYPE_CHECKING:
    from ...._typing import Tensor

__all__ = [
    "MobileNet",
    "MobileNetV2",
    "get_mobilenet",
    "get_mobilenet_v2",
    "mobilenet0_5",
    "mobilenet0_25",
    "mobilenet0_75",
    "mobilenet1_0",
    "mobilenet_v2_0_5",
    "mobilenet_v2_0_25",
    "mobilenet_v2_0_75",
    "mobilenet_v2_1_0",
]

_MULTIPLIERS = (1.0, 0.75, 0.5, 0.25)
# Each stage's channels, its number of units, and the stride of the first.
_STAGES_V1 = ((64, 1, 1), (128, 2, 2), (256, 2, 2), (512, 6, 2), (1024, 2, 2))
_STAGES_V2 = ((16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))


def _units(stages: Any, multiplier: float) -> Iterator[tuple[int, int, int]]:
    """Yield each unit's input channels, output channels and stride."""
    inward = 32
    for width, count, stride in stages:
        for position in range(count):
            yield int(inward * multiplier), int(width * multiplier), 1 if position else stride
            inward = width


class RELU6(HybridBlock):
    """Clips to between 0 and 6."""

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.clip(x, 0, 6, name="relu6")


def _clipped(*settings: Any, **options: Any) -> tuple[HybridBlock, ...]:
    return conv(*settings, **options), nn.BatchNorm(), RELU6()


class LinearBottleneck(HybridBlock):
    """Widens, convolves each channel, and narrows again without an activation.

    Args:
        in_channels: The channels of the input.
        channels: The channels of the output.
        t: The factor by which it widens.
        stride: That of the middle convolution.
    """

    def __init__(self, in_channels: int, channels: int, t: int, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        wide = in_channels * t
        self.use_shortcut = (stride, in_channels) == (1, channels)
        with self.name_scope():
            self.out = nn.HybridSequential()
            self.out.add(*_clipped(wide, 1), *_clipped(wide, 3, stride, 1, groups=wide))
            self.out.add(conv(channels, 1), nn.BatchNorm())

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return self.out(x) + x if self.use_shortcut else self.out(x)


class MobileNet(Classifier):
    """Depthwise and pointwise convolutions in turn.

    Args:
        multiplier: A factor on all widths.
    """

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = body = chain(conv(int(32 * multiplier), 3, 2, 1), *norm_relu())
            for inward, width, stride in _units(_STAGES_V1, multiplier):
                body.add(conv(inward, 3, stride, 1, groups=inward), *norm_relu())
                body.add(conv(width, 1), *norm_relu())
            body.add(nn.GlobalAvgPool2D(), nn.Flatten())
            self.output = nn.Dense(classes)


def _features_v2(multiplier: float) -> Iterator[HybridBlock]:
    yield from _clipped(int(32 * multiplier), 3, 2, 1)
    for position, (inward, width, stride) in enumerate(_units(_STAGES_V2, multiplier)):
        yield LinearBottleneck(inward, width, 6 if position else 1, stride)
    yield from _clipped(int(1280 * max(multiplier, 1)), 1)
    yield nn.GlobalAvgPool2D()


def _output_v2(classes: int) -> Iterator[HybridBlock]:
    yield conv(classes, 1, prefix="pred_")
    yield nn.Flatten()


class MobileNetV2(Classifier):
    """Seventeen inverted residual units.

    Args:
        multiplier: A factor on their widths.
    """

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = scoped(nn.HybridSequential("features_"), _features_v2(multiplier))
            self.output = scoped(nn.HybridSequential("output_"), _output_v2(classes))


@shares_arguments(with_weights)
@takes_device
def get_mobilenet(
    multiplier: float,
    pretrained: bool = False,
    ctx: Contexts = None,
    root: FileName | None = None,
    **kwargs: Any,
) -> MobileNet:
    """Build a MobileNet.

    Args:
        multiplier: A factor on all widths. Weights were published for 1, 0.75, 0.5 and 0.25.
    """
    net = MobileNet(multiplier, **kwargs)
    return with_weights(net, f"mobilenet{float(multiplier)}", pretrained, ctx, root)


@shares_arguments(get_mobilenet)
@takes_device
def get_mobilenet_v2(
    multiplier: float,
    pretrained: bool = False,
    ctx: Contexts = None,
    root: FileName | None = None,
    **kwargs: Any,
) -> MobileNetV2:
    """Build a MobileNetV2."""
    net = MobileNetV2(multiplier, **kwargs)
    return with_weights(net, f"mobilenetv2_{float(multiplier)}", pretrained, ctx, root)


mobilenet1_0, mobilenet0_75, mobilenet0_5, mobilenet0_25 = (
    variant(f"mobilenet{m}", get_mobilenet, m) for m in _MULTIPLIERS
)
mobilenet_v2_1_0, mobilenet_v2_0_75, mobilenet_v2_0_5, mobilenet_v2_0_25 = (
    variant(f"mobilenetv2_{m}", get_mobilenet_v2, m) for m in _MULTIPLIERS
)
