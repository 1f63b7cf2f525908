"""Activations, normalizations and losses."""

import numpy as np
from scipy import ndimage, special, stats

from .case import DOUBLE, Case, Given, Refusal, positive, real

CUBE = real(2, 3, 4)
MATRIX = real(3, 4)
IMAGE = real(2, 3, 2, 4)
CHANNELS = real(3)


def rectifier(act_type, below, **attributes):
    attributes["act_type"] = act_type
    return Case("LeakyReLU", [CUBE], lambda x: np.where(x > 0, x, below(x)), attributes)


CASES = [
    Case("Activation", [CUBE], function, {"act_type": name})
    for name, function in {
        "relu": lambda x: np.maximum(x, 0),
        "sigmoid": special.expit,
        "tanh": np.tanh,
        "softrelu": lambda x: np.logaddexp(x, 0),
        "softsign": lambda x: x / (1 + abs(x)),
        "log_sigmoid": special.log_expit,
        "mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    }.items()
]

CASES += [
    rectifier("leaky", lambda x: 0.1 * x, slope=0.1),
    rectifier("elu", lambda x: 0.25 * np.expm1(x)),
    Case(
        "LeakyReLU",
        [Given([0, 1000])],
        np.copy,
        {"act_type": "elu"},
        gradient=lambda g, x: g * [0.25, 1],
    ),
    Case(
        "LeakyReLU",
        [CUBE],
        lambda x: 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x)),
        {"act_type": "selu"},
    ),
    Case("LeakyReLU", [CUBE], lambda x: x * stats.norm.cdf(x), {"act_type": "gelu"}),
    *(
        Case(
            "LeakyReLU",
            [CUBE, gamma],
            lambda x, gamma: np.where(x > 0, x, x * gamma[:, None]),
            {"act_type": "prelu"},
        )
        for gamma in (CHANNELS, real(1))
    ),
    Case(
        "LeakyReLU",
        [CUBE],
        lambda x: [np.where(x > 0, x, 0.3 * x), np.where(x > 0, 1, 0.3)],
        {"act_type": "rrelu", "lower_bound": 0.2, "upper_bound": 0.4},
    ),
    Case("Dropout", [CUBE], np.copy),
    Case("Dropout", [CUBE], np.copy, {"p": 0}, training=True),
]


def standardized(x, axes, eps):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


def batch_norm(data, training, **attributes):
    axis, eps = attributes.get("axis", 1), attributes.get("eps", 1e-3)
    by_batch = training and not attributes.get("use_global_stats")

    def statistics(x):
        rows = np.moveaxis(x, axis, -1).reshape(-1, 3)
        return rows.mean(0), rows.var(0)

    def reference(x, gamma, beta, *running):
        mean, variance = statistics(x) if by_batch else running
        gamma = 1 if attributes.get("fix_gamma", True) else gamma
        y = (np.moveaxis(x, axis, -1) - mean) / np.sqrt(variance + eps) * gamma + beta
        y = np.moveaxis(y, -1, axis)
        return [y, mean, (variance + eps) ** -0.5] if attributes.get("output_mean_var") else y

    def updates(x, gamma, beta, *running):
        kept = attributes.get("momentum", 0.9) if by_batch else 1
        blended = {3 + i: kept * running[i] + (1 - kept) * statistics(x)[i] for i in range(2)}
        is_fixed = training and attributes.get("fix_gamma", True)
        return blended | ({1: np.ones_like(gamma)} if is_fixed else {})

    inputs = [data, CHANNELS, CHANNELS, Given([0.5, -1, 0]), Given([1, 0.5, 2])]
    case = Case("BatchNorm", inputs, reference, attributes, updates=updates, training=training)
    if attributes.get("output_mean_var"):
        case.dtypes = ("float32", "float64")
    return case


def group_norm(x, gamma, beta):
    groups = x.reshape(2, 2, -1)
    y = standardized(groups, 2, 1e-5) * gamma[:, None] + beta[:, None]
    return [y.reshape(x.shape), groups.mean(2), np.sqrt(groups.var(2) + 1e-5)]


def layer_norm(x, gamma, beta):
    y = standardized(x, 1, 0.1) * gamma[:, None] + beta[:, None]
    return [y, x.mean(1, keepdims=True), np.sqrt(x.var(1, keepdims=True) + 0.1)]


CASES += [
    batch_norm(IMAGE, False, fix_gamma=False),
    batch_norm(IMAGE, False),
    batch_norm(IMAGE, True),
    batch_norm(IMAGE, True, fix_gamma=False, momentum=0.5, eps=1e-5),
    batch_norm(IMAGE, True, fix_gamma=False, use_global_stats=True),
    batch_norm(real(5, 3), True, fix_gamma=False, output_mean_var=True),
    batch_norm(real(2, 4, 3), True, fix_gamma=False, axis=-1),
    Case(
        "BatchNorm",
        [Given([[1e4], [1e4 + 1], [1e4 + 2]]), *map(Given, ([1], [0], [0], [1]))],
        lambda x, *rest: standardized(x, 0, 1e-3),  # the mean square less the squared mean fails
        dtypes=("float32",),
        updates=lambda *inputs: {3: [1000.1], 4: [0.9 + 0.2 / 3]},
        training=True,
    ),
    Case("LayerNorm", [CUBE, real(4), real(4)], lambda x, g, b: standardized(x, -1, 1e-5) * g + b),
    Case(
        "LayerNorm",
        [CUBE, CHANNELS, CHANNELS],
        layer_norm,
        {"axis": 1, "eps": 0.1, "output_mean_var": True},
    ),
    Case(
        "InstanceNorm",
        [IMAGE, CHANNELS, CHANNELS],
        lambda x, g, b: standardized(x, (2, 3), 1e-3) * g[:, None, None] + b[:, None, None],
    ),
    Case(
        "GroupNorm",
        [real(2, 4, 3), real(2), real(2)],
        group_norm,
        {"num_groups": 2, "output_mean_var": True},
    ),
    Case(
        "GroupNorm",
        [real(2, 4, 3), real(4), real(4)],
        lambda x, gamma, beta: (
            group_norm(x, np.ones(2), np.zeros(2))[0] * gamma[:, None] + beta[:, None]
        ),
        {"num_groups": 2},
    ),
    *(
        Case(
            "L2Normalization",
            [IMAGE],
            lambda x, axes=axes: x / np.sqrt(np.sum(x * x, axes, keepdims=True) + 1e-10),
            {"mode": mode},
        )
        for mode, axes in {"instance": (1, 2, 3), "channel": 1, "spatial": (2, 3)}.items()
    ),
    Case(
        "LRN",
        [real(2, 5, 2, 2)],
        lambda x: x / (2 + 0.5 * ndimage.uniform_filter1d(x * x, 3, 1, mode="constant")) ** 0.75,
        {"nsize": 3, "alpha": 0.5},
    ),
]


def softmax_within(x, lengths):
    y = np.zeros_like(x)
    for row, length in enumerate(lengths):
        if length:
            y[row, :length] = special.softmax(x[row, :length])
    return y


CASES += [
    Case("softmax", [CUBE], lambda x: special.softmax(x, -1)),
    Case("softmax", [Given([[1000, 1001, -1000]])], special.softmax),
    Case("softmax", [CUBE], lambda x: special.softmax(x / 2, 1), {"axis": 1, "temperature": 2}),
    Case(
        "softmax",
        [MATRIX],
        lambda x: special.softmax(x, -1),
        {"dtype": "float64"},
        output_dtypes=("float64",),
    ),
    Case("softmax", [MATRIX, Given([2, 0, 4], "int32")], softmax_within, {"use_length": True}),
    Case("log_softmax", [CUBE], lambda x: special.log_softmax(x, 0), {"axis": 0}),
    Case("log_softmax", [Given([[1000, 1001, -1000]])], special.log_softmax),
    Case("softmin", [CUBE], lambda x: special.softmax(-x, -1)),
    Case("SoftmaxActivation", [CUBE], lambda x: special.softmax(x, -1)),
    Case("SoftmaxActivation", [CUBE], lambda x: special.softmax(x, 1), {"mode": "channel"}),
    Case(
        "softmax_cross_entropy",
        [Given([[0, 100]]), Given([0])],
        lambda x, label: -np.log(1e-8),
        gradient=lambda g, x, label: g * [[-1, 1]],
    ),
    Case(
        "softmax_cross_entropy",
        [MATRIX, Given([3, 0, 1])],
        lambda x, label: -special.log_softmax(x, 1)[range(3), [3, 0, 1]].sum(),
    ),
]


def softmax_output(data, label, divisor, axis=1, **attributes):
    def gradient(g, x, label):
        alpha = attributes.get("smooth_alpha", 0)
        classes = x.shape[axis]
        hot = label[..., None] == range(classes)
        error = special.softmax(np.moveaxis(x, axis, -1), -1)
        error -= np.where(hot, 1 - alpha, alpha / (classes - 1))
        if attributes.get("use_ignore"):
            error[label == -1] = 0
        return np.moveaxis(error, -1, axis) / divisor * (g if attributes.get("out_grad") else 1)

    inputs = [data, Given(label)]
    return Case(
        "SoftmaxOutput",
        inputs,
        lambda x, _: special.softmax(x, axis),
        attributes,
        gradient=gradient,
    )


PIXELS = [[0, 2, -1, 1], [-1, 1, 1, -1]]
MULTI = {"multi_output": True, "use_ignore": True}

CASES += [
    softmax_output(MATRIX, [3, 0, 1], 1),
    softmax_output(MATRIX, [3, 0, 1], 1.5, grad_scale=2, normalization="batch"),
    softmax_output(MATRIX, [3, -1, 1], 2, use_ignore=True, normalization="valid"),
    softmax_output(MATRIX, [3, 0, 1], 1, smooth_alpha=0.25, out_grad=True),
    softmax_output(CUBE, PIXELS, 4, **MULTI),
    softmax_output(CUBE, PIXELS, 8, normalization="batch", **MULTI),
    softmax_output(CUBE, PIXELS, 5, normalization="valid", **MULTI),
    softmax_output(CUBE, [[0, 1, 2], [3, 3, 0]], 6, -1, preserve_shape=True, normalization="batch"),
    Case(
        "SoftmaxOutput",
        [MATRIX, positive(3, 4)],
        lambda x, _: special.softmax(x, 1),
        {"grad_scale": 3},
        gradient=lambda g, x, label: 3 * (special.softmax(x, 1) - label),
    ),
    Case(
        "LinearRegressionOutput",
        [MATRIX, MATRIX],
        lambda x, _: x,
        {"grad_scale": 2},
        gradient=lambda g, x, label: (x - label) * 2 / 4,
    ),
    Case(
        "MAERegressionOutput",
        [real(5, 1), real(5)],
        lambda x, _: x,
        gradient=lambda g, x, label: np.sign(x - label[:, None]),
    ),
    Case(
        "LogisticRegressionOutput",
        [MATRIX, MATRIX],
        lambda x, _: special.expit(x),
        gradient=lambda g, x, label: (special.expit(x) - label) / 4,
    ),
    Case("make_loss", [MATRIX], np.copy, gradient=lambda g, x: np.ones_like(x)),
    *(
        Case(
            "MakeLoss",
            [Given([[1, 2, 0], [-1, 0.25, 3]])],
            np.copy,
            {"grad_scale": 5, "valid_thresh": 0.5, "normalization": normalization},
            gradient=lambda g, x, divisor=divisor: np.full_like(x, 5 / divisor),
        )
        for normalization, divisor in {"null": 1, "batch": 2, "valid": 3}.items()
    ),
]


def hinge_gradient(power):
    def gradient(_, x, label):
        side = np.where(np.arange(x.shape[1]) == label[:, None], 1, -1)
        shortfall = 1.5 - side * x
        return -2 * side * power * shortfall ** (power - 1) * (shortfall > 0)

    return gradient


def running_mean(x, past):
    return past / 2 + x.mean(0) / 2


def sparseness_gradient(g, x, past):
    mean = running_mean(x, past)
    return g + 2 * (0.9 / (1 - mean) - 0.1 / mean)


STATISTICS = [CHANNELS, CHANNELS, Given([0.5, -1, 0]), Given([1, 0.5, 2])]
HINGE = {"margin": 1.5, "regularization_coefficient": 2}

CASES += [
    Case(
        "SVMOutput",
        [MATRIX, Given([0, 3, 1])],
        lambda x, _: x,
        HINGE,
        DOUBLE,
        gradient=hinge_gradient(2),
    ),
    Case(
        "SVMOutput",
        [MATRIX, Given([0, 3, 1])],
        lambda x, _: x,
        HINGE | {"use_linear": True},
        DOUBLE,
        gradient=hinge_gradient(1),
    ),
    Case(
        "IdentityAttachKLSparseReg",
        [real(3, 2, low=0, high=1), Given([0.25, 0.5])],
        lambda x, _: x,
        {"penalty": 2, "momentum": 0.5},
        DOUBLE,
        gradient=sparseness_gradient,
        updates=lambda *inputs: {1: running_mean(*inputs)},
        training=True,
    ),
    Case(
        "_contrib_BatchNormWithReLU",
        [real(4, 3), *STATISTICS],
        lambda x, _, beta, m, v: np.maximum((x - m) / np.sqrt(v + 1e-3) + beta, 0),
        dtypes=DOUBLE,
        order=0,
    ),
    Case(
        "_contrib_SyncBatchNorm",
        [real(4, 3), *STATISTICS],
        lambda x, _, beta, *running: [standardized(x, 0, 1e-3) + beta, x.mean(0), x.var(0)],
        {"key": "layer", "momentum": 0, "output_mean_var": True},
        DOUBLE,
        order=0,
        updates=lambda x, *_: {1: np.ones(3), 3: x.mean(0), 4: x.var(0)},
        training=True,
    ),
]

REFUSALS = [
    Refusal("Activation", [(2,)], {"act_type": "swish"}, r"relu\|sigmoid.*but got 'swish'"),
    Refusal("LeakyReLU", [(2, 3), (4,)], {"act_type": "prelu"}, r"\(4,\), but data \(2, 3\) needs"),
    Refusal("Dropout", [(2,)], {"p": 1.5}, "p must be from 0 to 1, not 1.5"),
    Refusal("BatchNorm", [(2, 3), *[(3,)] * 3, (4,)], {}, r"moving_var.*\(4,\).*needs \(3,\)"),
    Refusal("BatchNorm", [(2, 3), (3,), (3,)], {}, "expected 5 inputs.*but got 3"),
    Refusal("LayerNorm", [(2, 3), (2,), (3,)], {}, r"gamma has shape \(2,\).*needs \(3,\)"),
    Refusal("InstanceNorm", [(2, 3), (3,), (3,)], {}, r"\(2, 3\), but needs at least 3 axes"),
    Refusal("GroupNorm", [(2, 3, 4), (2,), (2,)], {"num_groups": 2}, "3 channels.*num_groups=2"),
    Refusal("LRN", [(1, 3, 2, 2)], {"nsize": 2}, "positive and odd, not 2"),
    Refusal("softmax", [(2, 3), (3,)], {"use_length": True}, r"length.*\(3,\).*needs \(2,\)"),
    Refusal("SoftmaxOutput", [(2, 3), (3,)], {}, r"label has shape \(3,\).*needs \(2,\)"),
    Refusal("LinearRegressionOutput", [(2, 3), (2,)], {}, r"label.*\(2,\).*needs \(2, 3\)"),
]
