"""The part of Symbol that the operator functions need, and that its methods are built from."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from .. import _core

if TYPE_CHECKING:
    from .._stubs.symbol_methods import Methods
else:
    Methods = object


class SymbolBase(Methods):
    __slots__ = ("handle",)

    # The class of the symbols that operators return.
    result_class: ClassVar[Any]
    # The same where an input is of this class.
    numpy_class: ClassVar[Any]

    split_v2: ClassVar[Callable[..., Any]]

    handle: _core.Symbol

    def __init__(self, handle: _core.Symbol | None) -> None:
        if handle is None:  # as in a pickle of MXNet, whose state follows
            return
        if not isinstance(handle, _core.Symbol):
            raise TypeError("Symbol() takes another symbol's handle. To make one, call mx.sym.var.")
        self.handle = handle
