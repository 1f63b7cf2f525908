"""The functions of src/ir/elementwise.def in ONNX's operators."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._support import Unsupported
from .builder import BOOL, FLOAT32, INT64, Builder, DType, Ref, is_float, number


def working_dtype(dtype: DType) -> DType:
    """Runtimes have little arithmetic on the narrow types."""
    if is_float(dtype):
        return dtype if dtype.kind == "f" else FLOAT32
    return np.dtype(np.int32) if dtype.itemsize < 4 else INT64 if dtype == np.uint32 else dtype


class Math:
    """Adds nodes whose operands have one dtype, which Python's numbers take."""

    def __init__(self, graph: Builder, dtype: DType) -> None:
        self.graph, self.dtype = graph, dtype

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> Ref:
        refs = (number(x, self.dtype) if type(x) in (int, float) else x for x in operands)
        return self.graph(operator, *refs, **attributes)

    def truth(self, a: Ref) -> Ref:
        return self.graph.cast(a, self.dtype, BOOL)


def _trunc(f: Math, a: Ref) -> Ref:
    return f("Where", f("Less", a, 0), f("Ceil", a), f("Floor", a))


def _round(f: Math, a: Ref) -> Ref:
    """Halves go away from zero, where ONNX's go to the even neighbour."""
    whole = _trunc(f, a)
    is_up = f("GreaterOrEqual", f("Abs", f("Sub", a, whole)), 0.5)
    return f("Where", is_up, f("Add", whole, f("Sign", a)), whole)


def _log1p(f: Math, a: Ref) -> Ref:
    """The quotient makes up for what the sum has rounded away."""
    total = f("Add", a, 1)
    kept = f("Sub", total, 1)
    correction = f("Where", f("Equal", kept, a), 1, f("Div", a, kept))
    return f("Where", f("Equal", kept, 0), a, f("Mul", f("Log", total), correction))


def _expm1(f: Math, a: Ref) -> Ref:
    return f("Mul", f("Tanh", f("Mul", a, 0.5)), f("Add", f("Exp", a), 1))


def _may_be_zero(ref: Ref) -> bool:
    return isinstance(ref, str) or not ref.all()


def _divide(f: Math, a: Ref, b: Ref) -> Ref:
    if is_float(f.dtype) or not _may_be_zero(b):
        return f("Div", a, b)
    is_zero = f("Equal", b, 0)
    return f("Where", is_zero, 0, f("Div", a, f("Where", is_zero, 1, b)))


def _mod(f: Math, a: Ref, b: Ref) -> Ref:
    if not is_float(f.dtype):
        return f("Mod", a, f("Where", f("Equal", b, 0), 1, b) if _may_be_zero(b) else b)
    rest = f("Mod", a, b, fmod=1)
    has_wrong_sign = f("Less", f("Mul", f("Sign", rest), f("Sign", b)), 0)
    return f("Where", f("Equal", b, 0), 0, f("Where", has_wrong_sign, f("Add", rest, b), rest))


def _hypot(f: Math, a: Ref, b: Ref) -> Ref:
    sides = f("Abs", a), f("Abs", b)
    long, short = f("Max", *sides), f("Min", *sides)
    ratio = f("Where", f("Equal", long, short), 1, f("Div", short, long))
    return f("Mul", long, f("Sqrt", f("Add", f("Mul", ratio, ratio), 1)))


def _arctan2(f: Math, a: Ref, b: Ref) -> Ref:
    angle = f("Where", f("Equal", a, 0), 0, f("Atan", f("Div", a, f("Abs", b))))
    half_turn = f("Where", f("Less", a, 0), -math.pi, math.pi)
    return f("Where", f("Less", b, 0), f("Sub", half_turn, angle), angle)


_CIRCULAR = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_SAME = {
    **{name: name.capitalize() for name in ("abs", "sign", "floor", "ceil", "sqrt", "exp", "log")},
    **{name: name.capitalize() for name in ("erf", "sigmoid", "softplus", "add")},
    **{name: name.capitalize() for name in _CIRCULAR},
    **{f"arc{name}": f"A{name}" for name in _CIRCULAR},
    **{f"bitwise_{name}": f"Bitwise{name.capitalize()}" for name in ("and", "or", "xor")},
    "subtract": "Sub",
    "multiply": "Mul",
    "power": "Pow",
    "maximum": "Max",
    "minimum": "Min",
}
_FORMULAS: dict[str, Callable[..., Ref]] = {
    "negative": lambda f, a: f("Neg", a) if f.dtype.kind != "u" else f("Sub", 0, a),
    "square": lambda f, a: f("Mul", a, a),
    "relu": lambda f, a: f("Relu", a) if is_float(f.dtype) else f("Max", a, 0),
    "trunc": _trunc,
    "round": _round,
    "cbrt": lambda f, a: f("Mul", f("Sign", a), f("Pow", f("Abs", a), 1 / 3)),
    "expm1": _expm1,
    "log1p": _log1p,
    "log2": lambda f, a: f("Div", f("Log", a), math.log(2)),
    "log10": lambda f, a: f("Div", f("Log", a), math.log(10)),
    "erfc": lambda f, a: f("Sub", 1, f("Erf", a)),
    "divide": _divide,
    "mod": _mod,
    "hypot": _hypot,
    "arctan2": _arctan2,
    "keep_where_positive": lambda f, a, b: f("Where", f("Greater", b, 0), a, 0),
    "select": lambda f, a, b, c: f("Where", f.truth(a), b, c),
    "saturate": lambda f, a, b, c: f("Round", f("Where", f("Greater", a, b), f("Min", a, c), b)),
}
# These give booleans.
_TESTS: dict[str, Callable[..., Ref]] = {
    "is_nan": lambda f, a: f("Not", f("Equal", a, a)),
    "equal": lambda f, a, b: f("Equal", a, b),
    "not_equal": lambda f, a, b: f("Not", f("Equal", a, b)),
    "less": lambda f, a, b: f("Less", a, b),
    "less_equal": lambda f, a, b: f("LessOrEqual", a, b),
    "greater": lambda f, a, b: f("Greater", a, b),
    "greater_equal": lambda f, a, b: f("GreaterOrEqual", a, b),
    "logical_and": lambda f, a, b: f("And", f.truth(a), f.truth(b)),
    "logical_or": lambda f, a, b: f("Or", f.truth(a), f.truth(b)),
    "logical_xor": lambda f, a, b: f("Xor", f.truth(a), f.truth(b)),
}


def apply(graph: Builder, function: str, operands: list[Ref], dtype: DType) -> Ref:
    working = working_dtype(dtype)
    f = Math(graph, working)
    operands = [graph.cast(operand, dtype, working) for operand in operands]
    if function in _TESTS:
        return graph.cast(_TESTS[function](f, *operands), BOOL, dtype)
    if function in _SAME:
        return graph.cast(f(_SAME[function], *operands), working, dtype)
    if function in _FORMULAS:
        return graph.cast(_FORMULAS[function](f, *operands), working, dtype)
    raise Unsupported(f"ONNX has no function {function}")
