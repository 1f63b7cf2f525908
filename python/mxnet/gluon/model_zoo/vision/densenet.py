"""DenseNet (Huang et al., 2017)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...._docstrings import shares_arguments
from ...._typing import FileName
from ....context import takes_device
from ... import nn
from ...block import HybridBlock
from ...contrib.nn import Identity
from ...parameter.single import Contexts
from .common import Classifier, branches, chain, conv, norm_relu, scoped, variant, with_weights

__all__ = ["DenseNet", "densenet121", "densenet161", "densenet169", "densenet201", "get_densenet"]

# The stem's channels, the growth rate, and the depth of each stage.
densenet_spec = {
    121: (64, 32, (6, 12, 24, 16)),
    161: (96, 48, (6, 12, 36, 24)),
    169: (64, 32, (6, 12, 32, 32)),
    201: (64, 32, (6, 12, 48, 32)),
}


def _grow(growth: int, widening: int, dropout: float) -> HybridBlock:
    new = chain(*norm_relu(), conv(widening * growth, 1), *norm_relu(), conv(growth, 3, 1, 1))
    if dropout:
        new.add(nn.Dropout(dropout))
    return branches(Identity(), new)


class DenseNet(Classifier):
    """A network in which each layer appends channels, and between stages half of all are kept.

    Args:
        num_init_features: The channels of the first convolution.
        growth_rate: The channels that each layer appends.
        block_config: The number of layers in each stage.
        bn_size: A layer's inner width, as a multiple of ``growth_rate``.
        dropout: The rate of dropout after each layer.
    """

    def __init__(
        self,
        num_init_features: int,
        growth_rate: int,
        block_config: Sequence[int],
        bn_size: int = 4,
        dropout: float = 0,
        classes: int = 1000,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        width = num_init_features
        with self.name_scope():
            self.features = body = chain(conv(width, 7, 2, 3), *norm_relu(), nn.MaxPool2D(3, 2, 1))
            for number, depth in enumerate(block_config, 1):
                if number > 1:
                    width //= 2
                    body.add(chain(*norm_relu(), conv(width, 1), nn.AvgPool2D(2)))
                layers = (_grow(growth_rate, bn_size, dropout) for _ in range(depth))
                body.add(scoped(nn.HybridSequential(prefix=f"stage{number}_"), layers))
                width += depth * growth_rate
            body.add(*norm_relu(), nn.AvgPool2D(7), nn.Flatten())
            self.output = nn.Dense(classes)


@shares_arguments(with_weights)
@takes_device
def get_densenet(
    num_layers: int,
    pretrained: bool = False,
    ctx: Contexts = None,
    root: FileName | None = None,
    **kwargs: Any,
) -> DenseNet:
    """Build a DenseNet.

    Args:
        num_layers: 121, 161, 169 or 201.
    """
    net = DenseNet(*densenet_spec[num_layers], **kwargs)
    return with_weights(net, f"densenet{num_layers}", pretrained, ctx, root)


densenet121, densenet161, densenet169, densenet201 = (
    variant(f"densenet{n}", get_densenet, n) for n in densenet_spec
)
