"""Augmenters that move an image's boxes with it.

A label is a NumPy array with a row for each object: its class, then left, top, right and bottom as
shares of the image's size, then anything else.
"""

from __future__ import annotations

import math
import random
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._docstrings import shares_arguments
from ..ndarray import NDArray
from .augmenters import (
    Augmenter,
    CreateAugmenter,
    ForceResizeAug,
    ResizeAug,
    _color_steps,
    _Described,
)
from .crops import fixed_crop
from .pixels import copyMakeBorder

__all__ = [
    "CreateDetAugmenter",
    "CreateMultiRandCropAugmenter",
    "DetAugmenter",
    "DetBorrowAug",
    "DetHorizontalFlipAug",
    "DetRandomCropAug",
    "DetRandomPadAug",
    "DetRandomSelectAug",
]

Sample = tuple[NDArray, Any]


def _areas(boxes: Any) -> Any:
    return np.maximum(boxes[:, 2:] - boxes[:, :2], 0).prod(axis=1)


def _reframed(label: Any, image: NDArray, x: int, y: int, width: int, height: int) -> Any:
    """Return the label of a window on the image, which may reach beyond it."""
    moved = np.array(label)
    pixels = moved[:, 1:5] * (image.shape[1::-1] * 2) - (x, y, x, y)
    moved[:, 1:5] = pixels / (width, height, width, height)
    return moved


def _range(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


class DetAugmenter(_Described):
    """A function from an image and its label to another such pair.

    A label is a NumPy array with a row for each object: its class, then left, top, right and bottom
    as shares of the image's size, then anything else.

    Args:
        **kwargs: A subclass's settings, which ``dumps`` records.
    """

    def __call__(self, src: NDArray, label: Any) -> Sample:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


class DetBorrowAug(DetAugmenter):
    """Applies an Augmenter that leaves the boxes where they are.

    Args:
        augmenter: That Augmenter.
    """

    def __init__(self, augmenter: Augmenter) -> None:
        if not isinstance(augmenter, Augmenter):
            raise TypeError(f"DetBorrowAug needs an Augmenter, not {type(augmenter).__name__}")
        super().__init__()
        self.augmenter = augmenter

    def dumps(self) -> Any:
        return [type(self).__name__.lower(), self.augmenter.dumps()]

    def __call__(self, src: NDArray, label: Any) -> Sample:
        return self.augmenter(src), label


class DetRandomSelectAug(DetAugmenter):
    """Applies one of several augmenters, chosen at random.

    Args:
        aug_list: The list of them.
        skip_prob: The probability of applying none.
    """

    def __init__(self, aug_list: Any, skip_prob: float = 0) -> None:
        super().__init__()
        self.aug_list = list(aug_list) if isinstance(aug_list, list | tuple) else [aug_list]
        if not all(isinstance(augmenter, DetAugmenter) for augmenter in self.aug_list):
            raise ValueError("DetRandomSelectAug: aug_list can hold only DetAugmenters")
        self.skip_prob = skip_prob if self.aug_list else 1

    def dumps(self) -> Any:
        return [type(self).__name__.lower(), [augmenter.dumps() for augmenter in self.aug_list]]

    def __call__(self, src: NDArray, label: Any) -> Sample:
        if random.random() < self.skip_prob:
            return src, label
        return random.choice(self.aug_list)(src, label)


class DetHorizontalFlipAug(DetAugmenter):
    """Flips some images from left to right.

    Args:
        p: The probability of doing so.
    """

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: NDArray, label: Any) -> Sample:
        if random.random() >= self.p:
            return src, label
        flipped = np.array(label)
        flipped[:, [1, 3]] = 1 - flipped[:, [3, 1]]
        return nd.flip(src, axis=1), flipped


class _RandomWindow(DetAugmenter):
    """Looks for a window of a random size.

    Args:
        aspect_ratio_range: The range of the result's width over its height.
        area_range: The range of its area over the image's.
        max_attempts: The number of tries, after which the image stays as it is.
    """

    aspect_ratio_range: Sequence[float]
    area_range: Sequence[float]
    max_attempts: int

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        vars(self).update(kwargs)
        self.enabled = True
        for name in ("aspect_ratio_range", "area_range"):
            least, most = kwargs[name]
            if least > most or most <= 0 or (name == "aspect_ratio_range" and least <= 0):
                warnings.warn(f"{type(self).__name__} is off: {name} is empty", stacklevel=3)
                self.enabled = False

    def _sizes(self, image: NDArray, inside: bool) -> Iterator[tuple[int, int]]:
        """Yield random (width, height) that fit inside the image, or else around it."""
        rows, columns = image.shape[:2]
        for _ in range(self.max_attempts if self.enabled else 0):
            aspect = random.uniform(*self.aspect_ratio_range)
            low, high = (math.sqrt(max(a, 0) * rows * columns / aspect) for a in self.area_range)
            if inside:
                low, high = max(low, 1), min(high, rows, columns / aspect)
            else:
                low = max(low, rows, columns / aspect)
            if math.ceil(low) <= high:
                height = random.randint(math.ceil(low), math.floor(high))
                yield max(round(height * aspect), 1), height


class DetRandomCropAug(_RandomWindow):
    """Crops at random, keeping at least one object.

    Args:
        min_object_covered: More than this share must be left of each object that the crop touches.
        min_eject_coverage: An object of which at most this share is left loses its row.
    """

    min_object_covered: float
    min_eject_coverage: float

    def __init__(
        self,
        min_object_covered: float = 0.1,
        aspect_ratio_range: float | Sequence[Any] = (0.75, 1.33),
        area_range: float | Sequence[Any] = (0.05, 1.0),
        min_eject_coverage: float = 0.3,
        max_attempts: int = 50,
    ) -> None:
        super().__init__(
            min_object_covered=min_object_covered,
            aspect_ratio_range=_range(aspect_ratio_range),
            area_range=_range(area_range),
            min_eject_coverage=min_eject_coverage,
            max_attempts=max_attempts,
        )

    def __call__(self, src: NDArray, label: Any) -> Sample:
        for width, height in self._sizes(src, inside=True):
            x, y = random.randint(0, src.shape[1] - width), random.randint(0, src.shape[0] - height)
            moved = _reframed(label, src, x, y, width, height)
            whole = _areas(moved[:, 1:5])
            moved[:, 1:5] = moved[:, 1:5].clip(0, 1)
            left = _areas(moved[:, 1:5]) / np.where(whole > 0, whole, 1)
            kept = left > self.min_eject_coverage
            if kept.any() and (left[left > 0] > self.min_object_covered).all():
                return fixed_crop(src, x, y, width, height), moved[kept]
        return src, label


class DetRandomPadAug(_RandomWindow):
    """Puts the image somewhere on a larger canvas.

    Args:
        pad_val: The colour of the canvas.
    """

    pad_val: Sequence[float]

    def __init__(
        self,
        aspect_ratio_range: float | Sequence[Any] = (0.75, 1.33),
        area_range: float | Sequence[Any] = (1.0, 3.0),
        max_attempts: int = 50,
        pad_val: float | Sequence[Any] = (128, 128, 128),
    ) -> None:
        super().__init__(
            aspect_ratio_range=_range(aspect_ratio_range),
            area_range=_range(area_range),
            max_attempts=max_attempts,
            pad_val=pad_val if isinstance(pad_val, list | tuple) else (pad_val,) * 3,
        )

    def __call__(self, src: NDArray, label: Any) -> Sample:
        for width, height in self._sizes(src, inside=False):
            across, down = width - src.shape[1], height - src.shape[0]
            x, y = random.randint(0, across), random.randint(0, down)
            padded = copyMakeBorder(src, y, down - y, x, across - x, values=self.pad_val)
            return padded, _reframed(label, src, -x, -y, width, height)
        return src, label


@shares_arguments(DetRandomCropAug, DetRandomSelectAug)
def CreateMultiRandCropAugmenter(
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 1.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    skip_prob: float = 0,
) -> DetRandomSelectAug:
    """Return a random choice among DetRandomCropAugs. A list gives each its own argument."""
    given = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts
    lists = [value if isinstance(value, list) else [value] for value in given]
    count = max(map(len, lists))
    if any(len(values) not in (1, count) for values in lists):
        raise AssertionError("CreateMultiRandCropAugmenter: the lists differ in length")
    crops = [DetRandomCropAug(*(values[i % len(values)] for values in lists)) for i in range(count)]
    return DetRandomSelectAug(crops, skip_prob)


@shares_arguments(DetRandomCropAug, DetRandomPadAug, CreateAugmenter)
def CreateDetAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: float = 0,
    rand_pad: float = 0,
    rand_gray: float = 0,
    rand_mirror: bool = False,
    mean: NDArray | np.ndarray[Any, Any] | bool | None = None,
    std: NDArray | np.ndarray[Any, Any] | bool | None = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    pca_noise: float = 0,
    hue: float = 0,
    inter_method: int = 2,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 3.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    pad_val: Any = (127, 127, 127),
) -> list[DetAugmenter]:
    """Return the usual list of augmenters for images with boxes.

    Args:
        rand_crop: The probability of cropping.
        rand_pad: The probability of padding.
    """
    steps: list[DetAugmenter] = (
        [DetBorrowAug(ResizeAug(resize, inter_method))] if resize > 0 else []
    )
    if rand_crop > 0:
        limits = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage
        steps.append(CreateMultiRandCropAugmenter(*limits, max_attempts, 1 - rand_crop))
    if rand_mirror:
        steps.append(DetHorizontalFlipAug(0.5))
    if rand_pad > 0:
        pad = DetRandomPadAug(aspect_ratio_range, (1.0, area_range[1]), max_attempts, pad_val)
        steps.append(DetRandomSelectAug([pad], 1 - rand_pad))
    stretch = ForceResizeAug((data_shape[2], data_shape[1]), inter_method)
    colors = _color_steps((brightness, contrast, saturation), hue, pca_noise, rand_gray, mean, std)
    return steps + [DetBorrowAug(step) for step in (stretch, *colors)]
