"""Makes the functions that apply operators to symbols."""

import functools
from collections.abc import MutableMapping
from itertools import takewhile
from typing import Any

from .. import _core, _operators
from .._hooks import attribute_text
from ..attribute import AttrScope
from ..name import NameManager
from .base import SymbolBase

_EXTRAS = ("name", "attr", "out")


class _Composer:
    """Sorts Python's arguments into inputs and attributes, by MXNet's calling convention."""

    def __init__(self, operator: _core.Operator) -> None:
        self.operator = operator
        self.inputs = operator.inputs
        self.parameters = [*self.inputs, *(info.name for info in operator.attributes), *_EXTRAS]
        # For these, None is no value that a file could hold, so it means "left out".
        self.never_none = {"ctx", "dtype", *self.inputs} | {
            info.name
            for info in operator.attributes
            if info.type in ("bool", "int", "float", "str", "dtype")
        }

    def __call__(self, hint: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        positional = []
        if self.operator.variadic:
            positional = [self._handle(position, value) for position, value in enumerate(args)]
        else:
            # As with arrays, these fill the inputs that the attributes leave.
            leading = list(takewhile(lambda value: isinstance(value, SymbolBase), args))
            kwargs = self._all_by_name(args, kwargs)
            positional = [self._handle(key, kwargs.pop(key)) for key in self.inputs[: len(leading)]]
        name = NameManager._current.value.get(kwargs.pop("name", None), hint)
        if not isinstance(name, str):
            raise TypeError(f"{self.operator.name}: name must be a string, not {name!r}")
        scoped = AttrScope._current.value.get(kwargs.pop("attr", None))
        kwargs.pop("out", None)
        named, attributes = {}, {}
        for key, value in kwargs.items():
            if value is None and key in self.never_none:
                continue
            if key in self.inputs or isinstance(value, SymbolBase):
                named[key] = self._handle(key, value)
            else:
                attributes[key] = attribute_text(value)
        attributes |= {key: str(value) for key, value in scoped.items()}
        handle = _core.Symbol.compose(self.operator, name, attributes, positional, named, [])
        for_numpy = SymbolBase.numpy_class in map(type, (*args, *kwargs.values()))
        return (SymbolBase.numpy_class if for_numpy else SymbolBase.result_class)(handle)

    def _all_by_name(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        if len(args) > len(self.parameters):
            raise TypeError(f"{self.operator.name}: too many positional arguments")
        by_position = dict(zip(self.parameters, args, strict=False))
        for key, value in by_position.items():
            if key in kwargs:
                raise TypeError(f"{self.operator.name}: '{key}' is given twice")
            if isinstance(value, SymbolBase) and key not in self.inputs:
                raise TypeError(
                    f"{self.operator.name}: too many symbols; its inputs are {self.inputs}"
                )
        return by_position | kwargs

    def _handle(self, key: str | int, value: Any) -> _core.Symbol:
        if not isinstance(value, SymbolBase):
            # 1.9.1 checks this with an assert statement, and callers catch that.
            raise AssertionError(
                f"{self.operator.name}: input {key!r} must be a Symbol, "
                f"but got {type(value).__name__}"
            )
        return value.handle


@functools.cache
def _composer(operator: str) -> _Composer:
    return _Composer(_core.find_operator(operator))


def compose(operator: str, hint: str, /, *args: Any, **kwargs: Any) -> Any:
    """Apply an operator. Without a name, the node is called ``hint`` and a number."""
    return _composer(operator)(hint, args, kwargs)


def _make_function(operator: _core.Operator) -> _operators.Function:
    def function(*args: Any, **kwargs: Any) -> Any:
        # Each spelling of an operator numbers its nodes apart: cast0, but also identity0.
        return compose(operator.name, function.__name__.lower(), *args, **kwargs)

    return function


def publish(namespace: MutableMapping[str, Any]) -> list[str]:
    return _operators.publish(namespace, _make_function, _EXTRAS)
