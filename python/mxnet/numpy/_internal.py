"""The ``_npi_`` operators, which take their attributes by position too."""

from typing import Any

from .. import _core
from ._dispatch import op


def __getattr__(name: str) -> Any:
    function = getattr(op, name)
    operator = _core.find_operator(op.spelling_of(name))
    attributes = [info.name for info in operator.attributes]

    def call(*args: Any, **kwargs: Any) -> Any:
        count = len(args) if operator.variadic else len(operator.inputs)
        return function(
            *args[:count], **dict(zip(attributes, args[count:], strict=False)), **kwargs
        )

    return call
