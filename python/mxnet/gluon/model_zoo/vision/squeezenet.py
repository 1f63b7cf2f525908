"""SqueezeNet (Iandola et al., 2016)."""

from __future__ import annotations

from typing import Any

from ...._docstrings import shares_arguments
from ...._typing import FileName
from ....context import takes_device
from ... import nn
from ...block import HybridBlock
from ...parameter.single import Contexts
from .common import Classifier, branches, chain, variant, with_weights

__all__ = ["SqueezeNet", "get_squeezenet", "squeezenet1_0", "squeezenet1_1"]

# The first convolution's channels and kernel, then the squeezed widths that follow each pooling.
_VERSIONS = {
    "1.0": (96, 7, [(16, 16, 32), (32, 48, 48, 64), (64,)]),
    "1.1": (64, 3, [(16, 16), (32, 32), (48, 48, 64, 64)]),
}


def _rectified(*settings: Any) -> nn.HybridSequential:
    return chain(nn.Conv2D(*settings), nn.Activation("relu"))


def _fire(width: int) -> HybridBlock:
    squeeze = _rectified(width, 1)
    return chain(squeeze, branches(_rectified(4 * width, 1), _rectified(4 * width, 3, 1, 1)))


class SqueezeNet(Classifier):
    """A small network of modules that narrow the channels, and widen them again.

    Args:
        version: "1.0", or "1.1", which pools earlier and so computes less.
    """

    def __init__(self, version: str, classes: int = 1000, **kwargs: Any) -> None:
        if version not in _VERSIONS:
            raise AssertionError(f"SqueezeNet has versions '1.0' and '1.1', not {version!r}")
        super().__init__(**kwargs)
        channels, kernel, stages = _VERSIONS[version]
        with self.name_scope():
            self.features = _rectified(channels, kernel, 2)
            for widths in stages:
                self.features.add(nn.MaxPool2D(3, 2, ceil_mode=True), *map(_fire, widths))
            self.features.add(nn.Dropout(0.5))
            self.output = chain(*_rectified(classes, 1), nn.AvgPool2D(13), nn.Flatten())


@shares_arguments(SqueezeNet, with_weights)
@takes_device
def get_squeezenet(
    version: str,
    pretrained: bool = False,
    ctx: Contexts = None,
    root: FileName | None = None,
    **kwargs: Any,
) -> SqueezeNet:
    """Build a SqueezeNet.

    Args:
        **kwargs: For the network's class, such as ``classes``.
    """
    net = SqueezeNet(version, **kwargs)
    return with_weights(net, f"squeezenet{version}", pretrained, ctx, root)


squeezenet1_0, squeezenet1_1 = (variant(f"squeezenet{v}", get_squeezenet, v) for v in _VERSIONS)
