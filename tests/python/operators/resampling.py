"""Operators that resize, warp or cut up images."""

import numpy as np
from scipy import ndimage

from .case import DOUBLE, Case, Given, Refusal, real

IMAGES = real(2, 2, 4, 5)


def image_case(name, inputs, reference, order=1, **attributes):
    return Case(name, inputs, reference, attributes, DOUBLE, order=order)


def read(planes, y, x, mode="grid-constant"):
    """Each plane, interpolated at the positions."""
    places = np.broadcast_arrays(y, x)
    return np.stack([ndimage.map_coordinates(p, places, order=1, mode=mode) for p in planes])


def zoomed(x, height, width, corners=True):
    factors = (1, 1, height / x.shape[2], width / x.shape[3])
    return ndimage.zoom(x, factors, order=1, mode="nearest", grid_mode=not corners)


def adaptive(x, rows, columns):
    def parts(size, count):
        return [slice(i * size // count, -(-(i + 1) * size // count)) for i in range(count)]

    means = [
        [x[:, :, r, c].mean((2, 3)) for c in parts(x.shape[3], columns)]
        for r in parts(x.shape[2], rows)
    ]
    return np.transpose(means, (2, 3, 0, 1))


def repeated(x, times):
    return x.repeat(times, 2).repeat(times, 3)


def stamped(x, weight):
    """Adds a 4 by 4 stamp at every second place, and trims the margin."""
    y = np.zeros((*x.shape[:2], 2 * x.shape[2] + 2, 2 * x.shape[3] + 2))
    for i, j in np.ndindex(x.shape[2:]):
        y[:, :, 2 * i : 2 * i + 4, 2 * j : 2 * j + 4] += x[:, :, i, j, None, None] * weight[:, 0]
    return y[:, :, 1:-1, 1:-1]


def sampled(x, grid):
    height, width = x.shape[2:]
    pairs = zip(x, (grid + 1) / 2, strict=True)
    return np.stack([read(image, g[1] * (height - 1), g[0] * (width - 1)) for image, g in pairs])


def affine(matrices):
    y, x = np.meshgrid(np.linspace(-1, 1, 3), np.linspace(-1, 1, 4), indexing="ij")
    return np.einsum("nij,jhw->nihw", matrices.reshape(-1, 2, 3), [x, y, np.ones_like(x)])


def flowed(flow):
    places = np.indices(flow.shape[2:])[::-1]
    return (flow + places) / (places.max((1, 2), keepdims=True) / 2) - 1


WINDOW = {"kernel": (2, 2), "stride": (2, 1), "dilate": (1, 2), "pad": (1, 0)}


def columns(x):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 3), (2, 3))[:, :, ::2, :, :, ::2]
    return windows.transpose(0, 1, 4, 5, 2, 3).reshape(len(x), x.shape[1] * 4, -1)


def uncolumned(c):
    """The adjoint of `columns`, from its matrix."""
    matrix = columns(np.eye(20).reshape(20, 1, 4, 5))
    return np.einsum("pkw,nckw->ncp", matrix, c.reshape(len(c), -1, 4, 9)).reshape(len(c), -1, 4, 5)


def correlated(a, b, compare):
    a, b = (np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]) for x in (a, b))
    maps = [compare(a, np.roll(b, (1 - i, 1 - j), (2, 3))).mean(1) for i, j in np.ndindex(3, 3)]
    return ndimage.uniform_filter(np.stack(maps, 1), (1, 1, 3, 3))[:, :, 2:-2:2, 2:-2:2]


def deformed(x, offset, mask, weight, bias, hard_edges=False):
    """For a 1 by 2 kernel, with two groups of each kind."""
    y = np.zeros((len(x), len(weight), *offset.shape[2:]))
    rows, cols = np.indices(offset.shape[2:])
    for n, group, tap in np.ndindex(len(x), 2, 2):
        down, right = offset[n].reshape(2, 2, 2, *rows.shape)[group, tap]
        v, u = rows + down, cols + tap + right
        seen = read(np.split(x[n], 2)[group], v, u, "nearest" if hard_edges else "grid-constant")
        if hard_edges:
            seen *= (v >= 0) & (u >= 0) & (v < x.shape[2]) & (u < x.shape[3])
        filters = np.split(weight, 2)[group][:, :, 0, tap]
        np.split(y[n], 2)[group] += np.tensordot(filters, seen * mask[n, group * 2 + tap], 1)
    return y + bias[:, None, None]


DEFORMED = {"kernel": (1, 2), "num_filter": 2, "num_group": 2, "num_deformable_group": 2}
RESIZE = "_contrib_BilinearResize2D"
AFFINE = {"transform_type": "affine", "target_shape": (3, 4)}
COMPARED = {"kernel_size": 3, "pad_size": 1, "stride1": 2}

CASES = [
    image_case(
        "UpSampling",
        [real(1, 2, 2, 2), real(1, 1, 1, 1)],
        lambda a, b: np.concatenate([repeated(a, 2), repeated(b, 4)], 1),
        scale=2,
        sample_type="nearest",
    ),
    image_case(
        "UpSampling",
        [real(1, 2, 2, 3), real(2, 1, 4, 4)],
        stamped,
        scale=2,
        sample_type="bilinear",
        num_filter=2,
    ),
    image_case(RESIZE, [IMAGES], lambda x: zoomed(x, 7, 3), height=7, width=3),
    image_case(
        RESIZE,
        [IMAGES, Given(np.ones((1, 1, 6, 8)))],
        lambda x, _: zoomed(x, 6, 8, False),
        0,
        mode="like",
        align_corners=False,
    ),
    image_case(
        RESIZE,
        [IMAGES],
        lambda x: zoomed(x, 8, 9),
        0,
        mode="odd_scale",
        scale_height=2,
        scale_width=2,
    ),
    image_case(
        "_contrib_AdaptiveAvgPooling2D", [IMAGES], lambda x: adaptive(x, 2, 3), output_size=(2, 3)
    ),
    image_case("Crop", [IMAGES], lambda x: x[:, :, 1:3, 1:3], h_w=(2, 2), center_crop=True),
    image_case(
        "Crop",
        [IMAGES, Given(np.ones((1, 1, 3, 2)))],
        lambda x, _: x[:, :, 1:, 2:4],
        0,
        offset=(1, 2),
    ),
    image_case("BilinearSampler", [IMAGES, real(2, 2, 3, 3, low=-1.4, high=1.4)], sampled),
    image_case("GridGenerator", [real(2, 6)], affine, **AFFINE),
    image_case("GridGenerator", [IMAGES], flowed, 0, transform_type="warp"),
    image_case(
        "SpatialTransformer",
        [IMAGES, real(2, 6, low=-1, high=1)],
        lambda x, m: sampled(x, affine(m)),
        0,
        sampler_type="bilinear",
        **AFFINE,
    ),
    image_case("im2col", [IMAGES], columns, **WINDOW),
    image_case("col2im", [real(2, 4, 9)], uncolumned, output_size=(4, 5), **WINDOW),
    image_case(
        "Correlation", [IMAGES, IMAGES], lambda a, b: correlated(a, b, np.multiply), **COMPARED
    ),
    image_case(
        "Correlation",
        [IMAGES, IMAGES],
        lambda a, b: correlated(a, b, lambda p, q: abs(p - q)),
        0,
        is_multiply=False,
        **COMPARED,
    ),
    image_case(
        "_contrib_ModulatedDeformableConvolution",
        [real(2, 4, 2, 3), real(2, 8, 2, 2), real(2, 4, 2, 2), real(2, 2, 1, 2), real(2)],
        deformed,
        **DEFORMED,
    ),
    image_case(
        "_contrib_DeformableConvolution",
        [real(2, 4, 2, 3), real(2, 8, 2, 2), real(2, 2, 1, 2)],
        lambda x, o, w: deformed(x, o, np.ones((2, 4)), w, np.zeros(2), True),
        0,
        no_bias=True,
        **DEFORMED,
    ),
]

REFUSALS = [
    Refusal(
        "UpSampling",
        [(1, 1, 2, 2), (1, 1, 3, 3)],
        {"scale": 2, "sample_type": "nearest"},
        "cannot be repeated to a height of 4",
    ),
    Refusal(RESIZE, [(1, 1, 2, 2)], {"mode": "odd_scale"}, "needs scale_height and scale_width"),
    Refusal("Crop", [(1, 1, 2, 2)], {"h_w": (2, 2), "offset": (1, 0)}, "does not fit in data"),
    Refusal("BilinearSampler", [(1, 1, 2, 2), (1, 3, 2, 2)], {}, r"grid has shape.*\(1, 2, 2, 2\)"),
    Refusal(
        "_contrib_DeformableConvolution",
        [(1, 2, 2, 3), (1, 4, 2, 2), (2, 1, 1, 2), (2,)],
        DEFORMED,
        r"offset has shape.*needs \(1, 8, 2, 2\)",
    ),
]
