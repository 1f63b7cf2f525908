"""What the public Python API is. The reference shows it, and the tests check its docstrings."""

import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from typing import Any

# The pages of the reference, by section. Each is a module under `mxnet`.
SECTIONS = {
    "Arrays": "ndarray ndarray.random ndarray.linalg ndarray.sparse ndarray.image ndarray.contrib "
    "autograd context random",
    "NumPy interface": "numpy numpy.random numpy.linalg numpy_extension numpy_extension.random "
    "util",
    "Gluon": "gluon gluon.nn gluon.rnn gluon.loss gluon.utils gluon.metric gluon.model_zoo.vision "
    "gluon.model_zoo.model_store gluon.probability gluon.contrib.nn gluon.contrib.cnn "
    "gluon.contrib.rnn gluon.contrib.estimator",
    "Training": "optimizer optimizer.contrib lr_scheduler initializer metric contrib.amp kvstore "
    "horovod",
    "Data": "gluon.data gluon.data.batchify gluon.data.vision gluon.data.vision.transforms "
    "gluon.contrib.data gluon.contrib.data.text io image recordio contrib.io contrib.text.vocab "
    "contrib.text.embedding contrib.text.utils",
    "Symbols and modules": "symbol symbol.random symbol.contrib executor module model callback "
    "monitor rnn name attribute contrib.svrg_optimization.svrg_module",
    "Tools": "onnx contrib.quantization profiler visualization operator rtc runtime engine "
    "registry log error test_utils contrib.tensorboard",
}
MODULES = [f"mxnet.{name}" for names in SECTIONS.values() for name in names.split()]

# What modules of mxnet share among themselves. It has no underscore, but is not for users.
_INTERNAL = """checked_shapes every_period in_current_style lend refuse_ufunc_options
    require_strings takes_device trailing_activation publish""".split()  # noqa: SIM905


def _is_ours(value: Any) -> bool:
    return callable(value) and str(getattr(value, "__module__", "")).startswith("mxnet.")


def _only_refuses(value: Any) -> bool:
    return (value.__doc__ or "").startswith("Not supported")


def _belongs(value: Any, module: str) -> bool:
    """Whether this is the innermost of the pages that hold its definition."""
    pages = [m for m in MODULES if _is_ours(value) and f"{value.__module__}.".startswith(f"{m}.")]
    return max(pages, key=len, default=None) == module


def members(name: str) -> dict[str, Any]:
    """The public classes and functions of a module."""
    module = importlib.import_module(name)
    listed = getattr(module, "__all__", None)
    found = {n: getattr(module, n) for n in sorted(listed or vars(module), key=str.lower)}
    return {
        n: value
        for n, value in found.items()
        if n[0] != "_" and n not in _INTERNAL
        if _belongs(value, name) or (listed and _is_ours(value))
        if not _only_refuses(value)
    }


def methods(kind: type) -> dict[str, Any]:
    """A class's public methods and properties, less those that a public base class explains."""
    public = [base for base in kind.__mro__[1:] if base in classes()]
    hidden = [base for base in kind.__mro__ if not any(issubclass(p, base) for p in public)]
    names = {name for base in hidden if _is_ours(base) for name in vars(base) if name[0] != "_"}
    found = {name: getattr(kind, name) for name in sorted(names)}
    return {
        name: value
        for name, value in found.items()
        if isinstance(value, property) or inspect.isroutine(value)
        if value.__doc__ or not any(hasattr(base, name) for base in public)
        if not _only_refuses(value)
    }


def everything() -> Iterator[tuple[str, Any]]:
    """Each public class and function, with its full name."""
    for module in MODULES:
        for name, value in members(module).items():
            yield f"{module}.{name}", value


@functools.cache
def classes() -> dict[type, str]:
    """Each public class, with the first of its names."""
    return {value: name for name, value in reversed([*everything()]) if isinstance(value, type)}


def arguments(value: Any) -> list[str]:
    """The names that a call takes. There are none if only C++ knows them."""
    try:
        return [name for name in inspect.signature(value).parameters if name not in ("self", "cls")]
    except (TypeError, ValueError):
        return []


def unexplained(value: Any) -> list[str]:
    """The arguments that have no entry, with a text, in the docstring that `help` shows."""
    section = re.search(r"^Args:\n((?: .*\n?)+)", inspect.getdoc(value) or "", re.MULTILINE)
    heads = re.findall(r"^    (\S[^:(]*)(?: \(.*\))?: \S", section[1] if section else "", re.M)
    explained = {name.lstrip("*") for head in heads for name in head.split(", ")}
    return [name for name in arguments(value) if name not in explained]
