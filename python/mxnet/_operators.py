"""Turns the library's operator definitions into the functions of ``mx.nd`` and ``mx.sym``."""

import ast
import functools
import inspect
from collections.abc import Callable, Iterator, MutableMapping
from typing import Any

from . import _core
from ._operator_docs import docstring

Function = Callable[..., Any]

# The prefix of an operator's name decides which submodule also holds it, without that prefix.
_SUBMODULES = ("contrib", "linalg", "image", "random", "sparse")

# The array and Symbol methods that pass themselves to the operator of the same name.
METHODS = """abs arccos arccosh arcsin arcsinh arctan arctanh argmax argmax_channel argmin argsort
    broadcast_axes cbrt ceil clip cos cosh degrees depth_to_space diag exp expm1 fix flip floor log
    log10 log1p log2 log_softmax max mean min nanprod nansum norm one_hot ones_like pad pick prod
    radians rcbrt reciprocal relu repeat reshape_like rint round rsqrt shape_array sigmoid sign sin
    sinh size_array slice slice_axis slice_like softmax softmin sort space_to_depth split sqrt
    square sum swapaxes take tan tanh tile topk transpose trunc zeros_like""".split()  # noqa: SIM905
# An array has its own forms of these.
_REARRANGING = ("broadcast_like", "broadcast_to", "expand_dims", "flatten", "reshape", "squeeze")
SYMBOL_METHODS = [*METHODS, *_REARRANGING]


def places(name: str) -> Iterator[tuple[str, str]]:
    yield ("_internal" if name.startswith("_") else "op"), name
    for submodule in _SUBMODULES:
        if name.startswith(f"_{submodule}_"):
            yield submodule, name.removeprefix(f"_{submodule}_")


def _default(spelled: str | None) -> Any:
    if spelled is None:
        return None
    try:
        return ast.literal_eval(spelled)
    except (ValueError, SyntaxError):
        return spelled


@functools.cache
def _signature(name: str, extras: tuple[str, ...]) -> inspect.Signature:
    operator, parameter = _core.find_operator(name), inspect.Parameter
    named = dict.fromkeys(operator.inputs)
    named |= {info.name: _default(info.default) for info in operator.attributes}
    named |= dict.fromkeys(extras)
    kind = parameter.KEYWORD_ONLY if operator.variadic else parameter.POSITIONAL_OR_KEYWORD
    leading = [parameter("data", parameter.VAR_POSITIONAL)] if operator.variadic else []
    return inspect.Signature(leading + [parameter(n, kind, default=d) for n, d in named.items()])


def describe(
    function: Function, operator: _core.Operator, name: str, module: str, extras: tuple[str, ...]
) -> None:
    function.__name__ = function.__qualname__ = name
    function.__module__ = module
    function.__doc__ = docstring(operator.name, extras)
    vars(function).update(__signature__=_signature(operator.name, extras), _operator=operator.name)


def publish(
    namespace: MutableMapping[str, Any],
    make_function: Callable[[_core.Operator], Function],
    extras: tuple[str, ...],
) -> list[str]:
    """Fill a module, given as its ``globals()``, with the operators that belong in it.

    The last part of the module's name says which those are. What it defines itself is kept.
    ``extras`` names the parameters that follow the attributes. Returns the names of the operators.
    """
    module = namespace["__name__"]
    names = []
    for operator in _core.all_operators():
        for spelling in (operator.name, *operator.aliases):
            for place, name in places(spelling):
                if not module.endswith(f".{place}"):
                    continue
                names.append(name)
                if name not in namespace:
                    namespace[name] = make_function(operator)
                    describe(namespace[name], operator, name, module, extras)
    return names
