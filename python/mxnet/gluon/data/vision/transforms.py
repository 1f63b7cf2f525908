"""Blocks that prepare images for a network.

Before ToTensor an image has its channels last. A size is (width, height) or one number for both,
and ``interpolation`` is the ``interp`` of ``mx.image.imresize``.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .... import _core, image
from .... import ndarray as nd
from ...._docstrings import shares_arguments
from ...._typing import DType
from ....base import numeric_types
from ....image.pixels import _skips_plans
from ....ndarray import NDArray
from ...block import Block, HybridBlock
from ...nn import HybridSequential, Sequential

if TYPE_CHECKING:
    from ...._typing import Tensor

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
    """Applies transforms in turn. Neighbours that are HybridBlocks are compiled together.

    Args:
        transforms: The blocks, in order.

    Example:
        >>> from mxnet.gluon.data.vision import transforms
        >>> prepare = transforms.Compose([transforms.Resize(32), transforms.ToTensor()])
        >>> prepare(mx.nd.zeros((480, 640, 3), dtype="uint8")).shape
        (3, 32, 32)
    """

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
    """A Compose of HybridBlocks.

    Args:
        transforms: The blocks, in order.
    """

    def __init__(self, transforms: Iterable[Block]) -> None:
        super().__init__()
        self.add(*transforms)
        self.hybridize(all(map(_is_worth_compiling, self)))


class Cast(HybridBlock):
    """Converts to another dtype.

    Args:
        dtype: That type.
    """

    def __init__(self, dtype: DType = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.cast(x, dtype=self._dtype)


class ToTensor(HybridBlock):
    """Turns HWC or NHWC values of 0 to 255 into CHW or NCHW float32 of 0 to 1."""

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.image.to_tensor(x)


class Normalize(HybridBlock):
    """``(x - mean) / std`` for CHW or NCHW images.

    Args:
        mean, std: One value in all, or one for each channel.
    """

    def __init__(
        self, mean: float | Sequence[float] = 0.0, std: float | Sequence[float] = 1.0
    ) -> None:
        super().__init__()
        self._mean, self._std = mean, std

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.image.normalize(x, mean=self._mean, std=self._std)


class RandomApply(Sequential):
    """Applies a transform to some of the images.

    Args:
        transforms: The transform, which may be a Compose.
        p: The probability of applying it.
    """

    def __init__(self, transforms: Any, p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, p

    def forward(self, x: NDArray) -> Any:
        return self.transforms(x) if random.random() < self.p else x


def _resize(F: Any, x: Any, size: Size, keep_ratio: bool, method: int) -> Any:
    sides = np.ravel(size).tolist()
    if not (_skips_plans(x) and len(sides) in (1, 2) and min(sides) > 0 and method in range(5)):
        return F.image.resize(x, size=size, keep_ratio=keep_ratio, interp=method)
    if keep_ratio and len(sides) == 1:
        return image.resize_short(x, sides[0], method)
    return image.imresize(x, sides[0], sides[-1], method)


@shares_arguments(RandomApply)
class HybridRandomApply(HybridBlock):
    """A RandomApply that can be compiled. Its transform must keep the shape and the dtype."""

    def __init__(self, transforms: HybridBlock, p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, p

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        changed = F.reshape(self.transforms(x), (-1,))
        chosen = F.broadcast_like(F.random.uniform(shape=1) < self.p, changed)
        return F.reshape_like(F.where(chosen, changed, F.reshape(x, (-1,))), x)


class RandomGray(Block):
    """Puts the luminance of some images in all three channels. The result is float32.

    Args:
        p: The probability of doing so.
    """

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = p

    def forward(self, x: NDArray) -> Any:
        x = x.astype("float32")
        if random.random() >= self.p:
            return x
        return nd.dot(x, nd.array([[0.2989] * 3, [0.587] * 3, [0.114] * 3], x.context))


class RandomCrop(Block):
    """Cuts a rectangle from a random place.

    Args:
        size: (width, height), or one number for both.
        pad: The margin to add first: one width, or (top, bottom, left, right).
        pad_value: What the margin is filled with.
        interpolation: The ``interp`` of ``mx.image.imresize``, for an image that is too small.
    """

    def __init__(
        self, size: Size, pad: Any = None, pad_value: float = 0, interpolation: int = 1
    ) -> None:
        super().__init__()
        self._size, self._interpolation, self._pad_value = _pair(size), interpolation, pad_value
        # Before and after the rows, and then the columns.
        self._margins = np.broadcast_to(np.ravel(pad or 0)[:4], 4).tolist()

    def forward(self, x: NDArray) -> Any:
        padded = x.as_nd_ndarray()
        if any(self._margins):
            padded = image.copyMakeBorder(
                padded, *self._margins, values=[self._pad_value] * x.shape[-1]
            )
        crop = image.random_crop(padded, self._size, self._interpolation)[0]
        return crop.as_np_ndarray() if _core.is_numpy_array(x) else crop


class Resize(HybridBlock):
    """Resizes an image or a batch, whose channels are last.

    Args:
        size: (width, height), or one number for both.
        keep_ratio: Take one number as the shorter side, and keep the proportions.
        interpolation: The ``interp`` of ``mx.image.imresize``: 0 is nearest, 1 bilinear, 2 bicubic.
    """

    def __init__(self, size: Size, keep_ratio: bool = False, interpolation: int = 1) -> None:
        super().__init__()
        self._size, self._keep, self._interpolation = size, keep_ratio, interpolation

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return _resize(F, x, self._size, self._keep, self._interpolation)


@shares_arguments(Resize)
class CropResize(HybridBlock):
    """Cuts a rectangle from an image or a batch, and resizes it if ``size`` is given.

    Args:
        x, y: The column and row of its top left corner.
        width, height: Its size.
    """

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

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        x = F.image.crop(x, self._x, self._y, self._width, self._height)
        return x if self._size is None else _resize(F, x, self._size, False, self._interpolation)


@shares_arguments(RandomCrop)
class CenterCrop(Block):
    """Cuts a rectangle from the middle."""

    def __init__(self, size: Size, interpolation: int = 1) -> None:
        super().__init__()
        self._args = _pair(size), interpolation

    def forward(self, x: NDArray) -> NDArray:
        return image.center_crop(x, *self._args)[0]


@shares_arguments(Resize)
class RandomResizedCrop(Block):
    """Cuts a rectangle of random area and proportions, and resizes it.

    Args:
        scale: The range of its area, as a share of the image's.
        ratio: The range of its width over its height.
    """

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
    """Rotates a CHW or NCHW image of float32, so it comes after ToTensor.

    Args:
        rotation_degrees: The angle.
        zoom_in: Enlarge it, so that no corner is empty.
        zoom_out: Shrink it, so that nothing is cut off.
    """

    def __init__(
        self, rotation_degrees: float, zoom_in: bool = False, zoom_out: bool = False
    ) -> None:
        super().__init__()
        self._args = rotation_degrees, zoom_in, zoom_out

    def forward(self, x: NDArray) -> NDArray:
        return image.imrotate(x, *self._args)


@shares_arguments(Rotate)
class RandomRotation(Block):
    """Rotates a CHW or NCHW image of float32 by a random angle.

    Args:
        angle_limits: The least and the greatest angle, in degrees.
        rotate_with_proba: The probability of rotating at all.
    """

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

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.image.random_flip_left_right(x)


class RandomFlipTopBottom(HybridBlock):
    """Flips upside down half of the time."""

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.image.random_flip_top_bottom(x)


def _around_one(spread: float) -> tuple[float, float]:
    return max(1 - spread, 0), 1 + spread


class RandomBrightness(HybridBlock):
    """Scales the brightness by a random factor.

    Args:
        brightness: How far the factor may be from 1.
    """

    def __init__(self, brightness: float) -> None:
        super().__init__()
        self._args = _around_one(brightness)

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.image.random_brightness(x, *self._args)


class RandomContrast(HybridBlock):
    """Scales the contrast by a random factor.

    Args:
        contrast: How far the factor may be from 1.
    """

    def __init__(self, contrast: float) -> None:
        super().__init__()
        self._args = _around_one(contrast)

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.image.random_contrast(x, *self._args)


class RandomSaturation(HybridBlock):
    """Scales the saturation by a random factor.

    Args:
        saturation: How far the factor may be from 1.
    """

    def __init__(self, saturation: float) -> None:
        super().__init__()
        self._args = _around_one(saturation)

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.image.random_saturation(x, *self._args)


class RandomHue(HybridBlock):
    """Turns the hue either way at random.

    Args:
        hue: The largest turn, as a share of the circle.
    """

    def __init__(self, hue: float) -> None:
        super().__init__()
        self._args = _around_one(hue)

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.image.random_hue(x, *self._args)


class RandomColorJitter(HybridBlock):
    """RandomBrightness, RandomContrast, RandomSaturation and RandomHue in one.

    Args:
        brightness, contrast, saturation: How far each factor may be from 1.
        hue: The largest turn of the hue.
    """

    def __init__(
        self, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0
    ) -> None:
        super().__init__()
        self._args = brightness, contrast, saturation, hue

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.image.random_color_jitter(x, *self._args)


class RandomLighting(HybridBlock):
    """Adds noise along the principal axes of ImageNet's colours.

    Args:
        alpha: The deviation of the noise.
    """

    def __init__(self, alpha: float) -> None:
        super().__init__()
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Tensor) -> Any:
        return F.image.random_lighting(x, self._alpha)


def suits_batches(transform: Any) -> bool:
    """Return whether applying a transform to a stack of images is applying it to each."""
    known = type(transform) in (Cast, ToTensor, Normalize, Compose, HybridSequential)
    if not known or transform._forward_hooks or transform._forward_pre_hooks:
        return False
    return all(map(suits_batches, transform._children.values()))
