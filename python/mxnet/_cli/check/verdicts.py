"""Looks names up in mxrt itself, so that the report is true of the installed version."""

import ast
import functools
import importlib
import inspect
import warnings
from collections.abc import Iterator
from difflib import get_close_matches
from types import ModuleType
from typing import Any

import numpy as np

from ... import _saved_models, ndarray, symbol
from ...base import MXNetError
from .findings import Kind
from .scopes import HYBRID, Name, Use

Verdict = tuple[Kind, str]
ROOTS = "mxnet", "numpy", "horovod", "byteps", HYBRID

_UNKNOWN = object()
_PLUGINS = {("horovod", "mxnet"), ("byteps", "mxnet")}
_FIRST_OPSET = 13
_SERVERS = "needs parameter servers, which mxrt lacks. Use 'dist_sync'."
_DIFFERENCES = {
    "random.seed": "a seed gives other numbers than in MXNet, from the same distributions",
    "contrib.amp.init": "arrays stay float32, and only the operands of products are rounded",
}


class _Missing(Exception):
    """Its argument is the name up to the part that is missing, and then what should hold that."""


def _member(owner: Any, attribute: str) -> Any:
    if not isinstance(owner, ModuleType | type):
        return _UNKNOWN  # an instance may get attributes as the program runs
    try:
        return getattr(owner, attribute)
    except AttributeError:
        if isinstance(owner, type):
            raise
    try:
        return importlib.import_module(name := f"{owner.__name__}.{attribute}")
    except ImportError as error:
        if error.name == name:
            raise AttributeError(attribute) from None
        return _UNKNOWN  # it is there, but needs another package


def look_up(name: Name, root: Any = None) -> Any:
    """Only modules of mxrt and NumPy are imported, whatever the name is."""
    found = root or importlib.import_module(name[0])
    for length, attribute in enumerate(name[1:], 2):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                found = _member(found, attribute)
        except AttributeError:
            raise _Missing(name[:length], found) from None
    return found


def public_names(name: Name) -> list[str]:
    """What ``from name import *`` brings."""
    try:
        module = look_up(name) if name[0] == "mxnet" else None
    except _Missing:
        return []
    own = getattr(module, "__all__", dir(module)) if isinstance(module, ModuleType) else []
    return [each for each in own if each[0] != "_"]


@functools.cache
def _meaning(name: Name) -> tuple[Any, str]:
    """The thing, or else a complaint."""
    try:
        if name[0] != HYBRID:
            return look_up(name if name[0] == "mxnet" else name[:2]), ""
        try:
            return look_up(name, ndarray), ""
        except _Missing:
            return look_up(name, symbol), ""
    except _Missing as error:
        part, owner = error.args
    if name[0] == "numpy":
        return None, f"{'.'.join(part)} is not in NumPy {np.__version__}"
    similar = "".join(
        f". Did you mean {x}?" for x in get_close_matches(part[-1], dir(owner), 1, 0.8)
    )
    return None, f"{'.'.join(part)} does not exist in mxrt{similar}"


def is_missing(name: Name) -> bool:
    return name[0] == "mxnet" and bool(_meaning(name)[1])


def _literal(call: ast.Call, keyword: str) -> Any:
    values = (each.value for each in call.keywords if each.arg == keyword)
    return getattr(next(values, None), "value", None)


@functools.cache
def _keywords(function: Any) -> set[str] | None:
    """The keywords that it takes, unless it takes any."""
    if "__signature__" in getattr(function, "__dict__", ()):
        return None  # an operator takes hints too
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        return None
    names = {each.name for each in parameters}
    return names | {"device"} if "ctx" in names else names


def _refusal(thing: Any) -> str | None:
    """What a call would say, if it can only fail."""
    if not inspect.isfunction(thing):
        return None
    if thing.__module__ == "mxnet._unsupported":
        return (thing.__doc__ or "").removeprefix("Not supported. ")
    if (thing.__doc__ or "").startswith(_saved_models.POSTPONED):
        try:
            thing()
        except (MXNetError, NotImplementedError) as error:
            return str(error).partition(". ")[2]
    return None


def judge(use: Use, assigned: set[Name]) -> Iterator[Verdict]:
    """``assigned`` holds the names that the project adds to modules itself, or does without."""
    text = ".".join(use.name)
    if use.name[0] in ("horovod", "byteps"):
        if use.name[:2] in _PLUGINS and len(use.name) == 2:
            yield "lacking", f"{text} is built against MXNet's internals. Import mxnet.horovod."
        return
    if any(use.name[:length] in assigned for length in range(2, len(use.name) + 1)):
        return
    thing, complaint = _meaning(use.name)
    if complaint:
        yield "lacking", complaint
    elif use.name[0] == "numpy":
        return
    elif (advice := _refusal(thing)) is not None:
        yield "lacking", f"{text} is not supported. {advice}"
    elif use.call is not None and (inspect.isfunction(thing) or inspect.isclass(thing)):
        yield from _judge_arguments(text, thing, use.call)


def _judge_arguments(text: str, thing: Any, call: ast.Call) -> Iterator[Verdict]:
    def is_called(name: str) -> bool:
        return thing is _meaning(("mxnet", *name.split(".")))[0]

    known = _keywords(thing)
    for keyword in call.keywords if known is not None else ():
        if keyword.arg is not None and keyword.arg not in (known or ()):
            yield "lacking", f"{text} takes no argument {keyword.arg!r} in mxrt"
    yield from (("different", f"{text}: {how}") for n, how in _DIFFERENCES.items() if is_called(n))
    for argument in [*call.args, *(each.value for each in call.keywords)]:
        name = getattr(argument, "value", None)
        if isinstance(name, str) and name.startswith(("s3://", "hdfs://")):
            yield "lacking", f"{text} cannot open {name}. Use a local copy or a mounted folder."
    first = getattr(call.args[0], "value", None) if call.args else _literal(call, "name")
    if is_called("kv.create") and first == "dist_async":
        yield "lacking", f"the store 'dist_async' {_SERVERS}"
    if is_called("npx.set_np") and _literal(call, "dtype") is True:
        yield "lacking", f"{text}(dtype=True) is not supported. Pass dtype='float64' to functions."
    opset = _literal(call, "opset_version")
    if is_called("onnx.export_model") and isinstance(opset, int) and opset < _FIRST_OPSET:
        yield "lacking", f"{text} writes opsets from {_FIRST_OPSET} on, not {opset}"


def judge_call(call: ast.Call) -> Iterator[Verdict]:
    """For methods, whose objects are not known. Only MXNet has these arguments."""
    if _literal(call, "kvstore") == "dist_async":
        yield "lacking", f"the store 'dist_async' {_SERVERS}"
    if getattr(call.func, "attr", "") in ("optimize_for", "get_backend_symbol"):
        given = [getattr(each, "value", None) for each in call.args] + [_literal(call, "backend")]
        if "TensorRT" in given:
            yield (
                "lacking",
                "mxrt has no TensorRT back end. Give it what mx.onnx.export_model writes.",
            )
