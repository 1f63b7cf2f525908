"""Arrays as the addresses that the C ABI and 1.9.1's monitors deal in."""

import ctypes
from collections.abc import Callable
from typing import Any

from . import _core

_on_loan: dict[int, Any] = {}


class ArrayHandle(ctypes.c_void_p):
    """An ``NDArrayHandle`` that keeps its array alive."""

    array: Any


def handle_of(array: _core.Array) -> ArrayHandle:
    handle = ArrayHandle(_core.address_of(array))
    handle.array = array
    return handle


def lend(array: Any, borrower: Callable[[int], Any]) -> None:
    """The handle is good until ``borrower`` returns."""
    token = id(array) + 1  # odd, so that it is never taken for an address afterwards
    _on_loan[token] = array
    try:
        borrower(token)
    finally:
        del _on_loan[token]


def array_behind(handle: Any) -> Any:
    """What ``NDArray(handle)`` refers to. It takes over a handle that the C ABI has made."""
    if isinstance(array := getattr(handle, "array", None), _core.Array):
        return array
    address = getattr(handle, "value", handle)
    if isinstance(address, int) and address in _on_loan:
        return _on_loan[address]
    if not isinstance(handle, ctypes.c_void_p) or not address or address % 2:
        raise TypeError(
            "NDArray() takes another array's handle. To make an array, call mx.nd.array."
        )
    array = vars(handle)["array"] = _core.adopt_handle(address)
    handle.value = _core.address_of(array)  # its holder may go on using it
    return array
