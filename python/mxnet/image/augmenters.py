"""Random changes to an image with its channels last. Those of colour need float32 RGB."""

from __future__ import annotations

import json
import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._docstrings import Documented, shares_arguments
from .._typing import DType
from ..ndarray import NDArray
from . import crops
from .crops import Size
from .pixels import color_normalize, imresize

__all__ = [
    "Augmenter",
    "BrightnessJitterAug",
    "CastAug",
    "CenterCropAug",
    "ColorJitterAug",
    "ColorNormalizeAug",
    "ContrastJitterAug",
    "CreateAugmenter",
    "ForceResizeAug",
    "HorizontalFlipAug",
    "HueJitterAug",
    "LightingAug",
    "RandomCropAug",
    "RandomGrayAug",
    "RandomOrderAug",
    "RandomSizedCropAug",
    "ResizeAug",
    "SaturationJitterAug",
    "SequentialAug",
]

# NTSC's colour space: brightness, and two axes of colour.
_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_FROM_YIQ = np.array([[1, 0.956, 0.621], [1, -0.272, -0.647], [1, -1.107, 1.705]])
# Of ImageNet's RGB values.
_MEAN, _DEVIATION = np.array([123.68, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])
_EIGENVALUES = np.array([55.46, 4.794, 1.148])
_EIGENVECTORS = np.array(
    [[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]]
)


class _Described(Documented):
    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def dumps(self) -> Any:
        """Return the class's name in lower case and its arguments, as JSON."""
        return json.dumps(
            [type(self).__name__.lower(), self._kwargs],
            default=lambda array: (
                array.asnumpy() if isinstance(array, NDArray) else array
            ).tolist(),
        )


class Augmenter(_Described):
    """A function from an image, whose channels are last, to an image.

    Args:
        **kwargs: A subclass's settings, which ``dumps`` records.
    """

    def __call__(self, src: NDArray) -> NDArray:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


class SequentialAug(Augmenter):
    """Applies augmenters in turn.

    Args:
        ts: The list of them.
    """

    def __init__(self, ts: list[Augmenter]) -> None:
        super().__init__()
        self.ts = ts

    def dumps(self) -> Any:
        return [type(self).__name__.lower(), [step.dumps() for step in self.ts]]

    def __call__(self, src: NDArray) -> NDArray:
        for step in self.ts:
            src = step(src)
        return src


class RandomOrderAug(SequentialAug):
    """Applies the augmenters in a random order."""

    def __call__(self, src: NDArray) -> NDArray:
        random.shuffle(self.ts)
        return super().__call__(src)


class _Sized(Augmenter):
    """Changes the size of an image.

    Args:
        size: (width, height).
        interp: As for ``resize_short``.
    """

    def __init__(self, size: Any, interp: int = 2) -> None:
        super().__init__(size=size, interp=interp)
        self.size, self.interp = size, interp


class ResizeAug(_Sized):
    """Resizes an image, keeping its proportions.

    Args:
        size: The new length of the shorter side.
    """

    def __call__(self, src: NDArray) -> NDArray:
        return crops.resize_short(src, self.size, self.interp)


class ForceResizeAug(_Sized):
    """Resizes to (width, height), whatever the aspect ratio."""

    def __call__(self, src: NDArray) -> NDArray:
        width, height = self.size
        method = crops._get_interp_method(self.interp, (*src.shape[:2], height, width))
        return imresize(src, width, height, method)


class RandomCropAug(_Sized):
    """Applies ``random_crop``."""

    def __call__(self, src: NDArray) -> NDArray:
        return crops.random_crop(src, self.size, self.interp)[0]


class CenterCropAug(_Sized):
    """Applies ``center_crop``."""

    def __call__(self, src: NDArray) -> NDArray:
        return crops.center_crop(src, self.size, self.interp)[0]


@shares_arguments(crops.random_size_crop)
class RandomSizedCropAug(Augmenter):
    """Applies ``random_size_crop``.

    Args:
        **kwargs: ``min_area``, an old name of ``area``.
    """

    def __init__(
        self,
        size: Size,
        area: float | Sequence[Any],
        ratio: Sequence[float],
        interp: int = 2,
        **kwargs: Any,
    ) -> None:
        area = crops._area_range("RandomSizedCropAug", area, kwargs)
        super().__init__(size=size, area=area, ratio=ratio, interp=interp)
        self.size, self.area, self.ratio, self.interp = size, area, ratio, interp

    def __call__(self, src: NDArray) -> NDArray:
        return crops.random_size_crop(src, self.size, self.area, self.ratio, self.interp)[0]


def _factor(spread: float) -> float:
    return 1 + random.uniform(-spread, spread)


def _mixed(image: NDArray, matrix: Any) -> NDArray:
    """Multiply each pixel by a matrix that has a row for each new channel."""
    return nd.dot(image, nd.array(np.transpose(matrix), image.context))


class BrightnessJitterAug(Augmenter):
    """Multiplies by a random factor.

    Args:
        brightness: How far the factor may be from 1.
    """

    def __init__(self, brightness: float) -> None:
        super().__init__(brightness=brightness)
        self.brightness = brightness

    def __call__(self, src: NDArray) -> NDArray:
        return src * _factor(self.brightness)


class ContrastJitterAug(Augmenter):
    """Scales the distance from the image's mean grey by a random factor.

    Args:
        contrast: How far the factor may be from 1.
    """

    def __init__(self, contrast: float) -> None:
        super().__init__(contrast=contrast)
        self.contrast = contrast

    def __call__(self, src: NDArray) -> NDArray:
        factor = _factor(self.contrast)
        return src * factor + _mixed(src, _TO_YIQ[:1] * (1 - factor)).mean()


class SaturationJitterAug(Augmenter):
    """Scales each pixel's distance from its grey by a random factor.

    Args:
        saturation: How far the factor may be from 1.
    """

    def __init__(self, saturation: float) -> None:
        super().__init__(saturation=saturation)
        self.saturation = saturation

    def __call__(self, src: NDArray) -> NDArray:
        factor = _factor(self.saturation)
        return _mixed(src, np.eye(3) * factor + _TO_YIQ[0] * (1 - factor))


class HueJitterAug(Augmenter):
    """Turns the hue either way at random.

    Args:
        hue: The largest turn, in half circles.
    """

    def __init__(self, hue: float) -> None:
        super().__init__(hue=hue)
        self.hue = hue

    def __call__(self, src: NDArray) -> NDArray:
        angle = random.uniform(-self.hue, self.hue) * math.pi
        cos, sin = math.cos(angle), math.sin(angle)
        return _mixed(
            src, _FROM_YIQ @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]) @ _TO_YIQ
        )


class ColorJitterAug(RandomOrderAug):
    """Changes brightness, contrast and saturation, in a random order.

    Args:
        brightness, contrast, saturation: How far each factor may be from 1.
    """

    def __init__(self, brightness: float, contrast: float, saturation: float) -> None:
        kinds = BrightnessJitterAug, ContrastJitterAug, SaturationJitterAug
        spreads = zip(kinds, (brightness, contrast, saturation), strict=True)
        super().__init__([kind(spread) for kind, spread in spreads if spread > 0])


class LightingAug(Augmenter):
    """Adds one random colour to all pixels.

    Args:
        alphastd: The deviation of the noise.
        eigval: Three factors on it.
        eigvec: The directions that those go with, as the columns of a matrix.
    """

    def __init__(self, alphastd: float, eigval: Any, eigvec: Any) -> None:
        super().__init__(alphastd=alphastd, eigval=eigval, eigvec=eigvec)
        self.alphastd, self.eigval, self.eigvec = alphastd, eigval, eigvec

    def __call__(self, src: NDArray) -> NDArray:
        amounts = np.random.normal(0, self.alphastd, 3) * self.eigval
        return src + nd.array(np.dot(self.eigvec, amounts), src.context)


@shares_arguments(color_normalize)
class ColorNormalizeAug(Augmenter):
    """Applies ``color_normalize``."""

    def __init__(
        self,
        mean: NDArray | np.ndarray[Any, Any] | bool,
        std: NDArray | np.ndarray[Any, Any] | bool,
    ) -> None:
        super().__init__(mean=mean, std=std)
        self.mean, self.std = (None if x is None else nd.array(x) for x in (mean, std))

    def __call__(self, src: NDArray) -> NDArray:
        return color_normalize(src, self.mean, self.std)


class _Sometimes(Augmenter):
    """Changes some of the images.

    Args:
        p: The probability of doing so.
    """

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p


class RandomGrayAug(_Sometimes):
    """Takes the colour out of some images."""

    def __call__(self, src: NDArray) -> NDArray:
        return _mixed(src, [[0.21, 0.72, 0.07]] * 3) if random.random() < self.p else src


class HorizontalFlipAug(_Sometimes):
    """Flips some images from left to right."""

    def __call__(self, src: NDArray) -> NDArray:
        return nd.flip(src, axis=1) if random.random() < self.p else src


class CastAug(Augmenter):
    """Converts to another dtype.

    Args:
        typ: That type.
    """

    def __init__(self, typ: DType = "float32") -> None:
        super().__init__(type=typ)
        self.typ = typ

    def __call__(self, src: NDArray) -> NDArray:
        return src.astype(self.typ)


def _statistic(name: str, given: Any, of_imagenet: Any) -> Any:
    if given is None or given is True:
        return given and of_imagenet
    if not (isinstance(given, np.ndarray | NDArray) and given.shape[0] in (1, 3)):
        raise AssertionError(f"{name} must be True, or an array of 1 or 3 values, not {given!r}")
    return given


def _color_steps(
    jitter: tuple[float, float, float], hue: float, noise: float, grey: float, mean: Any, std: Any
) -> list[Augmenter]:
    mean, std = _statistic("mean", mean, _MEAN), _statistic("std", std, _DEVIATION)
    wanted = [
        (True, CastAug()),
        (any(jitter), ColorJitterAug(*jitter)),
        (hue, HueJitterAug(hue)),
        (noise > 0, LightingAug(noise, _EIGENVALUES, _EIGENVECTORS)),
        (grey > 0, RandomGrayAug(grey)),
        (mean is not None or std is not None, ColorNormalizeAug(mean, std)),
    ]
    return [step for condition, step in wanted if condition]


def CreateAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: bool = False,
    rand_resize: bool = False,
    rand_mirror: bool = False,
    mean: NDArray | np.ndarray[Any, Any] | bool | None = None,
    std: NDArray | np.ndarray[Any, Any] | bool | None = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    hue: float = 0,
    pca_noise: float = 0,
    rand_gray: float = 0,
    inter_method: int = 2,
) -> list[Augmenter]:
    """Return the usual list of augmenters.

    They resize the shorter side, crop, flip, convert to float32, change the colours and normalize.

    Args:
        data_shape: (channels, height, width) of the result.
        resize: The length to give the shorter side first, or 0.
        rand_crop: Crop at a random place, and not in the middle.
        rand_resize: Give that crop a random area and proportions too.
        rand_mirror: Flip half of the images from left to right.
        mean, std: Arrays to subtract and to divide by. True means those of ImageNet.
        brightness, contrast, saturation: How far each random factor may be from 1.
        hue: The largest turn of the hue, in half circles.
        pca_noise: The deviation of the noise along ImageNet's principal colours.
        rand_gray: The probability of taking the colour out.
        inter_method: The ``interp`` of ``resize_short``.
    """
    if rand_resize and not rand_crop:
        raise AssertionError("CreateAugmenter: rand_resize needs rand_crop")
    size = data_shape[2], data_shape[1]
    steps: list[Augmenter] = [ResizeAug(resize, inter_method)] if resize > 0 else []
    if rand_resize:
        steps.append(RandomSizedCropAug(size, 0.08, (3 / 4, 4 / 3), inter_method))
    else:
        steps.append((RandomCropAug if rand_crop else CenterCropAug)(size, inter_method))
    if rand_mirror:
        steps.append(HorizontalFlipAug(0.5))
    jitter = brightness, contrast, saturation
    return steps + _color_steps(jitter, hue, pca_noise, rand_gray, mean, std)
