"""Blocks with parallel branches."""

from typing import Any

from ... import ndarray as nd
from ..block import HybridBlock
from ..nn import HybridSequential, Sequential
from ..parameter import ParameterDict

__all__ = ["Concurrent", "HybridConcurrent", "Identity"]


class Concurrent(Sequential):
    """Gives each child the same input, and joins their outputs along ``axis``."""

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def forward(self, x: Any) -> Any:
        return nd.concat(*(branch(x) for branch in self), dim=self.axis)


class HybridConcurrent(HybridSequential):
    """A Concurrent of HybridBlocks, which can be compiled as a whole."""

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.concat(*(branch(x) for branch in self), dim=self.axis)


class Identity(HybridBlock):
    """Returns its input: the branch that skips the others."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x
