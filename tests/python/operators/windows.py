"""Layers that slide a window or multiply by a weight."""

import numpy as np

from .case import Case, Given, Refusal, positive, real


def window_option(attributes, name, default):
    return np.array(attributes.get(name, (default,) * len(attributes["kernel"])))


def taps(sizes, attributes):
    """Each offset in the kernel, with the elements of a padded image that it meets."""
    stride, dilate = window_option(attributes, "stride", 1), window_option(attributes, "dilate", 1)
    for offset in np.ndindex(attributes["kernel"]):
        first = offset * dilate
        yield (..., *offset), (..., *map(slice, first, first + (sizes - 1) * stride + 1, stride))


def extent(attributes):
    return (np.array(attributes["kernel"]) - 1) * window_option(attributes, "dilate", 1) + 1


def block_diagonal(weight, groups):
    """The weight of the same convolution without groups."""
    rows, columns = len(weight) // groups, weight.shape[1]
    full = np.zeros((len(weight), columns * groups, *weight.shape[2:]))
    for g, part in enumerate(np.split(weight, groups)):
        full[g * rows : (g + 1) * rows, g * columns : (g + 1) * columns] = part
    return full


def convolve(x, weight, attributes):
    x = np.pad(x, [(0, 0), (0, 0), *((p, p) for p in window_option(attributes, "pad", 0))])
    sizes = (x.shape[2:] - extent(attributes)) // window_option(attributes, "stride", 1) + 1
    return sum(
        np.einsum("nc...,fc->nf...", x[met], weight[tap]) for tap, met in taps(sizes, attributes)
    )


def deconvolve(x, weight, attributes):
    sizes = np.array(x.shape[2:])
    full = (sizes - 1) * window_option(attributes, "stride", 1) + extent(attributes)
    full += window_option(attributes, "adj", 0)
    y = np.zeros((len(x), weight.shape[1], *full))
    for tap, met in taps(sizes, attributes):
        y[met] += np.einsum("nc...,cf->nf...", x, weight[tap])
    pad = window_option(attributes, "pad", 0)
    return y[(..., *map(slice, pad, full - pad))]


def in_layout(function, attributes):
    """Adapts a function of channels-first arrays to the layout among the attributes."""
    if not attributes.get("layout", "").endswith("C"):
        return function
    return lambda *arrays: np.moveaxis(
        function(*(np.moveaxis(a, -1, 1) if a.ndim > 1 else a for a in arrays)), 1, -1
    )


def filtered(operator, data, weight, same_as=None, **attributes):
    apply = convolve if operator == "Convolution" else deconvolve

    def reference(x, w, bias=None):
        y = apply(
            x, block_diagonal(w, attributes.get("num_group", 1)), attributes | (same_as or {})
        )
        return y if bias is None else y + bias.reshape(-1, *[1] * (y.ndim - 2))

    inputs = [real(*data), real(*weight)]
    if not attributes.get("no_bias", operator == "Deconvolution"):
        inputs.append(real(attributes["num_filter"]))
    return Case(operator, inputs, in_layout(reference, attributes), attributes)


def convolution(*shapes, **attributes):
    return filtered("Convolution", *shapes, **attributes)


def deconvolution(*shapes, **attributes):
    return filtered("Deconvolution", *shapes, **attributes)


def pooling(data, summary, sizes, **attributes):
    """`summary` takes a window's elements in the image, and its size counting the margins."""

    def reference(x):
        options = {"kernel": x.shape[2:]} | attributes
        pad = window_option(options, "pad", 0)
        y = np.empty((*x.shape[:2], *sizes))
        for place in np.ndindex(sizes):
            first = place * window_option(options, "stride", 1) - pad
            end = np.minimum(first + options["kernel"], x.shape[2:] + pad)
            inside = x[(..., *map(slice, np.maximum(first, 0), end))].reshape(*x.shape[:2], -1)
            y[(..., *place)] = summary(inside, np.prod(end - first))
        return y

    return Case("Pooling", [data], in_layout(reference, attributes), attributes)


def largest(inside, size):
    return inside.max(-1)


def total(inside, size):
    return inside.sum(-1)


def average(inside, size):
    return inside.sum(-1) / size


def average_inside(inside, size):
    return inside.mean(-1)


def length(p):
    return lambda inside, size: np.linalg.norm(inside, p, -1)


IMAGE = real(2, 2, 5, 6)
STRIDED = {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1)}
FULL = STRIDED | {"pooling_convention": "full"}

CASES = [
    Case(
        "FullyConnected",
        [real(2, 3, 2), real(4, 6), real(4)],
        lambda x, w, b: x.reshape(2, 6) @ w.T + b,
        {"num_hidden": 4},
    ),
    Case(
        "FullyConnected",
        [real(2, 3, 2), real(4, 2)],
        lambda x, w: x @ w.T,
        {"num_hidden": 4, "no_bias": True, "flatten": False},
    ),
    convolution((2, 2, 7), (3, 2, 3), kernel=(3,), num_filter=3, stride=(2,), pad=(2,)),
    convolution((2, 2, 5, 4), (3, 2, 3, 2), kernel=(3, 2), num_filter=3),
    convolution((1, 3, 4, 4), (2, 3, 1, 1), kernel=(1, 1), num_filter=2, stride=(2, 2)),
    convolution((1, 4, 5, 4), (6, 2, 3, 3), num_filter=6, num_group=2, **STRIDED),
    convolution((1, 3, 4, 4), (3, 1, 3, 3), num_filter=3, num_group=3, no_bias=True, **STRIDED),
    convolution((1, 2, 6, 5), (2, 2, 2, 2), kernel=(2, 2), num_filter=2, dilate=(3, 2), pad=(1, 0)),
    convolution((1, 2, 3, 4, 3), (2, 2, 2, 2, 2), kernel=(2, 2, 2), num_filter=2, stride=(1, 2, 1)),
    convolution((2, 5, 4, 2), (3, 3, 3, 2), num_filter=3, layout="NHWC", **STRIDED),
    convolution((2, 5, 2), (3, 2, 2), kernel=(2,), num_filter=3, layout="NWC"),
    deconvolution((2, 2, 4), (2, 3, 3), kernel=(3,), num_filter=3, dilate=(2,), no_bias=False),
    deconvolution((1, 4, 3, 2), (4, 1, 3, 3), num_filter=2, num_group=2, adj=(1, 0), **STRIDED),
    deconvolution((1, 2, 2, 2, 2), (2, 2, 2, 1, 2), kernel=(2, 1, 2), num_filter=2),
    deconvolution(
        (1, 2, 3, 3),
        (2, 2, 3, 3),
        same_as={"pad": (1, 1), "adj": (1, 0)},
        kernel=(3, 3),
        stride=(2, 2),
        num_filter=2,
        target_shape=(6, 5),
    ),
    pooling(IMAGE, largest, (3, 3), **STRIDED),
    pooling(IMAGE, largest, (3, 4), **FULL),
    pooling(IMAGE, average, (4, 4), kernel=(2, 3), pool_type="avg"),
    pooling(IMAGE, average, (3, 4), pool_type="avg", **FULL),
    pooling(IMAGE, average_inside, (3, 4), pool_type="avg", count_include_pad=False, **FULL),
    pooling(IMAGE, total, (3, 3), pool_type="sum", **STRIDED),
    *(
        pooling(positive(1, 2, 5, 6), length(p), (3, 3), pool_type="lp", p_value=p, **STRIDED)
        for p in (1, 2, 3)
    ),
    pooling(IMAGE, largest, (1, 1), global_pool=True),
    pooling(IMAGE, average, (1, 1), global_pool=True, pool_type="avg"),
    pooling(real(2, 2, 7), largest, (3,), kernel=(2,), stride=(3,), pooling_convention="same"),
    pooling(real(1, 2, 3, 4, 3), largest, (2, 3, 2), kernel=(2, 2, 2)),
    pooling(real(2, 5, 6, 2), average, (3, 3), pool_type="avg", layout="NHWC", **STRIDED),
    Case(
        "Pooling",
        [Given(np.ones((1, 1, 2, 2)))],
        lambda x: x[..., :1, :1],
        {"global_pool": True},
        gradient=lambda g, x: g * [[1, 0], [0, 0]],  # only the first of equal maxima
    ),
]

FILTER = {"kernel": (3, 3), "num_filter": 2, "no_bias": True}

REFUSALS = [
    Refusal(
        "FullyConnected",
        [(32, 8, 64), (10, 64), (10,)],
        {"num_hidden": 10},
        r"\(10, 64\).*needs \(10, 512\).*flatten=False",
    ),
    Refusal("Convolution", [(1, 3, 5, 5), (2, 4, 3, 3)], FILTER, r"\(2, 4, 3, 3\).*\(2, 3, 3, 3\)"),
    Refusal("Convolution", [(1, 3, 2, 2), (2, 3, 3, 3)], FILTER, r"\(3, 3\).*larger than data"),
    Refusal("Deconvolution", [(3, 5, 5), (3, 2, 3, 3)], FILTER, r"\(3, 5, 5\).*needs 4 axes"),
    Refusal("Pooling", [(1, 1, 2, 2)], {"kernel": (3, 3)}, r"\(3, 3\) is larger.*size 2"),
    Refusal("Pooling", [(1, 4, 4)], {"kernel": (2, 2)}, r"\(1, 4, 4\).*needs 4 axes"),
    Refusal(
        "Pooling", [(1, 1, 4)], {"kernel": 2, "stride": 0}, r"stride \(0,\) must be at least 1"
    ),
    Refusal("Pooling", [(1, 1, 4)], {"kernel": 2, "pool_type": "lp"}, "1, 2 or 3, not None"),
]
