"""Makes up calls, as text in which ``A(shape, dtype, seed)`` is an array."""

import contextlib
import inspect
import random
import re
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import mxnet as mx

DTYPES = ("float32",) * 4 + ("float64", "float16", "int32", "int64", "int8", "uint8", "bool")
SHAPES = ((1,), (3,), (1, 3), (2, 3), (3, 3), (2, 1, 3), (2, 3, 4), (1, 2, 4, 4))
# NumPy-shape mode has these too.
EDGE_SHAPES = ((), (), (0,), (2, 0))

# Their results are random or undefined, they take code, or they write to their inputs.
_LEFT_OUT = re.compile(
    "random|sample|shuffle|uniform|normal$|Dropout|Custom|update|empty|reset|genfromtxt|memory|dlpack"
    "|quantize|calibrate|intgemm|dgl|edge_id|tvm"  # INT8 is tested apart; the rest are absent
)
_MODULE = re.compile("^_(contrib|image|linalg)_")
_AXES = (0, 1, 2, -1, -2)
_BY_TYPE: dict[str, tuple[Any, ...]] = {
    "bool": (True, False),
    "int": (0, 1, 2, 3),
    "float": (0.0, 0.5, 2.0, -1.5),
    "dtype": ("float32", "float64", "int32"),
    "tuple": ((1,), (2,), (0, 1), (1, 1), (2, 2), (3, 2), (-1,)),
}
_BY_NAME: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(["axis", "axis1", "axis2", "dim", "source", "destination"], _AXES),
    **dict.fromkeys(["k", "offset", "shift", "decimals", "obj"], (0, 1, -1, 2)),
    **dict.fromkeys(["n", "N", "M", "num", "repeats", "ddof", "minlength"], (0, 1, 2, 3)),
    **dict.fromkeys(["shape", "newshape", "new_shape", "reps"], ((), (3,), (2, 3), (-1,), (3, 2))),
    **dict.fromkeys(["fill_value", "a_min", "a_max", "start", "stop", "q"], (0, 1, 0.5, 3)),
    "indices_or_sections": (1, 2, 3, (1,), (1, 5)),
    "keepdims": _BY_TYPE["bool"],
    "dtype": _BY_TYPE["dtype"],
}
_ARRAYS = "a b x y x1 x2 m A arr ary ar array values condition p indices".split()  # noqa: SIM905
_SEQUENCES = ("seq", "arrays", "tup")


class _Arrays:
    """The operands of one call, which mostly share a shape and a dtype."""

    def __init__(self, dice: random.Random, has_edges: bool) -> None:
        self._dice, self._shapes = dice, SHAPES + EDGE_SHAPES * has_edges
        self.shape, self._dtype = dice.choice(self._shapes), dice.choice(DTYPES)

    def __call__(self, fitting: tuple[int, ...] | None = None) -> str:
        dice = self._dice
        shape: tuple[int, ...] = self.shape if dice.random() < 0.8 else dice.choice(self._shapes)
        shape = shape if fitting is None or dice.random() < 0.05 else fitting
        dtype = self._dtype if dice.random() < 0.9 else dice.choice(DTYPES)
        return f"A({shape}, {dtype!r}, {dice.randrange(100)})"


def _attributes(operator: Any, dice: random.Random) -> dict[str, Any]:
    drawn = {}
    for info in operator.attributes:
        kind = next((kind for kind in reversed(_BY_TYPE) if kind in info.type), "")
        choices = info.choices or (_AXES if info.name in ("axis", "dim") else _BY_TYPE.get(kind))
        if choices and (info.default is None or dice.random() < 0.4):
            drawn[info.name] = dice.choice(choices)
    return drawn


def _fitting_shapes(name: str, first: tuple[int, ...], attributes: dict[str, Any]) -> list[Any]:
    """The shapes of the inputs, or None for a free one. Chance would seldom find a weight's."""
    symbol = attrgetter(name)(mx.sym)(mx.sym.var("first", shape=first), **attributes)
    arguments, _, states = symbol.infer_shape_partial()
    return [shape if shape and all(shape) else None for shape in arguments + states]


def _classic_call(operator: Any, name: str, dice: random.Random) -> str:
    has_edges = dice.random() < 0.3
    # Most draws are malformed for a layer, so three calls in four look for one that is not.
    for _ in range(1 if dice.random() < 0.25 else 50):
        array, attributes = _Arrays(dice, has_edges), _attributes(operator, dice)
        shapes = [None] * (2 if operator.variadic else len(operator.inputs))
        if operator.variadic or not shapes:
            break
        with contextlib.suppress(mx.MXNetError), mx.np_shape(has_edges):
            shapes = _fitting_shapes(name, array.shape, attributes)
            break
    arguments = list(map(array, shapes))
    if operator.inputs[-1:] == ["im_info"]:
        arguments[-1] = f"{arguments[-1]}.abs() * 8 + 4"  # an image's size and scale are positive
    arguments += (f"{key}={value!r}" for key, value in attributes.items())
    return f"{'np_shape: ' * has_edges}nd.{name}({', '.join(arguments)})"


def _numpy_call(name: str, function: Any, dice: random.Random) -> str | None:
    array, arguments = _Arrays(dice, has_edges=True), []
    for parameter in inspect.signature(function).parameters.values():
        is_needed = parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD
        if parameter.name in _BY_NAME:
            value = repr(dice.choice(_BY_NAME[parameter.name]))
            if is_needed or dice.random() < 0.5:
                arguments.append(value if is_needed else f"{parameter.name}={value}")
        elif not is_needed:
            continue
        elif parameter.name in _SEQUENCES:
            arguments.append(f"[{array()}, {array()}]")
        elif parameter.name == "x2" and dice.random() < 0.3:
            arguments.append(repr(dice.choice((2, -1, 0.5))))
        elif parameter.name in _ARRAYS or parameter.kind == parameter.VAR_POSITIONAL:
            arguments.append(array())
        else:
            return None
    return f"np.{name}({', '.join(arguments)})"


def generate(seed: int, count: int) -> Iterator[str]:
    """Yield so many calls of each function."""
    functions = mx.np._FUNCTIONS | {
        f"linalg.{name}": function
        for name, function in mx.np._dispatch.own_functions(mx.np.linalg).items()
    }
    for operator in mx._core.all_operators():
        names = _MODULE.sub(r"\1.", operator.name), *operator.aliases
        name = next((name for name in names if name[0] != "_"), "")
        if name and not _LEFT_OUT.search(operator.name):
            dice = random.Random(f"{seed} {name}")
            yield from (_classic_call(operator, name, dice) for _ in range(count))
    for name, function in functions.items():
        if not _LEFT_OUT.search(name):
            dice = random.Random(f"{seed} np.{name}")
            yield from filter(None, (_numpy_call(name, function, dice) for _ in range(count)))
