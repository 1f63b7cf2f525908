"""Operators that map elements: of one array, of two, or of an array and a number."""

import numpy as np
from scipy import special

from .case import DOUBLE, FLOATS, NUMBERS, Case, Given, Refusal, positive, real

ANY = real(3, 7)
POSITIVE = positive(3, 7)
UNIT = real(3, 7, low=-0.9, high=0.9)
HALVES = Given([-2.5, -1.5, -0.5, 0, 0.5, 1.5, 2.5, 0.75, -0.25])

UNARY = [
    (ANY, NUMBERS, {"negative": np.negative, "abs": np.abs, "sign": np.sign, "square": np.square}),
    (ANY, NUMBERS, {"_copy": np.copy, "zeros_like": np.zeros_like, "ones_like": np.ones_like}),
    (ANY, NUMBERS, {"relu": lambda x: np.maximum(x, 0), "floor": np.floor, "ceil": np.ceil}),
    (ANY, FLOATS, {"trunc": np.trunc, "fix": np.trunc, "exp": np.exp, "expm1": np.expm1}),
    (ANY, FLOATS, {"sin": np.sin, "cos": np.cos, "arctan": np.arctan, "arcsinh": np.arcsinh}),
    (ANY, FLOATS, {"sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "erf": special.erf}),
    (ANY, FLOATS, {"degrees": np.degrees, "radians": np.radians, "sigmoid": special.expit}),
    (ANY, FLOATS, {"softsign": lambda x: x / (1 + abs(x))}),
    (POSITIVE, FLOATS, {"log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p}),
    (POSITIVE, FLOATS, {"sqrt": np.sqrt, "cbrt": np.cbrt, "reciprocal": np.reciprocal}),
    (POSITIVE, FLOATS, {"rsqrt": lambda x: x**-0.5, "rcbrt": lambda x: x ** (-1 / 3)}),
    (UNIT, FLOATS, {"tan": np.tan, "arcsin": np.arcsin, "arccos": np.arccos}),
    (UNIT, FLOATS, {"arctanh": np.arctanh}),
    (UNIT, FLOATS[:2], {"erfinv": special.erfinv}),
    (real(3, 7, low=0.2, high=5), FLOATS[:2], {"gamma": special.gamma, "gammaln": special.gammaln}),
    (real(3, 7, low=-1.8, high=-1.2), FLOATS[:2], {"gammaln": special.gammaln}),
    (real(3, 7, low=1.2, high=4), FLOATS, {"arccosh": np.arccosh}),
    (HALVES, FLOATS, {"round": lambda x: np.trunc(x + np.copysign(0.5, x))}),
    (HALVES, FLOATS, {"rint": lambda x: np.ceil(x - 0.5)}),
    (HALVES, NUMBERS, {"logical_not": np.logical_not}),
]

CASES = [
    Case(name, [data], function, dtypes=dtypes)
    for data, dtypes, functions in UNARY
    for name, function in functions.items()
]


def binary(same, broadcast, scalar, function, make=real, dtypes=NUMBERS, reverse=False):
    yield Case(same, [make(3, 5), make(3, 5)], function, dtypes=dtypes)
    yield Case(f"broadcast_{broadcast}", [make(2, 1, 5), make(3, 1)], function, dtypes=dtypes)
    two = {"scalar": 2}
    yield Case(f"_{scalar}_scalar", [make(3, 5)], lambda x: function(x, 2), two, dtypes)
    if reverse:
        yield Case(f"_r{scalar}_scalar", [make(3, 5)], lambda x: function(2, x), two, dtypes)


def wide(*shape):
    return real(*shape, low=-4, high=4)


CASES += [
    *binary("elemwise_add", "add", "plus", np.add),
    *binary("elemwise_sub", "sub", "minus", np.subtract, reverse=True),
    *binary("elemwise_mul", "mul", "mul", np.multiply),
    *binary("elemwise_div", "div", "div", np.divide, positive, FLOATS, reverse=True),
    *binary("_mod", "mod", "mod", np.mod, positive, reverse=True),
    Case("_mod", [Given([7, -7, 7, -7]), Given([3, 3, -3, -3])], np.mod, dtypes=NUMBERS),
    *binary("_power", "power", "power", np.power, positive, FLOATS, reverse=True),
    *binary("_maximum", "maximum", "maximum", np.maximum, wide),
    *binary("_minimum", "minimum", "minimum", np.minimum, wide),
    *binary("_hypot", "hypot", "hypot", np.hypot, dtypes=FLOATS),
]

LEFT, RIGHT = np.indices((4, 4))
COMPARISONS = ("equal", "not_equal", "greater", "greater_equal", "lesser", "lesser_equal")
for name in (*COMPARISONS, "logical_and", "logical_or", "logical_xor"):
    test = getattr(np, name.replace("lesser", "less"))
    CASES += [
        Case(f"_{name}", [Given(LEFT), Given(RIGHT)], test, dtypes=NUMBERS),
        Case(f"broadcast_{name}", [Given(LEFT[:, :1]), Given(RIGHT[0])], test, dtypes=NUMBERS),
        Case(f"_{name}_scalar", [Given(LEFT)], lambda x, f=test: f(x, 2), {"scalar": 2}, NUMBERS),
    ]

CASES += [
    Case("add_n", [ANY] * 3, lambda a, b, c: a + b + c, dtypes=NUMBERS),
    Case("Cast", [ANY], np.copy, {"dtype": "float64"}, NUMBERS, ("float64",)),
    Case("Cast", [ANY], np.trunc, {"dtype": "int32"}, NUMBERS, ("int32",), order=0),
    Case("BlockGrad", [ANY], np.copy, gradient=lambda g, x: 0 * x),
    Case("clip", [ANY], lambda x: np.clip(x, -1, 1), {"a_min": -1, "a_max": 1}, NUMBERS),
    Case(
        "clip",
        [Given([0, 7, 255])],
        lambda x: [np.array([0, 7, 255])],
        {"a_min": -1, "a_max": 300},
        ("uint8",),
    ),
    Case(
        "clip",
        [Given([-1, 0, 0.5, 1, 2])],
        lambda x: np.clip(x, 0, 1),
        {"a_min": 0, "a_max": 1},
        gradient=lambda g, x: g * [0, 1, 1, 1, 0],
    ),
    Case("hard_sigmoid", [wide(3, 7)], lambda x: np.clip(0.2 * x + 0.5, 0, 1)),
    Case("smooth_l1", [ANY], lambda x: special.huber(1, x), {"scalar": 1}),
    Case("smooth_l1", [ANY], lambda x: 4 * special.huber(0.25, x), {"scalar": 2}),
    Case(
        "where",
        [Given([[0.25, 0, -3], [0, 0, 1]], "float32"), real(2, 3), real(2, 3)],
        np.where,
        dtypes=NUMBERS,
    ),
    Case(
        "where",
        [Given([0, 1], "int32"), real(2, 2), real(2, 2)],
        lambda rows, x, y: np.where(rows[:, None], x, y),
    ),
]

CASES += [
    Case(
        "_contrib_quadratic",
        [ANY],
        lambda x: 2 * x * x - x + 3,
        {"a": 2, "b": -1, "c": 3},
        DOUBLE,
        order=1,
    ),
    Case(
        "_contrib_gradientmultiplier",
        [ANY],
        np.copy,
        {"scalar": -2},
        DOUBLE,
        gradient=lambda g, _: -2 * g,
    ),
    Case("_contrib_round_ste", [ANY], np.round, dtypes=DOUBLE, gradient=lambda g, _: g),
    Case("_contrib_sign_ste", [ANY], np.sign, dtypes=DOUBLE, gradient=lambda g, _: g),
    Case("_identity_with_attr_like_rhs", [ANY, ANY], lambda x, _: x, dtypes=DOUBLE, order=1),
    Case("amp_cast", [ANY], np.copy, {"dtype": "float64"}, ("float32",), ("float64",), order=0),
    Case("amp_cast", [ANY], np.copy, {"dtype": "float16"}, ("int32",), order=0),
    Case(
        "amp_multicast",
        [Given([1], "float16"), Given([2], "int64"), ANY],
        lambda *all: list(all),
        {},
        ("float32",),
        (None, "int64", None),
        order=0,
    ),
    Case(
        "amp_multicast",
        [Given([1], "float16"), ANY],
        lambda *all: list(all),
        {"cast_narrow": True},
        ("float32",),
        ("float16", "float16"),
        order=0,
    ),
]

REFUSALS = [
    Refusal("elemwise_add", [(2, 3), (3,)], {}, r"\(2, 3\) and rhs \(3,\).*broadcast_"),
    Refusal("broadcast_mul", [(2, 3), (4,)], {}, r"\(2, 3\) and \(4,\) cannot be broadcast"),
    Refusal("add_n", [(2,), (3,)], {}, r"shape \(3,\).*needs \(2,\)"),
    Refusal("clip", [(2,)], {"a_min": 0}, "'a_max' is required"),
    Refusal("Cast", [(2,)], {"dtype": "float33"}, "expected dtype.*float33"),
    Refusal("where", [(3,), (2, 3), (2, 3)], {}, r"condition has shape \(3,\).*needs \(2, 3\)"),
]
