"""The operators and methods that arrays and symbols of ``mx.np`` share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._docstrings import shares_arguments
from .._typing import Dims, DType
from . import _arguments, elementwise, products, rearrange, reductions
from ._dispatch import NUMBER, check_order, op

if TYPE_CHECKING:
    from ..ndarray import NDArray


def _reflected(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, other: function(other, self)


def one_or_many(given: tuple[Any, ...]) -> Any:
    """For a method that takes f(2, 3) as well as f((2, 3))."""
    return given[0] if len(given) == 1 and not isinstance(given[0], NUMBER) else given


class Methods:
    __slots__ = ()

    __add__ = __radd__ = elementwise.add
    __mul__ = __rmul__ = elementwise.multiply
    __and__ = __rand__ = elementwise.bitwise_and
    __or__ = __ror__ = elementwise.bitwise_or
    __xor__ = __rxor__ = elementwise.bitwise_xor
    __sub__, __rsub__ = elementwise.subtract, _reflected(elementwise.subtract)
    __truediv__, __rtruediv__ = elementwise.divide, _reflected(elementwise.divide)
    __mod__, __rmod__ = elementwise.mod, _reflected(elementwise.mod)
    __floordiv__, __rfloordiv__ = elementwise.floor_divide, _reflected(elementwise.floor_divide)
    __lshift__, __rshift__ = elementwise.bitwise_left_shift, elementwise.bitwise_right_shift
    __rlshift__, __rrshift__ = _reflected(__lshift__), _reflected(__rshift__)
    __pow__, __rpow__ = elementwise.power, _reflected(elementwise.power)
    __matmul__, __rmatmul__ = products.matmul, _reflected(products.matmul)
    __eq__, __ne__ = elementwise.equal, elementwise.not_equal
    __lt__, __le__ = elementwise.less, elementwise.less_equal
    __gt__, __ge__ = elementwise.greater, elementwise.greater_equal
    __neg__, __abs__, __invert__ = elementwise.negative, elementwise.absolute, elementwise.invert
    __ceil__, __floor__, __trunc__ = elementwise.ceil, elementwise.floor, elementwise.trunc
    __round__ = round = elementwise.around
    __pos__ = rearrange.copy

    prod, mean, var, std = reductions.prod, reductions.mean, reductions.var, reductions.std
    argmax, argmin, argsort = reductions.argmax, reductions.argmin, reductions.argsort
    cumsum, nonzero, dot, trace = (
        reductions.cumsum,
        elementwise.nonzero,
        products.dot,
        products.trace,
    )
    flatten = ravel = rearrange.ravel
    squeeze, swapaxes, diagonal = rearrange.squeeze, rearrange.swapaxes, rearrange.diagonal
    repeat, take = rearrange.repeat, rearrange.take

    @property
    def T(self) -> Any:
        """A copy with the axes reversed."""
        return op.transpose(self)

    @property
    def mT(self) -> Any:
        """A copy with the last two axes exchanged."""
        return rearrange.swapaxes(self, -1, -2)

    def transpose(self, *axes: Any) -> Any:
        """Reorder the axes; by default, reverse them.

        Args:
            *axes: The old position of each new axis.
        """
        return op.transpose(self, axes=one_or_many(axes) if axes else None)

    @shares_arguments(_arguments)
    def copy(self, order: str = "C") -> Any:
        """Return a copy."""
        check_order(order)
        return op.copy(self)

    @shares_arguments(_arguments)
    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:
        """Limit each element to a range.

        Args:
            min, max: The bounds, one of which may be None.
        """
        return elementwise.clip(self, min, max, out)

    # These have NumPy's order of arguments, which the functions of 1.9.1 do not.

    @shares_arguments(reductions)
    def sum(
        self,
        axis: Dims | None = None,
        dtype: DType | None = None,
        out: NDArray | None = None,
        keepdims: bool | None = None,
    ) -> Any:
        """Add up the elements.

        Args:
            dtype: The type of the result.
            out: An array to write it to.
            keepdims: Keep each reduced axis, with size 1.
        """
        return op.sum(self, axis=axis, dtype=dtype, keepdims=keepdims, out=out)

    @shares_arguments(sum)
    def max(
        self, axis: Dims | None = None, out: NDArray | None = None, keepdims: bool | None = None
    ) -> Any:
        """Return the largest element."""
        return op.max(self, axis=axis, keepdims=keepdims, out=out)

    @shares_arguments(sum)
    def min(
        self, axis: Dims | None = None, out: NDArray | None = None, keepdims: bool | None = None
    ) -> Any:
        """Return the smallest element."""
        return op.min(self, axis=axis, keepdims=keepdims, out=out)

    @shares_arguments(sum)
    def all(
        self, axis: Dims | None = None, out: NDArray | None = None, keepdims: bool | None = None
    ) -> Any:
        """Return whether no element is zero."""
        return op.all(self, axis=axis, keepdims=keepdims, out=out)

    @shares_arguments(sum)
    def any(
        self, axis: Dims | None = None, out: NDArray | None = None, keepdims: bool | None = None
    ) -> Any:
        """Return whether some element is not zero."""
        return op.any(self, axis=axis, keepdims=keepdims, out=out)
