"""A value of the ONNX graph: its symbol, and what is known of it before the model runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import autograd
from ... import symbol as sym
from ..._dtypes import dtype_flag
from ...base import MXNetError
from ...context import cpu
from ...ndarray import CachedOp
from ...symbol.register import compose
from ...symbol.symbol import Symbol
from .._support import Unsupported
from . import parameters
from .parameters import Array, DType
from .sizes import Formula, Size, is_fixed, product, sized

if TYPE_CHECKING:
    from .node import Node

BOOL, INT64, FLOAT32, FLOAT64 = map(np.dtype, (bool, np.int64, np.float32, np.float64))
# Arithmetic on what is known is done at once, up to so many elements.
MOST_KNOWN = 4096
# What _onnx_read_sizes adds to each number.
_SIZE_OFFSET = 2**50


def is_float(dtype: DType) -> bool:
    return dtype.kind not in "biu"


def check_dtype(dtype: DType) -> DType:
    try:
        dtype_flag(dtype.name)
    except (MXNetError, TypeError):
        name = "strings" if dtype.kind == "O" else dtype.name
        raise Unsupported(f"arrays of {name} are not supported") from None
    return dtype


def _operator(function: str, is_reflected: bool = False) -> Callable[[Tensor, Any], Tensor]:
    def method(self: Tensor, other: Any) -> Tensor:
        from .elementwise import apply

        return apply(function, other, self) if is_reflected else apply(function, self, other)

    return method


class Tensor:
    """Its rank is always known. The symbol of a scalar has shape (1,).

    In ``shape``, None stands for a size that only the tensor itself can tell.
    """

    def __init__(
        self, symbol: Symbol | Callable[[], Symbol], dtype: DType, shape: Sequence[Size | None]
    ) -> None:
        self._symbol, self.dtype = symbol, dtype
        # A size that is read from some tensor keeps programs short, however it was derived.
        self.shape: tuple[Size, ...] = tuple(
            size
            if isinstance(size, int) or (size is not None and size.function == "size")
            else Formula("size", self, axis)
            for axis, size in enumerate(shape)
        )
        # The elements, as numbers or as objects among which are formulas.
        self.known: Array | None = None
        # It is known, but derives from a weight that training changes.
        self.learns = False
        # The node that made it, by which formulas that are spelled out are recognised.
        self.source: Node | None = None
        # For an initializer: its forms as a layer's weight, and a way to get a copy.
        self.as_weight: Tensor | None = None
        self.as_transposed: Tensor | None = None
        self.new_variable: Callable[[], Symbol] | None = None

    @property
    def symbol(self) -> Symbol:
        if not isinstance(self._symbol, Symbol):
            self._symbol = self._symbol()
        return self._symbol

    def rename(self, name: str) -> None:
        """Only before anything else has read it."""
        if isinstance(self._symbol, Symbol):
            self._symbol = Symbol(self._symbol.handle.renamed(name))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def weight(self) -> Tensor:
        """The same, but trainable if it is an initializer that was taken for a constant."""
        return self.as_weight or self

    @property
    def number(self) -> Any:
        """The only element, if it is a constant."""
        if self.known is None or self.learns or self.known.size != 1 or self.known.dtype == object:
            return None
        return float(self.known.item()) if is_float(self.dtype) else self.known.item()

    def axis(self, axis: int) -> int:
        if not -self.rank <= axis < self.rank:
            raise Unsupported(f"axis {axis} is out of range for {self.rank} axes")
        return axis % self.rank

    def size(self, axis: int) -> int:
        if not is_fixed(self.shape[axis]):
            raise needs_sizes("it needs a size that the file leaves open")
        return self.shape[axis]

    def constant_values(self) -> Array | None:
        """The elements, unless they depend on the inputs."""
        if self.known is not None:
            return None if self.known.dtype == object else self.known
        held, names = parameters.current.get(), self.symbol.list_inputs()
        if not all(name in held for name in names):
            return None
        with autograd.pause(), cpu():
            result = CachedOp(self.symbol)(*map(held.load, names)).asnumpy().view(self.dtype)
        return result if self.rank else result.reshape(())

    @property
    def values(self) -> Array:
        values = self.constant_values()
        if values is None:
            raise needs_sizes("an input that must be a constant is computed")
        return values

    def sizes(self) -> list[Size]:
        """The elements as numbers for a program. Those of real data cut the plan in two."""
        values = self.constant_values() if self.known is None else self.known
        if values is not None:
            return values.ravel().tolist()
        count = product(map(self.size, range(self.rank)))
        if is_float(self.dtype):
            raise needs_sizes("an input that must be a constant is computed")
        if count == 0:
            return []
        carriers = compose("_onnx_read_sizes", "read_sizes", self.symbol, num_outputs=count)
        return [Tensor(each, self.dtype, (0, None)).shape[1] - _SIZE_OFFSET for each in carriers]

    __array_ufunc__ = None
    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __lt__, __gt__ = _operator("less"), _operator("less", True)
    __le__, __ge__ = _operator("less_equal"), _operator("less_equal", True)
    __and__, __or__ = _operator("and"), _operator("or")


def needs_sizes(problem: str) -> Unsupported:
    return Unsupported(f"{problem}. If that follows from the inputs' sizes, pass in_shapes")


def held(name: str, shape: Sequence[int], dtype: DType, read: Callable[[], Array]) -> Symbol:
    """An auxiliary state, which is saved with the weights and never trained."""
    variable = parameters.current.get().add(name, shape, dtype, read)
    symbol = parameters.current.get().held[variable.name] = compose(
        "_onnx_constant", "constant", variable
    )
    return symbol


def _symbol_of(values: Array, dtype: DType, name: str) -> Symbol:
    flat, shape = values.ravel(), values.shape or (1,)
    if values.dtype == object:
        vector = sized("numbers", [], flat.tolist(), dtype=dtype.name)
        return vector if len(shape) == 1 else sym.reshape(vector, shape)
    first = flat[0] if flat.size else dtype.type(0)
    fits_program = is_float(dtype) or abs(int(first)) <= 2**53
    if not fits_program or flat.tobytes() != first.tobytes() * flat.size:
        return held(name, shape, dtype, lambda: values)
    one = sized("numbers", [], [float(first)], dtype=dtype.name)
    return one if shape == (1,) else sized("expand", [one], shape)


def constant(values: Any, dtype: DType | None = None, name: str = "constant") -> Tensor:
    """Of an array, or of sizes in nested lists. It enters the symbol only if that reads it."""
    array: Any = values if isinstance(values, np.ndarray | np.generic) else np.array(values, object)
    resolved = check_dtype(dtype or array.dtype)
    if array.dtype != object or is_fixed(*array.flat):
        with np.errstate(all="ignore"):
            array = np.asarray(array).astype(resolved, copy=False)
    result = Tensor(lambda: _symbol_of(array, resolved, name), resolved, array.shape)
    result.known = array
    return result


def derived(
    build: Callable[..., Symbol],
    fold: Callable[..., Any] | None,
    operands: Sequence[Tensor],
    dtype: DType,
    shape: Sequence[Size | None],
) -> Tensor:
    """``fold`` gets the operands' elements where all are known, and may return None.

    Otherwise ``build`` gets their symbols.
    """
    values = None
    is_small = all(isinstance(size, int) for size in shape) and product(shape) <= MOST_KNOWN
    if fold and is_small and all(x.known is not None for x in operands):
        with np.errstate(all="ignore"):
            values = fold(*(x.known for x in operands))
    known = None if values is None else constant(values, dtype)
    learns = is_float(dtype) and any(x.learns for x in operands)
    if known and not learns:
        return known
    result = Tensor(build(*(x.symbol for x in operands)), check_dtype(dtype), shape)
    if known:
        result.known, result.learns = known.known, True
    return result


def like(x: Tensor, symbol: Symbol) -> Tensor:
    return Tensor(symbol, x.dtype, x.shape)
