"""Symbols whose results are ``mx.np`` arrays."""

from ..symbol import Symbol


class _Symbol(Symbol):
    """What ``Symbol.as_np_ndarray`` returns."""

    __slots__ = ()

    def as_nd_ndarray(self) -> Symbol:
        """Return the same graph with the rules of ``mx.sym``."""
        return Symbol(self.handle)
