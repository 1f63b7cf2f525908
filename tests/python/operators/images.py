"""Operators on images, against OpenCV, the standard library and NumPy."""

import colorsys

import cv2
import numpy as np
from scipy import stats

from .case import Case, Given, Refusal, real
from .samplers import COUNT, Sampler

PIXELS = np.random.default_rng(0).integers(256, size=(5, 7, 3))
LUMA = [0.299, 0.587, 0.114]
EIGENVECTORS = [[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.814], [-0.5836, -0.6948, 0.4203]]
COLOR_AXES = np.multiply(EIGENVECTORS, [55.46, 4.794, 1.148])


def turned(image, turns):
    def turn(pixel):
        hue, *others = colorsys.rgb_to_hls(*pixel / 255)
        return np.multiply(colorsys.hls_to_rgb((hue + turns) % 1, *others), 255)

    return np.apply_along_axis(turn, -1, image)


def fixed(name, factor, reference, inputs=None, **options):
    """A random change whose range is one number."""
    attributes = {"min_factor": factor, "max_factor": factor}
    return Case(
        f"_image_random_{name}", inputs or [real(2, 3, 3)], reference, attributes, **options
    )


def resized(interp, width, height, dtype):
    def reference(x):
        return cv2.resize(x, (width, height), interpolation=interp)

    attributes = {"w": width, "h": height, "interp": interp}
    return Case("_cvimresize", [Given(PIXELS)], reference, attributes, dtypes=(dtype,))


def bordered(kind, **attributes):
    def reference(x):
        return cv2.copyMakeBorder(x, 1, 4, 2, 0, kind, value=(7, 8))

    attributes |= {"top": 1, "bot": 4, "left": 2, "right": 0, "type": kind}
    return Case("_cvcopyMakeBorder", [real(3, 2, 3)], reference, attributes, order=1)


CASES = [
    Case("_image_flip_left_right", [real(2, 3, 3)], np.fliplr),
    Case("_image_flip_top_bottom", [real(2, 2, 3, 1)], lambda x: x[:, ::-1]),
    Case(
        "_image_crop",
        [real(2, 4, 5, 1)],
        lambda x: x[:, 2:4, 1:4],
        {"x": 1, "y": 2, "width": 3, "height": 2},
    ),
    bordered(0, values=(7, 8)),
    *map(bordered, range(1, 5)),
    *(resized(interp, 4, 3, "float32") for interp in range(5)),
    *(resized(interp, 9, 8, "float32") for interp in (3, 4)),
    *(resized(interp, 11, 3, "uint8") for interp in (0, 1)),
    Case(
        "_image_resize",
        [real(2, 2, 4, 2)],
        lambda x: np.stack([cv2.resize(image, (8, 4)) for image in x]),
        {"size": 4, "keep_ratio": True},
    ),
    fixed(
        "brightness",
        1.5,
        lambda x: np.minimum(x * 1.5 // 1, 255),
        [Given(PIXELS)],
        dtypes=("uint8",),
    ),
    fixed("brightness", 1.5, lambda x: x * 1.5),
    fixed("contrast", 0.25, lambda x: x / 4 + 0.75 * (x @ LUMA).mean()),
    fixed("saturation", 0.25, lambda x: x / 4 + 0.75 * 0.114 * x[..., 2:]),
    fixed("hue", 1.3, lambda x: turned(x, 0.3), [Given(PIXELS)]),
    Case(
        "_image_adjust_lighting",
        [real(2, 2, 3)],
        lambda x: x + COLOR_AXES @ [0.1, -1, 2],
        {"alpha": (0.1, -1, 2)},
    ),
]


def drawn(name, image, distribution, **attributes):
    """Each image of a batch gets a draw of its own, which its first element shows."""
    batch = np.tile(image, (COUNT, 1, 1, 1))
    return Sampler(f"_image_random_{name}", [batch], attributes, [distribution], first_only=True)


SAMPLERS = [
    drawn("flip_left_right", [[[0], [1]]], stats.bernoulli(0.5)),
    drawn("flip_top_bottom", [[[0]], [[1]]], stats.bernoulli(0.5)),
    drawn("brightness", [[[2]]], stats.uniform(1, 3), min_factor=0.5, max_factor=2),
    drawn(
        "color_jitter",
        [[[2, 2, 2]]],
        stats.uniform(1, 2),
        brightness=0.5,
        contrast=0.3,
        saturation=0,
        hue=0.4,
    ),
    drawn(
        "lighting", [[[9, 0, 0]]], stats.norm(9, 0.1 * np.linalg.norm(COLOR_AXES[0])), alpha_std=0.1
    ),
]

REFUSALS = [
    Refusal("_image_crop", [(4, 4, 3)], {"x": 2, "y": 0, "width": 3, "height": 1}, "width = 3"),
    Refusal("_image_resize", [(4, 4, 3)], {"size": (1, 2, 3)}, "size must be"),
    Refusal("_cvimresize", [(4, 4, 3)], {"w": 2, "h": 2, "interp": 9}, "interp must be"),
    Refusal(
        "_image_random_hue", [(2, 2, 4)], {"min_factor": 0, "max_factor": 1}, "1 or 3 channels"
    ),
    Refusal("_image_adjust_lighting", [(2, 2, 3)], {"alpha": (1, 2)}, "alpha must have 3"),
]
