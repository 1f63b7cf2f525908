"""VGG (Simonyan and Zisserman, 2015)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .... import initializer
from ...._docstrings import shares_arguments
from ...._typing import FileName
from ....context import takes_device
from ... import nn
from ...parameter.single import Contexts
from .common import Classifier, chain, norm_relu, variant, with_weights

__all__ = [
    "VGG",
    "get_vgg",
    "vgg11",
    "vgg11_bn",
    "vgg13",
    "vgg13_bn",
    "vgg16",
    "vgg16_bn",
    "vgg19",
    "vgg19_bn",
]

_DEPTHS = {11: (1, 1, 2, 2, 2), 13: (2, 2, 2, 2, 2), 16: (2, 2, 3, 3, 3), 19: (2, 2, 4, 4, 4)}
vgg_spec = {n: (list(depths), [64, 128, 256, 512, 512]) for n, depths in _DEPTHS.items()}


class VGG(Classifier):
    """Stages of 3x3 convolutions, and then three dense layers.

    Args:
        layers: The number of convolutions in each stage.
        filters: The channels of each stage.
        batch_norm: Normalize after each convolution.
    """

    def __init__(
        self,
        layers: Sequence[int],
        filters: Sequence[int],
        classes: int = 1000,
        batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        he = initializer.Xavier("gaussian", "out", 2)
        with self.name_scope():
            self.features = body = chain()
            for depth, width in zip(layers, filters, strict=True):
                for _ in range(depth):
                    body.add(nn.Conv2D(width, 3, padding=1, weight_initializer=he))
                    body.add(*(norm_relu() if batch_norm else [nn.Activation("relu")]))
                body.add(nn.MaxPool2D())
            for _ in range(2):
                body.add(nn.Dense(4096, "relu", weight_initializer="normal"), nn.Dropout(0.5))
            self.output = nn.Dense(classes, weight_initializer="normal")


@shares_arguments(with_weights)
@takes_device
def get_vgg(
    num_layers: int,
    pretrained: bool = False,
    ctx: Contexts = None,
    root: FileName | None = None,
    **kwargs: Any,
) -> VGG:
    """Build a VGG.

    Args:
        num_layers: 11, 13, 16 or 19.
    """
    name = f"vgg{num_layers}{'_bn' if kwargs.get('batch_norm') else ''}"
    return with_weights(VGG(*vgg_spec[num_layers], **kwargs), name, pretrained, ctx, root)


vgg11, vgg13, vgg16, vgg19 = (variant(f"vgg{n}", get_vgg, n) for n in _DEPTHS)
vgg11_bn, vgg13_bn, vgg16_bn, vgg19_bn = (
    variant(f"vgg{n}_bn", get_vgg, n, batch_norm=True) for n in _DEPTHS
)
