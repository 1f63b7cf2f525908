"""Inception v3 (Szegedy et al., 2016), for images of 299x299."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...._docstrings import shares_arguments
from ...._typing import FileName
from ....context import takes_device
from ... import nn
from ...block import HybridBlock
from ...contrib.nn import HybridConcurrent
from ...parameter.single import Contexts
from .common import MODELS, Classifier, branches, chain, conv, norm_relu, scoped, with_weights

__all__ = ["Inception3", "inception_v3"]

Branches = Iterator[HybridBlock]


def _unit(channels: int, rows: int, columns: int, stride: int = 1, pad: bool = True) -> HybridBlock:
    padding = (rows // 2, columns // 2) if pad else 0
    return chain(conv(channels, (rows, columns), stride, padding), *norm_relu(epsilon=0.001))


def _point(channels: int) -> HybridBlock:
    return _unit(channels, 1, 1)


def _halve(channels: int) -> HybridBlock:
    return _unit(channels, 3, 3, 2, pad=False)


def _smoothed(channels: int) -> HybridBlock:
    return chain(nn.AvgPool2D(3, 1, 1), _point(channels))


def _grid35(pooled: int) -> Branches:
    yield chain(_point(64))
    yield chain(_point(48), _unit(64, 5, 5))
    yield chain(_point(64), _unit(96, 3, 3), _unit(96, 3, 3))
    yield _smoothed(pooled)


def _from35to17() -> Branches:
    yield chain(_halve(384))
    yield chain(_point(64), _unit(96, 3, 3), _halve(96))
    yield chain(nn.MaxPool2D(3, 2))


def _grid17(n: int) -> Branches:
    yield chain(_point(192))
    yield chain(_point(n), _unit(n, 1, 7), _unit(192, 7, 1))
    yield chain(_point(n), _unit(n, 7, 1), _unit(n, 1, 7), _unit(n, 7, 1), _unit(192, 1, 7))
    yield _smoothed(192)


def _from17to8() -> Branches:
    yield chain(_point(192), _halve(320))
    yield chain(_point(192), _unit(192, 1, 7), _unit(192, 7, 1), _halve(192))
    yield chain(nn.MaxPool2D(3, 2))


def _fork() -> HybridBlock:
    return branches(chain(_unit(384, 1, 3)), chain(_unit(384, 3, 1)))


def _grid8() -> Branches:
    yield chain(_point(320))
    yield chain(chain(_point(384)), _fork())
    yield chain(chain(_point(448), _unit(384, 3, 3)), _fork())
    yield _smoothed(192)


class Inception3(Classifier):
    """Eleven modules of parallel convolutions, without the auxiliary classifier."""

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        modules = {f"A{i}_": _grid35(n) for i, n in enumerate((32, 64, 64), 1)}
        modules["B_"] = _from35to17()
        modules |= {f"C{i}_": _grid17(n) for i, n in enumerate((128, 160, 160, 192), 1)}
        modules |= {"D_": _from17to8(), "E1_": _grid8(), "E2_": _grid8()}
        with self.name_scope():
            self.features = chain(
                *(_halve(32), _unit(32, 3, 3, pad=False), _unit(64, 3, 3), nn.MaxPool2D(3, 2)),
                *(_point(80), _unit(192, 3, 3, pad=False), nn.MaxPool2D(3, 2)),
                *(scoped(HybridConcurrent(1, prefix), parts) for prefix, parts in modules.items()),
                nn.AvgPool2D(8),
                nn.Dropout(0.5),
            )
            self.output = nn.Dense(classes)


@shares_arguments(with_weights)
@takes_device
def inception_v3(
    pretrained: bool = False, ctx: Contexts = None, root: FileName | None = None, **kwargs: Any
) -> Inception3:
    """Build Inception v3."""
    return with_weights(Inception3(**kwargs), "inceptionv3", pretrained, ctx, root)


MODELS["inceptionv3"] = inception_v3


def make_aux(classes: int) -> nn.HybridSequential:
    """Return the auxiliary classifier, which takes the features of 17 by 17 pixels.

    Args:
        classes: The number of outputs.
    """
    head = nn.HybridSequential(prefix="")
    head.add(nn.AvgPool2D(5, 3))
    for channels, side in (128, 1), (768, 5):
        head.add(nn.Conv2D(channels, side, use_bias=False), nn.BatchNorm(epsilon=0.001))
        head.add(nn.Activation("relu"))
    head.add(nn.Flatten(), nn.Dense(classes))
    return head
