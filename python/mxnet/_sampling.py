"""What ``mx.nd.random`` and ``mx.sym.random`` share."""

from types import ModuleType
from typing import Any

from .base import numeric_types


def sample(
    internal: ModuleType, distribution: str, parameters: tuple[Any, ...], **options: Any
) -> Any:
    """Call ``_random_<distribution>`` if the parameters are numbers, else ``_sample_<...>``.

    ``internal`` is the module that holds those operators, for arrays or for Symbols.
    """
    numbers = [isinstance(parameter, numeric_types) for parameter in parameters]
    options = {name: value for name, value in options.items() if value is not None}
    if all(numbers):
        return getattr(internal, f"_random_{distribution}")(*parameters, **options)
    if any(numbers):
        kinds = " and ".join(type(parameter).__name__ for parameter in parameters)
        # 1.9.1 checks this with an assert statement, and callers catch that.
        raise AssertionError(
            f"{distribution}: the parameters must be all numbers or all arrays, but got {kinds}"
        )
    options.pop("ctx", None)  # the result lives where the parameters do
    return getattr(internal, f"_sample_{distribution}")(*parameters, **options)
