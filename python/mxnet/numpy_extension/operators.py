"""Makes the functions of ``mx.npx`` from the library's operators."""

from collections.abc import Callable
from typing import Any

from .. import _core, _operators
from .._tracing import state
from ..symbol.base import SymbolBase
from ..symbol.register import compose


def _make_function(operator: _core.Operator) -> Callable[..., Any]:
    call, has_bias = operator.call, operator.inputs[2:] == ["bias"]

    def function(*args: Any, **kwargs: Any) -> Any:
        first = args[0] if args else next((kwargs[n] for n in operator.inputs if n in kwargs), None)
        lacks_bias = has_bias and (args[2] if len(args) > 2 else kwargs.get("bias")) is None
        # As in 2.0. A symbol outside a trace gets a variable for it instead, as in 1.9.1.
        if lacks_bias and (state.forward is not None or not isinstance(first, SymbolBase)):
            kwargs["no_bias"] = True
        if isinstance(first, SymbolBase):
            return compose(operator.name, function.__name__, *args, **kwargs).as_np_ndarray()
        return call(args, kwargs)

    return function


def publish(namespace: dict[str, Any], prefix: str) -> None:
    """Fill a module with the operators whose names have the prefix, without it."""
    for operator in _core.all_operators():
        for spelling in (operator.name, *operator.aliases):
            name = spelling.removeprefix(prefix)
            if name != spelling and name[0] != "_":
                function = namespace[name] = _make_function(operator)
                _operators.describe(
                    function, operator, name, namespace["__name__"], ("out", "name")
                )
