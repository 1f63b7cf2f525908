"""Nested lists of arrays or symbols, as control flow takes and gives them."""

from collections.abc import Iterable
from typing import Any

from .base import CheckError


def leaves(nested: Any, kind: type, role: str) -> list[Any]:
    """Return the arrays or single-output symbols in order."""
    if isinstance(nested, list | tuple):
        return [leaf for item in nested for leaf in leaves(item, kind, role)]
    if not isinstance(nested, kind):
        raise CheckError(
            f"{role} must be {kind.__name__}s or nested lists of them, "
            f"but one is of type {type(nested).__name__}"
        )
    return _members(nested) or [nested]


def _members(item: Any) -> list[Any]:
    """A symbol with several outputs counts as a list."""
    if isinstance(item, list | tuple):
        return list(item)
    return list(item) if hasattr(item, "list_outputs") and item.handle.output_count() > 1 else []


def nested_like(model: Any, flat: Iterable[Any]) -> Any:
    """Undo ``leaves``, with other ones. Tuples come back as lists."""
    remaining = iter(flat)
    if isinstance(model, list | tuple) or _members(model):
        return [nested_like(item, remaining) for item in _members(model)]
    return next(remaining)


def step_results(returned: Any) -> tuple[Any, Any]:
    """The outputs and the states that a loop's body returns. None stands for no array."""
    outputs, states = returned
    return [] if outputs is None else outputs, [] if states is None else states
