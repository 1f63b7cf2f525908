"""AlexNet (Krizhevsky, 2014: the variant for one device)."""

from __future__ import annotations

from typing import Any

from ...._docstrings import shares_arguments
from ...._typing import FileName
from ....context import takes_device
from ... import nn
from ...parameter.single import Contexts
from .common import MODELS, Classifier, chain, with_weights

__all__ = ["AlexNet", "alexnet"]

# Channels, kernel, stride, padding, and whether pooling follows.
_CONVOLUTIONS = (
    (64, 11, 4, 2, True),
    (192, 5, 1, 2, True),
    (384, 3, 1, 1, False),
    (256, 3, 1, 1, False),
    (256, 3, 1, 1, True),
)


class AlexNet(Classifier):
    """Five convolutions and three dense layers."""

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = body = chain()
            for channels, kernel, stride, pad, pooled in _CONVOLUTIONS:
                body.add(nn.Conv2D(channels, kernel, stride, pad, activation="relu"))
                if pooled:
                    body.add(nn.MaxPool2D(3, 2))
            body.add(nn.Flatten())
            for _ in range(2):
                body.add(nn.Dense(4096, "relu"), nn.Dropout(0.5))
            self.output = nn.Dense(classes)


@shares_arguments(with_weights)
@takes_device
def alexnet(
    pretrained: bool = False, ctx: Contexts = None, root: FileName | None = None, **kwargs: Any
) -> AlexNet:
    """Build AlexNet."""
    return with_weights(AlexNet(**kwargs), "alexnet", pretrained, ctx, root)


MODELS["alexnet"] = alexnet
