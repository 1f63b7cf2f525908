"""Blocks that prepare images for a network."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from ...block import Block, HybridBlock
from ...nn import HybridSequential, Sequential

__all__ = ["Cast", "Compose", "Normalize", "ToTensor"]


class Compose(Sequential):
    """Applies transforms in turn. Neighbours that are HybridBlocks are compiled together."""

    def __init__(self, transforms: Iterable[Block]) -> None:
        super().__init__()
        for hybrid, group in itertools.groupby(transforms, lambda t: isinstance(t, HybridBlock)):
            run = list(group)
            if hybrid and len(run) > 1:
                fused = HybridSequential()
                fused.add(*run)
                fused.hybridize()
                run = [fused]
            self.add(*run)


class Cast(HybridBlock):
    """Converts to another dtype."""

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.cast(x, dtype=self._dtype)


class ToTensor(HybridBlock):
    """Turns HWC or NHWC values of 0 to 255 into CHW or NCHW float32 of 0 to 1."""

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.to_tensor(x)


class Normalize(HybridBlock):
    """``(x - mean) / std`` for CHW or NCHW images, with one value in all or one per channel."""

    def __init__(
        self, mean: float | Sequence[float] = 0.0, std: float | Sequence[float] = 1.0
    ) -> None:
        super().__init__()
        self._mean, self._std = mean, std

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.normalize(x, mean=self._mean, std=self._std)


def suits_batches(transform: Any) -> bool:
    """Return whether applying a transform to a stack of images is applying it to each."""
    known = type(transform) in (Cast, ToTensor, Normalize, Compose, HybridSequential)
    if not known or transform._forward_hooks or transform._forward_pre_hooks:
        return False
    return all(map(suits_batches, transform._children.values()))
