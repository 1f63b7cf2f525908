"""The symbol class of ``F.np``."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import _core
from ..._tracing import state
from ..._typing import DType
from ...numpy._dispatch import op
from ...numpy.methods import Methods, one_or_many
from ..base import SymbolBase
from ..symbol import Symbol
from ._as_array import AsArray, in_place, is_array, select_by_tensors

_COPY, _SKIP, _COPY_REST = -2, -3, -4
_coded_reshape = _core.find_operator("_npx_reshape").numpy_function


def _select(x: Any, entries: list[Any], from_the_end: bool) -> Any:
    """Apply the entries of a key to the first axes, or to the last."""
    if from_the_end:
        return _select(x.T, entries[::-1], False).T if entries else x
    spans = [
        e if isinstance(e, slice) else slice(e, e + 1 or None) for e in entries if e is not None
    ]
    if any(span != slice(None) for span in spans):
        begin, end, step = zip(*((s.start, s.stop, s.step) for s in spans), strict=True)
        x = op.slice(x, begin=begin, end=end, step=step)
    codes = [_COPY if isinstance(e, slice) else _SKIP for e in entries if e is not None]
    if _SKIP in codes:
        x = _coded_reshape(x, newshape=(*codes, _COPY_REST))
    for axis, entry in enumerate(e for e in entries if e is None or isinstance(e, slice)):
        x = op.expand_dims(x, axis=axis) if entry is None else x
    return x


class _Symbol(AsArray, Methods, Symbol):  # type: ignore[misc]
    """A symbol with NumPy's rules, whose results are ``mx.np`` arrays."""

    __slots__ = ()
    __iadd__, __isub__ = in_place(Methods.__add__), in_place(Methods.__sub__)
    __imul__, __itruediv__ = in_place(Methods.__mul__), in_place(Methods.__truediv__)
    __imod__, __imatmul__ = in_place(Methods.__mod__), in_place(Methods.__matmul__)
    __iand__, __ior__ = in_place(Methods.__and__), in_place(Methods.__or__)
    __ixor__, __ifloordiv__ = in_place(Methods.__xor__), in_place(Methods.__floordiv__)

    @property
    def num_outputs(self) -> int:
        return self.handle.output_count()

    def __len__(self) -> int:
        return self.shape[0] if is_array(self) else self.num_outputs

    def __iter__(self) -> Iterator[_Symbol]:
        if is_array(self):
            return (self[i] for i in range(len(self)))
        return (_Symbol(self.handle.output(i)) for i in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        """Index by integers, slices, None and an ellipsis; or choose among several outputs."""
        if self.num_outputs > 1 or isinstance(key, str):
            return _Symbol(super().__getitem__(key).handle)
        entries = list(key) if isinstance(key, tuple) else [key]
        for entry in entries:
            if entry is None or entry is Ellipsis or isinstance(entry, int | np.integer | slice):
                continue
            if is_array(self):
                return select_by_tensors(self, entries)
            raise IndexError(f"a symbol cannot be indexed with {entry!r}: see take and where")
        dots = entries.index(Ellipsis) if Ellipsis in entries else len(entries)
        part = _select(_select(self, entries[dots + 1 :], True), entries[:dots], False)
        if is_array(self):
            state.forward.viewed |= {self.handle, part.handle}
        return part

    def __copy__(self) -> _Symbol:
        return _Symbol(self.handle.copy())

    def reshape(self, *shape: Any, order: str = "C") -> Any:  # type: ignore[override]
        return op.reshape(self, newshape=one_or_many(shape), order=order)

    def astype(self, dtype: DType, **kwargs: Any) -> Any:
        return op.cast(self, dtype=np.float64 if dtype is None else dtype)

    def as_nd_ndarray(self) -> Symbol:
        """Return the same graph with the rules of ``mx.sym``."""
        return Symbol(self.handle)

    def as_np_ndarray(self) -> _Symbol:
        return self


SymbolBase.numpy_class = _Symbol
