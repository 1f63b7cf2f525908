"""Makes the functions that call operators on arrays."""

from collections.abc import MutableMapping
from typing import Any

from .. import _core, _operators


def _make_function(operator: _core.Operator) -> _operators.Function:
    call = operator.call

    def function(*args: Any, **kwargs: Any) -> Any:
        return call(args, kwargs)

    return function


def publish(namespace: MutableMapping[str, Any]) -> list[str]:
    return _operators.publish(namespace, _make_function, ("out", "name"))
