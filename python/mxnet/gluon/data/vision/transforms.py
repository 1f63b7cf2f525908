"""Blocks that prepare images for a network.

Before ToTensor an image has its channels last. A size is (width, height) or one number for both,
and ``interpolation`` is the ``interp`` of ``mx.image.imresize``.
"""

import itertools
import random
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .... import _core, image
from .... import ndarray as nd
from ....base import numeric_types
from ....image.pixels import _skips_plans
from ....ndarray import NDArray
from ...block import Block, HybridBlock
from ...nn import HybridSequential, Sequential

__all__ = [
    "Cast",
    "CenterCrop",
    "Compose",
    "CropResize",
    "HybridCompose",
    "HybridRandomApply",
    "Normalize",
    "RandomApply",
    "RandomBrightness",
    "RandomColorJitter",
    "RandomContrast",
    "RandomCrop",
    "RandomFlipLeftRight",
    "RandomFlipTopBottom",
    "RandomGray",
    "RandomHue",
    "RandomLighting",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSaturation",
    "Resize",
    "Rotate",
    "ToTensor",
]

Size = int | Sequence[int]


def _pair(size: Any) -> Any:
    return (size, size) if isinstance(size, numeric_types) else size


def _is_worth_compiling(transform: Any) -> bool:
    # What comes to these has a new size each time, and they need no plan for it on their own.
    return isinstance(transform, HybridBlock) and not isinstance(transform, Resize | CropResize)


class Compose(Sequential):
    """Applies transforms in turn. Neighbours that are HybridBlocks are compiled together."""

    def __init__(self, transforms: Iterable[Block]) -> None:
        super().__init__()
        for hybrid, group in itertools.groupby(transforms, _is_worth_compiling):
            run = list(group)
            if hybrid and len(run) > 1:
                fused = HybridSequential()
                fused.add(*run)
                fused.hybridize()
                run = [fused]
            self.add(*run)


class HybridCompose(HybridSequential):
    """A Compose of HybridBlocks."""

    def __init__(self, transforms: Iterable[Block]) -> None:
        super().__init__()
        self.add(*transforms)
        self.hybridize(all(map(_is_worth_compiling, self)))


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


class RandomApply(Sequential):
    """Applies a transform with probability ``p``."""

    def __init__(self, transforms: Any, p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, p

    def forward(self, x: Any) -> Any:
        return self.transforms(x) if random.random() < self.p else x


def _resize(F: Any, x: Any, size: Size, keep_ratio: bool, method: int) -> Any:
    sides = np.ravel(size).tolist()
    if not (_skips_plans(x) and len(sides) in (1, 2) and min(sides) > 0 and method in range(5)):
        return F.image.resize(x, size=size, keep_ratio=keep_ratio, interp=method)
    if keep_ratio and len(sides) == 1:
        return image.resize_short(x, sides[0], method)
    return image.imresize(x, sides[0], sides[-1], method)


class HybridRandomApply(HybridBlock):
    """A RandomApply that can be compiled. Its transform must keep the shape and the dtype."""

    def __init__(self, transforms: HybridBlock, p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, p

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        changed = F.reshape(self.transforms(x), (-1,))
        chosen = F.broadcast_like(F.random.uniform(shape=1) < self.p, changed)
        return F.reshape_like(F.where(chosen, changed, F.reshape(x, (-1,))), x)


class RandomGray(Block):
    """With probability ``p``, puts the luminance in all three channels. The result is float32."""

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = p

    def forward(self, x: Any) -> Any:
        x = x.astype("float32")
        if random.random() >= self.p:
            return x
        return nd.dot(x, nd.array([[0.2989] * 3, [0.587] * 3, [0.114] * 3], x.context))


class RandomCrop(Block):
    """Cuts out ``size`` at a random place, after adding margins ``pad`` of ``pad_value``."""

    def __init__(
        self, size: Size, pad: Any = None, pad_value: float = 0, interpolation: int = 1
    ) -> None:
        super().__init__()
        self._size, self._interpolation, self._pad_value = _pair(size), interpolation, pad_value
        # Before and after the rows, and then the columns.
        self._margins = np.broadcast_to(np.ravel(pad or 0)[:4], 4).tolist()

    def forward(self, x: Any) -> Any:
        padded = x.as_nd_ndarray()
        if any(self._margins):
            padded = image.copyMakeBorder(
                padded, *self._margins, values=[self._pad_value] * x.shape[-1]
            )
        crop = image.random_crop(padded, self._size, self._interpolation)[0]
        return crop.as_np_ndarray() if _core.is_numpy_array(x) else crop


class Resize(HybridBlock):
    """Resizes an image or a batch. With ``keep_ratio``, one number is the shorter side."""

    def __init__(self, size: Size, keep_ratio: bool = False, interpolation: int = 1) -> None:
        super().__init__()
        self._size, self._keep, self._interpolation = size, keep_ratio, interpolation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return _resize(F, x, self._size, self._keep, self._interpolation)


class CropResize(HybridBlock):
    """Cuts a rectangle from an image or a batch, and resizes it if ``size`` is given."""

    def __init__(
        self,
        x: int,
        y: int,
        width: int,
        height: int,
        size: Size | None = None,
        interpolation: int | None = None,
    ) -> None:
        super().__init__()
        self._x, self._y, self._width, self._height = x, y, width, height
        self._size, self._interpolation = size, 1 if interpolation is None else interpolation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        x = F.image.crop(x, self._x, self._y, self._width, self._height)
        return x if self._size is None else _resize(F, x, self._size, False, self._interpolation)


class CenterCrop(Block):
    """Applies ``mx.image.center_crop``."""

    def __init__(self, size: Size, interpolation: int = 1) -> None:
        super().__init__()
        self._args = _pair(size), interpolation

    def forward(self, x: NDArray) -> NDArray:
        return image.center_crop(x, *self._args)[0]


class RandomResizedCrop(Block):
    """Applies ``mx.image.random_size_crop``, with ``scale`` as the range of the area."""

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: int = 1,
    ) -> None:
        super().__init__()
        self._args = _pair(size), scale, ratio, interpolation

    def forward(self, x: NDArray) -> NDArray:
        return image.random_size_crop(x, *self._args)[0]


class Rotate(Block):
    """Applies ``mx.image.imrotate``, so it comes after ToTensor."""

    def __init__(
        self, rotation_degrees: float, zoom_in: bool = False, zoom_out: bool = False
    ) -> None:
        super().__init__()
        self._args = rotation_degrees, zoom_in, zoom_out

    def forward(self, x: NDArray) -> NDArray:
        return image.imrotate(x, *self._args)


class RandomRotation(Block):
    """Applies ``mx.image.random_rotate`` with probability ``rotate_with_proba``."""

    def __init__(
        self,
        angle_limits: tuple[float, float],
        zoom_in: bool = False,
        zoom_out: bool = False,
        rotate_with_proba: float = 1.0,
    ) -> None:
        super().__init__()
        if angle_limits[0] >= angle_limits[1]:
            raise ValueError(f"RandomRotation: angle_limits must rise, but are {angle_limits}")
        if not 0 <= rotate_with_proba <= 1:
            raise ValueError(f"RandomRotation: rotate_with_proba cannot be {rotate_with_proba}")
        self._args, self._rotate_with_proba = (angle_limits, zoom_in, zoom_out), rotate_with_proba

    def forward(self, x: NDArray) -> NDArray:
        if np.random.random() >= self._rotate_with_proba:
            return x
        return image.random_rotate(x, *self._args)


class RandomFlipLeftRight(HybridBlock):
    """Flips from left to right half of the time."""

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_flip_left_right(x)


class RandomFlipTopBottom(HybridBlock):
    """Flips upside down half of the time."""

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_flip_top_bottom(x)


def _around_one(spread: float) -> tuple[float, float]:
    return max(1 - spread, 0), 1 + spread


class RandomBrightness(HybridBlock):
    """Scales brightness by a factor within ``brightness`` of 1."""

    def __init__(self, brightness: float) -> None:
        super().__init__()
        self._args = _around_one(brightness)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_brightness(x, *self._args)


class RandomContrast(HybridBlock):
    """Scales contrast by a factor within ``contrast`` of 1."""

    def __init__(self, contrast: float) -> None:
        super().__init__()
        self._args = _around_one(contrast)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_contrast(x, *self._args)


class RandomSaturation(HybridBlock):
    """Scales saturation by a factor within ``saturation`` of 1."""

    def __init__(self, saturation: float) -> None:
        super().__init__()
        self._args = _around_one(saturation)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_saturation(x, *self._args)


class RandomHue(HybridBlock):
    """Turns the hue either way, by up to ``hue`` of a circle."""

    def __init__(self, hue: float) -> None:
        super().__init__()
        self._args = _around_one(hue)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_hue(x, *self._args)


class RandomColorJitter(HybridBlock):
    """RandomBrightness, RandomContrast, RandomSaturation and RandomHue in one."""

    def __init__(
        self, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0
    ) -> None:
        super().__init__()
        self._args = brightness, contrast, saturation, hue

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_color_jitter(x, *self._args)


class RandomLighting(HybridBlock):
    """Adds noise of deviation ``alpha`` along the principal axes of ImageNet's colours."""

    def __init__(self, alpha: float) -> None:
        super().__init__()
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_lighting(x, self._alpha)


def suits_batches(transform: Any) -> bool:
    """Return whether applying a transform to a stack of images is applying it to each."""
    known = type(transform) in (Cast, ToTensor, Normalize, Compose, HybridSequential)
    if not known or transform._forward_hooks or transform._forward_pre_hooks:
        return False
    return all(map(suits_batches, transform._children.values()))
