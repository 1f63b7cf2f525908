"""How a symbol passes for an array while a block's ``forward`` is traced. See ``_tracing``."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._tracing import Untraceable, refuse, state
from ...base import NotImplementedForSymbol
from ...numpy._dispatch import array, op
from ...numpy.multiarray import ndarray


def is_array(value: Any) -> bool:
    return state.forward is not None and value.handle.output_count() == 1


def _trace_of(value: Any, attribute: str) -> Any:
    if not is_array(value):
        raise AttributeError(f"a symbol has no {attribute}")
    return state.forward


def in_place(function: Callable[..., Any]) -> Callable[..., Any]:
    """Every name for an array would see the new value, so the symbol itself is changed."""

    def method(self: Any, other: Any) -> Any:
        result = function(self, other)
        if not is_array(self):
            return result
        if self.attr("op_name") == "null" or self.handle in state.forward.viewed:
            raise Untraceable("it changes an input, a parameter or a slice in place")
        if state.forward.in_subgraph:
            raise Untraceable("it changes an array in place, in a branch or a loop of npx")
        self.handle = result.handle
        return self

    return method


def select_by_tensors(x: Any, entries: list[Any]) -> Any:
    """Index by one array of integers among whole axes, or by one for each of the first axes."""
    chosen = {
        axis: e for axis, e in enumerate(entries) if not isinstance(e, slice) or e != slice(None)
    }
    tensors = [
        state.forward.constant(functools.partial(array, np.asarray(e)))
        if isinstance(e, list | np.ndarray)
        else e
        for e in chosen.values()
    ]
    if all(isinstance(e, ndarray) and e.dtype.kind != "b" for e in tensors):
        if len(tensors) == 1:
            (axis,), places = chosen, tensors[0].astype("int64")
            return op.take(x, places + (places < 0) * x.shape[axis], axis=axis, mode="raise")
        if len(tensors) == len(entries):
            return op.gather_nd(x, op.stack(*(e.astype("int64") for e in tensors)))
    raise Untraceable("it indexes with a mask, or with arrays and slices together")


def _reads_a_value(self: Any, *args: Any, **kwargs: Any) -> Any:
    refuse("it reads the value of an array")
    raise NotImplementedForSymbol("reading values")


class AsArray:
    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For ``isinstance``."""
        return ndarray if is_array(self) else type(self)

    @property
    def shape(self) -> tuple[int, ...]:
        trace = _trace_of(self, "shape")
        trace.has_read_shapes = True
        return trace.shape_of(self)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> Any:
        return np.dtype(_trace_of(self, "dtype").dtype_of(self))

    @property
    def context(self) -> Any:
        return _trace_of(self, "device").ctx

    ctx = device = context

    def to_device(self, device: Any) -> Any:
        if device != self.context:
            raise Untraceable("it moves an array to another device")
        return self

    as_in_ctx = as_in_context = to_device

    def detach(self) -> Any:
        """Return the same value, through which no gradient passes."""
        return op.stop_gradient(self)

    def __setitem__(self, key: Any, value: Any) -> None:
        refuse("it assigns to a part of an array")
        raise NotImplementedForSymbol("assigning to a part")

    asnumpy = asscalar = item = tolist = _reads_a_value
    __bool__ = __float__ = __int__ = __array__ = _reads_a_value
