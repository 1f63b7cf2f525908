"""How the functions of ``mx.np`` reach the operators, for arrays and symbols alike."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .. import ndarray as nd
from .._dtypes import as_dtype
from .._tracing import refuse, state
from .._typing import DType
from ..context import Context, takes_device
from ..symbol.base import SymbolBase
from ..symbol.register import compose
from ..util import np_shape

if TYPE_CHECKING:
    from .multiarray import ndarray

TENSOR = (_core.Array, SymbolBase)
NUMBER = (int, float, np.number, np.bool_)
_FOREIGN_ARRAY = "it uses an array that is neither an argument nor a Parameter. See gluon.Constant."


class _Operators:
    """``op.sum`` calls ``_np_sum`` or ``_npi_sum``. It leaves out the attributes that are None."""

    @staticmethod
    def spelling_of(name: str) -> str:
        for spelling in (f"_np_{name}", f"_npi_{name}", f"_npx_{name}"):
            if spelling in _spellings():
                return spelling
        raise AttributeError(f"mx.np has no operator {name!r}")

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function: Callable[..., Any] = _core.find_operator(self.spelling_of(name)).numpy_function
        vars(self)[name] = function
        return function


@functools.cache
def _spellings() -> set[str]:
    return {name for each in _core.all_operators() for name in (each.name, *each.aliases)}


op = _Operators()


@takes_device
def array(object: Any, dtype: DType | None = None, ctx: Context | None = None) -> ndarray:
    """Return a copy of an array, with its dtype, or of numbers in lists, as float32.

    Args:
        object: What to copy.
        dtype: The type of the result.
        ctx: Its device, by default the current one. It may be given as ``device``.

    Example:
        >>> x = mx.np.array([[1, 2], [3, 4]])
        >>> (x @ x.T).tolist()
        [[5.0, 11.0], [11.0, 25.0]]
    """
    if (trace := state.forward) is not None:
        if isinstance(object, SymbolBase):
            return op.copy(object) if dtype is None else op.cast(object, dtype=dtype)
        if isinstance(object, _core.Array):
            refuse(_FOREIGN_ARRAY)
        return trace.constant(lambda: array(object, dtype))
    if dtype is None and isinstance(object, np.ndarray | np.generic):
        dtype = object.dtype
    elif isinstance(object, list | tuple | int) and as_dtype(dtype).kind in "iu":
        object = np.asarray(object)  # what does not fit wraps around, as it did before NumPy 2
    with np_shape():
        return _core.as_numpy(nd.array(object, ctx, dtype))


def call_with_others(operator: str, inputs: list[Any], settings: Any) -> Any:
    """What an operator does with symbols, or with inputs that have yet to become arrays."""
    given = [x for x in inputs if x is not None]
    if any(isinstance(x, SymbolBase) for x in given) or not given:
        hint = operator.lower().removeprefix("_np_").removeprefix("_npi_").removeprefix("_npx_")
        if state.forward is not None:
            given = [x if isinstance(x, SymbolBase) else array(x) for x in given]
        chosen = {key: value for key, value in settings.items() if value is not None}
        result = compose(operator, hint.lstrip("_"), *given, **chosen).as_np_ndarray()
        return result if result.num_outputs == 1 else list(result)
    ctx = next((x.context for x in given if isinstance(x, nd.NDArray)), None)
    arrays = (x if isinstance(x, _core.Array) else array(x, ctx=ctx) for x in given)
    return _core.find_operator(operator).numpy_function(*arrays, **settings)


def for_symbols(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, but what it makes from nothing is a symbol."""

    @functools.wraps(function)
    def symbolic(*args: Any, **kwargs: Any) -> Any:
        before = _core.set_symbolic(True)
        try:
            return function(*args, **kwargs)
        finally:
            _core.set_symbolic(before)

    return symbolic


def as_list(results: Any) -> list[Any]:
    return results if isinstance(results, list) else [results]


def check_order(order: str) -> None:
    if order != "C":
        raise NotImplementedError(f"order must be 'C', not {order!r}")


def accept_device(module: ModuleType) -> None:
    """Have each function that takes ``ctx`` take ``device`` too."""
    for name, function in own_functions(module).items():
        code = function.__code__
        if "ctx" in code.co_varnames or name in ("eye", "rand", "randn", "multinomial"):
            setattr(module, name, takes_device(function))


def own_functions(module: ModuleType) -> dict[str, Any]:
    """The public ones that it defines."""
    return {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, FunctionType)
        and value.__module__ == module.__name__
        and name[0] != "_"
    }
