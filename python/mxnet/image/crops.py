"""Cropping and resizing. Sizes are (width, height), and chance is that of the module ``random``.

Args:
    src: The image: (height, width, channels).
    size: (width, height) of the result.
    interp: 0 nearest, 1 linear, 2 cubic, 3 area, 4 Lanczos, 9 to suit the change of size, or 10 for
        any at random.
    x0, y0: The column and row of the top left corner.
    w, h: The width and height of the rectangle.
    src_size: (width, height) of the room.
"""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .. import ndarray as nd
from .._docstrings import explain_functions
from ..ndarray import NDArray
from .pixels import _skips_plans, imresize

__all__ = [
    "center_crop",
    "fixed_crop",
    "random_crop",
    "random_size_crop",
    "resize_short",
    "scale_down",
]

Size = Sequence[int]
# The image, and the (x, y, width, height) that it was cut from.
Crop = tuple[NDArray, tuple[int, int, int, int]]

NEAREST, LINEAR, CUBIC, AREA, LANCZOS = range(5)
AUTOMATIC, RANDOM = 9, 10


def _get_interp_method(interp: int, sizes: Sequence[int] = ()) -> int:
    """Resolve 9 and 10 to a method. ``sizes`` is the old height and width, and then the new."""
    if interp == RANDOM:
        return random.randint(NEAREST, LANCZOS)
    if interp == AUTOMATIC:
        growth = [new - old for old, new in zip(sizes[:2], sizes[2:], strict=True)]
        if all(change > 0 for change in growth):
            return CUBIC
        return AREA if all(change < 0 for change in growth) else LINEAR
    if interp not in range(LANCZOS + 1):
        raise ValueError(f"interp must be from 0 to 4, or 9 or 10, not {interp!r}")
    return interp


def scale_down(src_size: Size, size: Size) -> tuple[int, int]:
    """Shrink ``size``, keeping its aspect ratio, until it fits in ``src_size``."""
    width, height = map(float, size)
    if height > src_size[1]:
        width, height = width * src_size[1] / height, src_size[1]
    if width > src_size[0]:
        width, height = src_size[0], height * src_size[0] / width
    return int(width), int(height)


def resize_short(src: NDArray, size: int, interp: int = 2) -> NDArray:
    """Resize an image, keeping its proportions.

    Args:
        size: The new length of the shorter side.
    """
    old = src.shape[:2]
    height, width = (side * size // min(old) for side in old)
    return imresize(src, width, height, _get_interp_method(interp, (*old, height, width)))


def fixed_crop(
    src: NDArray, x0: int, y0: int, w: int, h: int, size: Size | None = None, interp: int = 2
) -> NDArray:
    """Cut out a rectangle, and resize it if ``size`` is given. It ends where the image does."""
    width, height = (w, h) if size is None else size
    same = (width, height) == (w, h)
    method = NEAREST if same else _get_interp_method(interp, (h, w, height, width))
    inside = 0 <= x0 < x0 + w <= src.shape[1] and 0 <= y0 < y0 + h <= src.shape[0]
    if inside and _skips_plans(src):
        region = int(x0), int(y0), int(w), int(h)
        return _core.resize_image(src, region, int(width), int(height), method)
    part = nd.slice(src, begin=(y0, x0), end=(y0 + h, x0 + w))
    return part if same else imresize(part, width, height, method)


def _crop(src: NDArray, part: Size, size: Size, interp: int, at_random: bool) -> Crop:
    width, height = part
    x, y = (
        random.randint(0, room) if at_random else room // 2
        for room in (src.shape[1] - width, src.shape[0] - height)
    )
    return fixed_crop(src, x, y, width, height, size, interp), (x, y, width, height)


def random_crop(src: NDArray, size: Size, interp: int = 2) -> Crop:
    """Cut ``size`` from a random place, enlarging a smaller part if the image has no room.

    Returns:
        The new image, and the (x, y, width, height) that it was cut from.
    """
    return _crop(src, scale_down(src.shape[1::-1], size), size, interp, at_random=True)


def center_crop(src: NDArray, size: Size, interp: int = 2) -> Crop:
    """Like ``random_crop``, but from the middle.

    Returns:
        The new image, and the (x, y, width, height) that it was cut from.
    """
    return _crop(src, scale_down(src.shape[1::-1], size), size, interp, at_random=False)


def _area_range(who: str, area: Any, options: dict[str, Any]) -> Any:
    area = options.pop("min_area", area)  # its older name
    if options:
        raise AssertionError(f"{who} has no argument {', '.join(options)}")
    return area


def random_size_crop(
    src: NDArray,
    size: Size,
    area: float | Sequence[Any],
    ratio: Sequence[float],
    interp: int = 2,
    **kwargs: Any,
) -> Crop:
    """Cut out a random share of the image with a random aspect ratio, and resize it.

    If ten tries do not fit in the image, the result is that of ``center_crop``.

    Args:
        src: The image: (height, width, channels).
        size: (width, height) of the result.
        area: The range of the share. One number is its lower end.
        ratio: The range of width over height.
        interp: As for ``resize_short``.
        **kwargs: ``min_area``, an old name of ``area``.

    Returns:
        The new image, and the (x, y, width, height) that it was cut from.
    """
    area = _area_range("random_size_crop", area, kwargs)
    least, most = area if np.ndim(area) else (area, 1.0)
    rows, columns = src.shape[:2]
    for _ in range(10):
        pixels = random.uniform(least, most) * rows * columns
        aspect = math.exp(random.uniform(*map(math.log, ratio)))
        width, height = round(math.sqrt(pixels * aspect)), round(math.sqrt(pixels / aspect))
        if 0 < width <= columns and 0 < height <= rows:
            return _crop(src, (width, height), size, interp, at_random=True)
    return center_crop(src, size, interp)


explain_functions(globals())
