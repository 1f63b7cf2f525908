"""What ``mx.nd.random`` and ``mx.sym.random`` share."""

import math
from collections.abc import Callable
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


def zipfian(
    uniform: Callable[..., Any], true_classes: Any, num_sampled: int, range_max: int, **options: Any
) -> tuple[Any, Any, Any]:
    """``rand_zipfian``, given the ``uniform`` of arrays or of symbols."""
    if range_max < 1:
        raise ValueError(f"rand_zipfian: range_max must be positive, not {range_max}")
    span = math.log(range_max + 1)
    exponents = uniform(0, span, (num_sampled,), "float64", **options)
    drawn = (exponents.exp() - 1).astype("int64") % range_max

    def expected_count(classes: Any) -> Any:
        return (1 / (classes.astype("float64") + 1)).log1p() * (num_sampled / span)

    return drawn, expected_count(true_classes), expected_count(drawn)
