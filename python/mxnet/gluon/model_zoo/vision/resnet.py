"""Residual networks (He et al., 2015), and their form with pre-activation (2016)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ...._docstrings import shares_arguments
from ...._typing import FileName
from ....context import takes_device
from ... import nn
from ...block import HybridBlock
from ...parameter.single import Contexts
from .common import Builder, Classifier, chain, conv, norm_relu, scoped, variant, with_weights

if TYPE_CHECKING:
    from ...._typing import Tensor

__all__ = [
    "BasicBlockV1",
    "BasicBlockV2",
    "BottleneckV1",
    "BottleneckV2",
    "ResNetV1",
    "ResNetV2",
    "get_resnet",
    "resnet18_v1",
    "resnet18_v2",
    "resnet34_v1",
    "resnet34_v2",
    "resnet50_v1",
    "resnet50_v2",
    "resnet101_v1",
    "resnet101_v2",
    "resnet152_v1",
    "resnet152_v2",
]

_DEPTHS = {
    18: (2, 2, 2, 2),
    34: (3, 4, 6, 3),
    50: (3, 4, 6, 3),
    101: (3, 4, 23, 3),
    152: (3, 8, 36, 3),
}


class _Unit(HybridBlock):
    """Convolutions beside a shortcut.

    Args:
        channels: The channels of the output.
        stride: The factor by which height and width shrink.
        downsample: Make the shortcut a 1x1 convolution, as a change of shape needs.
        in_channels: The channels of the input. With 0, the first input decides.
    """

    def __init__(
        self,
        channels: int,
        stride: int,
        downsample: bool = False,
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._assemble(self._convolutions(channels, stride, in_channels))
        self.downsample = self._shortcut(channels, stride, in_channels) if downsample else None

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[nn.Conv2D]:
        first = conv(channels, 3, stride, 1, in_channels=in_channels)
        return [first, conv(channels, 3, 1, 1, in_channels=channels)]

    def _shortcut(self, channels: int, stride: int, in_channels: int) -> HybridBlock:
        return conv(channels, 1, stride, in_channels=in_channels)

    def _assemble(self, convolutions: list[nn.Conv2D]) -> None:
        raise NotImplementedError


class _PostActivation(_Unit):
    def _assemble(self, convolutions: list[nn.Conv2D]) -> None:
        self.body = chain()
        for layer in convolutions[:-1]:
            self.body.add(layer, *norm_relu())
        self.body.add(convolutions[-1], nn.BatchNorm())

    def _shortcut(self, channels: int, stride: int, in_channels: int) -> HybridBlock:
        return chain(super()._shortcut(channels, stride, in_channels), nn.BatchNorm())

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        total = self.body(x) + (x if self.downsample is None else self.downsample(x))
        return F.Activation(total, act_type="relu")


class _PreActivation(_Unit):
    def _assemble(self, convolutions: list[nn.Conv2D]) -> None:
        for number, layer in enumerate(convolutions, 1):
            setattr(self, f"bn{number}", nn.BatchNorm())
            setattr(self, f"conv{number}", layer)

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        shortcut = x
        for number in (1, 2, 3) if hasattr(self, "conv3") else (1, 2):
            x = F.Activation(getattr(self, f"bn{number}")(x), act_type="relu")
            if number == 1 and self.downsample is not None:
                shortcut = self.downsample(x)
            x = getattr(self, f"conv{number}")(x)
        return x + shortcut


class BasicBlockV1(_PostActivation):
    """Two 3x3 convolutions, each followed by normalization."""


class BasicBlockV2(_PreActivation):
    """Two 3x3 convolutions, each preceded by normalization."""


class BottleneckV1(_PostActivation):
    """A 3x3 convolution on a quarter of the channels. The 1x1 before it has the stride."""

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[nn.Conv2D]:
        narrow = channels // 4
        return [
            conv(narrow, 1, stride, use_bias=True),
            conv(narrow, 3, 1, 1, in_channels=narrow),
            conv(channels, 1, use_bias=True),
        ]


class BottleneckV2(_PreActivation):
    """A strided 3x3 convolution on a quarter of the channels, with pre-activation."""

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[nn.Conv2D]:
        narrow = channels // 4
        return [conv(narrow, 1), conv(narrow, 3, stride, 1, in_channels=narrow), conv(channels, 1)]


class _ResNet(Classifier):
    """A stem, stages of units, and a dense layer.

    Args:
        block: The class of the units, such as BasicBlockV1.
        layers: The number of units in each stage.
        channels: The width of the stem, and then that of each stage.
        thumbnail: Use a stem that does not shrink the image, as suits 32x32 pixels.
    """

    def __init__(
        self,
        block: Builder,
        layers: Sequence[int],
        channels: Sequence[int],
        classes: int = 1000,
        thumbnail: bool = False,
        **kwargs: Any,
    ) -> None:
        if len(channels) != len(layers) + 1:
            raise AssertionError(f"{len(layers)} stages need {len(layers) + 1} channel counts")
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(*self._surround(_trunk(block, layers, channels, thumbnail)))
            self.output = nn.Dense(classes, in_units=channels[-1])

    def _surround(self, trunk: Iterator[HybridBlock]) -> Iterator[HybridBlock]:
        raise NotImplementedError


def _stage(
    block: Builder, depth: int, inward: int, width: int, stride: int
) -> Iterator[HybridBlock]:
    yield block(width, stride, width != inward, in_channels=inward, prefix="")
    for _ in range(depth - 1):
        yield block(width, 1, False, in_channels=width, prefix="")


def _trunk(
    block: Builder, depths: Sequence[int], widths: Sequence[int], thumbnail: bool
) -> Iterator[HybridBlock]:
    if thumbnail:
        yield conv(widths[0], 3, 1, 1)
    else:
        yield from (conv(widths[0], 7, 2, 3), *norm_relu(), nn.MaxPool2D(3, 2, 1))
    for number, depth in enumerate(depths, 1):
        units = _stage(block, depth, widths[number - 1], widths[number], min(number, 2))
        yield scoped(nn.HybridSequential(prefix=f"stage{number}_"), units)


class ResNetV1(_ResNet):
    """A residual network whose units activate after the sum."""

    def _surround(self, trunk: Iterator[HybridBlock]) -> Iterator[HybridBlock]:
        yield from trunk
        yield nn.GlobalAvgPool2D()


class ResNetV2(_ResNet):
    """A residual network whose units activate before each convolution."""

    def _surround(self, trunk: Iterator[HybridBlock]) -> Iterator[HybridBlock]:
        yield nn.BatchNorm(scale=False, center=False)
        yield from trunk
        yield from (*norm_relu(), nn.GlobalAvgPool2D(), nn.Flatten())


def _spec(num_layers: int) -> tuple[str, list[int], list[int]]:
    unit, width = ("basic_block", 64) if num_layers < 50 else ("bottle_neck", 256)
    return unit, list(_DEPTHS[num_layers]), [64, *(width << i for i in range(4))]


resnet_spec = {num_layers: _spec(num_layers) for num_layers in _DEPTHS}
resnet_net_versions = [ResNetV1, ResNetV2]
resnet_block_versions: list[dict[str, Any]] = [
    {"basic_block": BasicBlockV1, "bottle_neck": BottleneckV1},
    {"basic_block": BasicBlockV2, "bottle_neck": BottleneckV2},
]


@shares_arguments(with_weights)
@takes_device
def get_resnet(
    version: int,
    num_layers: int,
    pretrained: bool = False,
    ctx: Contexts = None,
    root: FileName | None = None,
    **kwargs: Any,
) -> HybridBlock:
    """Build a ResNet.

    Args:
        version: 1, or 2 for pre-activation.
        num_layers: 18, 34, 50, 101 or 152.
    """
    name = f"resnet{num_layers}_v{version}"
    if version not in (1, 2) or num_layers not in resnet_spec:
        raise AssertionError(f"there is no {name}: versions are 1 and 2, depths {list(_DEPTHS)}")
    unit, depths, widths = resnet_spec[num_layers]
    network, units = resnet_net_versions[version - 1], resnet_block_versions[version - 1]
    net = network(units[unit], depths, widths, **kwargs)
    return with_weights(net, name, pretrained, ctx, root)


resnet18_v1, resnet34_v1, resnet50_v1, resnet101_v1, resnet152_v1 = (
    variant(f"resnet{n}_v1", get_resnet, 1, n) for n in _DEPTHS
)
resnet18_v2, resnet34_v2, resnet50_v2, resnet101_v2, resnet152_v2 = (
    variant(f"resnet{n}_v2", get_resnet, 2, n) for n in _DEPTHS
)
