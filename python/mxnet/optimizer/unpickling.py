"""Reads the pickle of an optimizer's states, which is 1.9.1's format, without running its code.

A pickle is a program that names functions and calls them. Here it can name only what is listed or
is of a harmless kind, nothing is imported for it, and it can change only the objects that it makes.
"""

import _compat_pickle
import argparse
import collections
import dataclasses
import enum
import functools
import importlib
import io
import pathlib
import pickle
import sys
import types
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ..context import Context
from ..initializer import Initializer
from ..lr_scheduler import LRScheduler
from ..ndarray import NDArray
from ..symbol import Symbol
from .base import Optimizer


class RefusedError(pickle.UnpicklingError):
    """The pickle is whole, but asks for more than states need."""


def _dtype(*arguments: Any) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(arguments[0])
    if dtype.hasobject:  # the bytes of such an array are addresses
        raise RefusedError("it holds a NumPy array of objects")
    return dtype


def _blank_numpy_array(*_: Any) -> np.ndarray[Any, Any]:
    return np.empty(0)


def _numpy_array(data: Any, dtype: Any, shape: Any, order: Any) -> Any:
    return np.frombuffer(data, dtype).reshape(shape, order=order)


def _numpy_scalar(dtype: Any, data: bytes) -> Any:
    return np.frombuffer(data, dtype)[0]


def _bytes_from_text(text: str, encoding: str) -> bytes:
    return text.encode("latin1")  # as protocols 0 to 2 spell bytes


def _blank_object(kind: type, base: type, state: Any) -> Any:
    return object.__new__(kind)  # as protocols 0 and 1 spell an instance


def _enum_member(kind: Any, name: str) -> Any:
    if not isinstance(kind, enum.EnumMeta):  # which early releases of Python 3.11 spell so
        raise RefusedError(f"it would look up the attribute {name!r}")
    return kind[name]


_STAND_INS: dict[str, Callable[..., Any]] = {
    "numpy.dtype": _dtype,
    "numpy.ndarray": _blank_numpy_array,
    "numpy._core.multiarray._reconstruct": _blank_numpy_array,
    "numpy._core.multiarray.scalar": _numpy_scalar,
    "numpy._core.numeric._frombuffer": _numpy_array,
    "builtins.getattr": _enum_member,
    "_codecs.encode": _bytes_from_text,
    "copyreg._reconstructor": _blank_object,
}
_PLAIN: tuple[Any, ...] = (
    *(object, bool, int, float, complex, str, bytes, bytearray, range, slice),
    *(tuple, list, dict, set, frozenset, types.SimpleNamespace, argparse.Namespace),
    *(collections.Counter, collections.OrderedDict, collections.defaultdict, collections.deque),
    pathlib.PosixPath,
)
# What the unpickler calls on the objects that it has made.
_METHODS = ("__setstate__", "add", "append", "extend")
_CODE = (type, types.FunctionType, types.BuiltinFunctionType)


def _is_record(kind: type) -> bool:
    """Whether it is a named tuple or a dataclass that has no code for being built or called."""
    is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
    special = {"__call__", "__del__", "__getattr__", "__setstate__"}
    special |= set() if is_named_tuple else {"__new__"}
    is_plain = not any(special & vars(base).keys() for base in kind.__mro__[:-1])
    return is_plain and (is_named_tuple or dataclasses.is_dataclass(kind))


def _code_used_by(optimizer: Any) -> list[Any]:
    """The classes and functions in an optimizer, such as a scheduler that is merely callable."""
    found, seen, unseen = [], {}, [optimizer]
    while unseen:
        if id(value := unseen.pop()) in seen:
            continue
        seen[id(value)] = value
        found.append(value if isinstance(value, _CODE) else type(value))
        if isinstance(value, dict):
            unseen += value.values()
        elif isinstance(value, list | tuple):
            unseen += value
        elif isinstance(value, functools.partial):
            unseen += value.func, value.args, value.keywords
        elif not isinstance(value, (*_CODE, types.ModuleType)):
            attributes = getattr(value, "__dict__", {})
            unseen += (item for name, item in attributes.items() if name != "param_dict")
    return found


def _imported(module: str, name: str) -> Any:
    if module.startswith("mxnet.") and "__" not in module:
        importlib.import_module(module)  # some of ours are loaded only on demand
    found = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found


# Only the unpickler that is written in Python lets a subclass see each instruction.
_USUAL: dict[int, Any] = pickle._Unpickler.dispatch


class _Unpickler(pickle._Unpickler):
    dispatch: ClassVar[dict[int, Any]] = dict(_USUAL)
    proto: int
    stack: list[Any]

    def __init__(self, data: bytes, optimizer: Any) -> None:
        super().__init__(io.BytesIO(data))
        self._optimizer = optimizer

    @functools.cached_property
    def _in_use(self) -> list[Any]:
        return _code_used_by(self._optimizer)

    def find_class(self, module: str, name: str) -> Any:
        from ..gluon import Parameter  # optimizers of MXNet 1.4 and older were saved with theirs

        if self.proto < 3:  # it has the names of Python 2
            renamed = _compat_pickle.IMPORT_MAPPING.get(module, module), name
            module, name = _compat_pickle.NAME_MAPPING.get((module, name), renamed)
        if stand_in := _STAND_INS.get(f"{module}.{name}".replace("numpy.core.", "numpy._core.")):
            return stand_in
        if (found := _imported(module, name)) is None:
            raise RefusedError(
                f"it names {module}.{name}, which this program has not imported. If that is your "
                "optimizer or scheduler, import it before loading"
            )
        ours = NDArray, Symbol, Context, Parameter, Initializer, Optimizer, LRScheduler
        kinds = (*ours, enum.Enum, np.number, np.bool_)
        if isinstance(found, type) and (
            found in _PLAIN or issubclass(found, kinds) or _is_record(found)
        ):
            return found
        if any(found is used for used in self._in_use):
            return found
        raise RefusedError(
            f"it names {module}.{name}, which is no plain value, array, Optimizer or LRScheduler, "
            "and could run code. If your optimizer uses it, give the optimizer one before loading"
        )

    def _call(self) -> None:
        function, arguments = self.stack[-2:]
        if isinstance(function, type) and issubclass(function, NDArray | Symbol):
            is_allowed = arguments == (None,)  # a number would be taken for an address
        else:
            is_allowed = function in (*_STAND_INS.values(), *_PLAIN, functools.partial) or (
                isinstance(function, type)
                and issubclass(function, Optimizer | LRScheduler | enum.Enum)
            )
        if not is_allowed:
            raise RefusedError(f"it would call {getattr(function, '__qualname__', 'an object')}")
        _USUAL[pickle.REDUCE[0]](self)
        self._check_latest()

    def _allocate(self) -> None:
        kind, arguments = self.stack[-2:]
        if issubclass(kind, NDArray) or (arguments and not issubclass(kind, tuple)):
            raise RefusedError(f"it would call {kind.__qualname__}.__new__")
        _USUAL[pickle.NEWOBJ[0]](self)

    def _set_state(self) -> None:
        target, state = self.stack[-2:]
        if isinstance(target, (*_CODE, enum.Enum)):
            raise RefusedError(f"it would change {target!r}")
        if not isinstance(target, np.dtype):
            _USUAL[pickle.BUILD[0]](self)
            return self._check_latest()
        # NumPy trusts the sizes and flags in the state of a dtype, so that is only compared.
        if state[1:5] != target.__reduce__()[2][1:5]:
            raise RefusedError("it holds a NumPy array with fields, or of another byte order")
        self.stack.pop()

    def _check_latest(self) -> None:
        attributes = getattr(self.stack[-1], "__dict__", {})
        if any(callable(attributes.get(name)) for name in _METHODS):
            raise RefusedError("it would give an object a method")

    def _refuse(self) -> None:
        raise RefusedError("it would call a constructor")

    dispatch |= {pickle.REDUCE[0]: _call, pickle.NEWOBJ[0]: _allocate, pickle.BUILD[0]: _set_state}
    dispatch |= dict.fromkeys(pickle.INST + pickle.OBJ + pickle.NEWOBJ_EX, _refuse)
    dispatch |= dict.fromkeys(pickle.EXT1 + pickle.EXT2 + pickle.EXT4, _refuse)


def unpickle_states(data: bytes, optimizer: Any, source: Any) -> Any:
    """Return what the pickle holds. It may also name whatever ``optimizer`` is made of now."""
    try:
        return _Unpickler(data, optimizer).load()
    except RefusedError as error:
        raise ValueError(f"{source} cannot be loaded: {error}") from None
    except Exception as error:  # a damaged pickle can fail in any way
        raise ValueError(f"{source} is cut short, or holds no optimizer states: {error}") from error
