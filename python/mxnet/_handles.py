"""Monitors get arrays as 1.9.1's did: as addresses, which ``NDArray(handle)`` turns back."""

from collections.abc import Callable
from typing import Any

_on_loan: dict[int, Any] = {}


def lend(array: Any, borrower: Callable[[int], Any]) -> None:
    """The handle is good until ``borrower`` returns."""
    _on_loan[id(array)] = array
    try:
        borrower(id(array))
    finally:
        del _on_loan[id(array)]


def array_behind(handle: Any) -> Any:
    address = getattr(handle, "value", handle)
    if not isinstance(address, int) or address not in _on_loan:
        raise TypeError(
            "NDArray() takes another array's handle. To make an array, call mx.nd.array."
        )
    return _on_loan[address]
