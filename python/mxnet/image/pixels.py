"""Decoding, resizing and turning images. Apart from the last, they have their channels last.

Args:
    src: The image: (height, width, channels).
    flag: 1 for colour, or 0 for grey.
    to_rgb: Order the channels as RGB, and not as BGR.
    out: An array to write the result to.
    zoom_in: Enlarge the image, so that no corner is empty.
    zoom_out: Shrink it, so that nothing is cut off.
"""

from __future__ import annotations

import math
import os
from numbers import Number
from typing import Any

import numpy as np

from .. import _core
from .. import ndarray as nd
from .._docstrings import explain_functions
from .._typing import FileName
from ..base import MXNetError
from ..ndarray import NDArray, _internal
from ..util import in_current_style

__all__ = [
    "color_normalize",
    "copyMakeBorder",
    "imdecode",
    "imread",
    "imresize",
    "imrotate",
    "random_rotate",
]


def _is_color(who: str, flag: int) -> bool:
    if flag not in (0, 1):
        raise MXNetError(f"{who}: flag is 0 for grey or 1 for colour, not {flag!r}")
    return bool(flag)


def _into(out: NDArray | None, image: NDArray) -> NDArray:
    return image if out is None else image.copyto(out)


def imread(
    filename: FileName, flag: int = 1, to_rgb: bool = True, out: NDArray | None = None
) -> NDArray:
    """Return an image file's pixels, as (height, width, channels) of uint8.

    Args:
        filename: The file, such as a JPEG or a PNG.
    """
    color = _is_color("imread", flag)
    return _into(out, _core.read_image(os.fsencode(filename), color, bool(to_rgb)))


def imdecode(buf: Any, flag: int = 1, to_rgb: bool = True, out: NDArray | None = None) -> NDArray:
    """Like ``imread``, from the contents of a file.

    Args:
        buf: Bytes, or an array of uint8.
    """
    if isinstance(buf, NDArray):
        buf = buf.asnumpy()
    if not isinstance(buf, bytes | bytearray | memoryview | np.ndarray):
        raise ValueError(f"imdecode: buf must be bytes or a uint8 array, not {type(buf).__name__}")
    return _into(
        out,
        in_current_style(_core.decode_image(bytes(buf), _is_color("imdecode", flag), bool(to_rgb))),
    )


# Operators in 1.9.1, though the shape of their result depends on the data.
vars(_internal).update(_cvimread=imread, _cvimdecode=imdecode)


def _skips_plans(image: Any) -> bool:
    """Images come in ever new sizes, and the library resizes these without a plan for each."""
    return (
        type(image) is NDArray
        and image.ndim == 3
        and image.dtype in (np.uint8, np.float32)
        and image.context.device_type != "gpu"
        and not _core.is_recording()
    )


def imresize(src: NDArray, w: int, h: int, interp: int = 1, out: NDArray | None = None) -> NDArray:
    """Resize an image, as OpenCV does.

    Args:
        w, h: The new width and height.
        interp: 0 nearest, 1 linear, 2 cubic, 3 area or 4 Lanczos.

    Example:
        >>> mx.image.imresize(mx.nd.zeros((480, 640, 3), dtype="uint8"), 64, 48).shape
        (48, 64, 3)
    """
    if not (_skips_plans(src) and all(isinstance(n, int | np.integer) for n in (w, h, interp))):
        return _internal._cvimresize(src, w, h, interp, out=out)
    return _into(out, _core.resize_image(src, (0, 0, src.shape[1], src.shape[0]), w, h, interp))


def copyMakeBorder(
    src: NDArray, top: int, bot: int, left: int, right: int, *args: Any, **kwargs: Any
) -> NDArray:
    """Add a border to an image.

    Args:
        top, bot, left, right: Its width on each side.
        *args: The arguments below, in order.
        **kwargs: ``type``, one of OpenCV's rules for borders; and ``value`` or ``values`` to fill a
            constant one with.
    """
    return _internal._cvcopyMakeBorder(src, top, bot, left, right, *args, **kwargs)


def color_normalize(src: Any, mean: Any, std: Any = None) -> Any:
    """Standardize an image in place, and return it.

    Args:
        mean: An array to subtract, or None.
        std: An array to divide by, or None.
    """
    if mean is not None:
        src -= mean
    if std is not None:
        src /= std
    return src


def imrotate(
    src: NDArray, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False
) -> NDArray:
    """Turn an image anticlockwise.

    Args:
        src: A CHW image of float32, or an NCHW batch.
        rotation_degrees: The angle, or for a batch one for each image.
    """
    if zoom_in and zoom_out:
        raise ValueError("imrotate: only one of zoom_in and zoom_out can be set")
    if src.dtype != np.float32:
        raise TypeError(f"imrotate: src must be float32, not {np.dtype(src.dtype)}")
    if src.ndim not in (3, 4):
        raise ValueError(f"imrotate: src must be CHW or NCHW, but has shape {src.shape}")
    if src.ndim == 3:
        if not isinstance(rotation_degrees, Number):
            raise TypeError("imrotate: for one image, rotation_degrees must be a number")
        return imrotate(src.expand_dims(0), rotation_degrees, zoom_in, zoom_out)[0]
    count, _, height, width = src.shape
    if isinstance(rotation_degrees, Number):
        rotation_degrees = [rotation_degrees] * count
    if len(rotation_degrees) != count:
        raise ValueError(
            f"imrotate: src has {count} images, but rotation_degrees {len(rotation_degrees)} angles"
        )
    angles = nd.array(rotation_degrees).asnumpy().astype(float).reshape(-1, 1, 1) * math.pi / 180
    cos, sin = np.cos(angles), np.sin(angles)
    stretch = abs(cos) + abs(sin) * max(width / height, height / width)
    zoom = stretch ** (int(zoom_out) - int(zoom_in))
    half_width, half_height = (width - 1) / 2, (height - 1) / 2
    x, y = np.arange(width) - half_width, np.arange(height)[:, None] - half_height
    grid = [
        (x * cos - y * sin) * zoom / max(half_width, 0.5),
        (x * sin + y * cos) * zoom / max(half_height, 0.5),
    ]
    return nd.BilinearSampler(src, nd.array(np.stack(grid, 1), src.context))


def random_rotate(
    src: NDArray, angle_limits: tuple[float, float], zoom_in: bool = False, zoom_out: bool = False
) -> NDArray:
    """Like ``imrotate``, with a random angle for each image.

    Args:
        src: A CHW image of float32, or an NCHW batch.
        angle_limits: The least and the greatest angle, in degrees.
    """
    degrees = np.random.uniform(*angle_limits, size=len(src) if src.ndim == 4 else None)
    return imrotate(src, degrees, zoom_in, zoom_out)


explain_functions(globals())
