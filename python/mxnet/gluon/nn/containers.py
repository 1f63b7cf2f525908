"""Blocks made of other blocks, or of a function."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import TYPE_CHECKING, Any

from ... import ndarray as nd
from ... import symbol
from ..block import Block, HybridBlock

if TYPE_CHECKING:
    from ..._typing import Tensor

__all__ = ["HybridLambda", "HybridSequential", "Lambda", "Sequential"]


class _Chain(Block):
    """Children in a row, which can be indexed and sliced like a list."""

    def add(self, *blocks: Block) -> None:
        """Append blocks.

        Args:
            *blocks: In the order in which they run.
        """
        for block in blocks:
            self.register_child(block)

    def __len__(self) -> int:
        return len(self._children)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._children.values())

    def __getitem__(self, key: int | slice) -> Any:
        chosen = list(self._children.values())[key]
        if not isinstance(key, slice):
            return chosen
        part = type(self)(prefix=self._prefix)
        part.add(*chosen)
        return part

    def _run(self, x: Any, *more: Any) -> Any:
        """With several inputs, as in 2.0, a block's several outputs are the next one's inputs."""
        spreads = bool(more)
        for block in self._children.values():
            x = block(x, *more)
            if spreads:
                x, *more = x if isinstance(x, list | tuple) else [x]  # type: ignore[assignment]
        return (x, *more) if more else x


class Sequential(_Chain):
    """Passes the output of each block to the next. It can be indexed and sliced like a list."""

    def forward(self, x: Any, *args: Any) -> Any:
        return self._run(x, *args)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        if active and len(self) and all(isinstance(block, HybridBlock) for block in self):
            message = f"{self.name!r} compiles each layer apart; a HybridSequential would be faster"
            warnings.warn(message, stacklevel=2)
        super().hybridize(active, **kwargs)


class HybridSequential(_Chain, HybridBlock):
    """A Sequential of HybridBlocks, which can be compiled as a whole.

    Example:
        >>> from mxnet.gluon import nn
        >>> net = nn.HybridSequential()
        >>> net.add(nn.Dense(64, activation="relu"), nn.Dense(10))
        >>> net.initialize()
        >>> net.hybridize()
        >>> net(mx.nd.ones((2, 20))).shape
        (2, 10)
    """

    def hybrid_forward(self, F: Any, x: Tensor, *args: Any) -> Any:
        return self._run(x, *args)


def _function_name(function: Any, *modules: Any) -> str:
    if callable(function):
        return getattr(function, "__name__", type(function).__name__)
    if not isinstance(function, str):
        raise ValueError(f"expected a function or an operator's name, but got {function!r}")
    for module in modules:
        if not hasattr(module, function):
            raise AssertionError(f"{module.__name__} has no function {function!r}")
    return function


class Lambda(Block):
    """A function as a block.

    Args:
        function: A function of arrays, or the name of one in ``mx.nd``.
    """

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._func, self._func_name = function, _function_name(function, nd)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"

    def forward(self, *args: Any) -> Any:
        return (self._func if callable(self._func) else getattr(nd, self._func))(*args)


class HybridLambda(HybridBlock):
    """A function as a HybridBlock.

    Args:
        function: A function of ``F`` and the inputs, or the name of an operator. As in MXNet 2.0, a
            function of one parameter is given no ``F``.

    Example:
        >>> mx.gluon.nn.HybridLambda(lambda F, x: F.square(x))(mx.nd.array([3])).asnumpy()
        array([9.], dtype=float32)
    """

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._func: Any = function
        self._func_name = _function_name(function, nd, symbol)
        if isinstance(function, FunctionType):
            code = function.__code__
            self._has_own_forward = code.co_argcount == 1 and not code.co_flags & inspect.CO_VARARGS

    def forward(self, x: Tensor, *args: Any) -> Any:
        return self._func(x, *args) if self._has_own_forward else super().forward(x, *args)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"

    def hybrid_forward(self, F: Any, *args: Any) -> Any:
        return self._func(F, *args) if callable(self._func) else getattr(F, self._func)(*args)
