"""Where MXNet 1.0 had two layers, which its programs import and its pickles name."""

from typing import Any

from ..contrib import nn
from ..contrib.nn import Identity

__all__ = ["HybridConcurrent", "Identity"]


class HybridConcurrent(nn.HybridConcurrent):
    """Gives each child the same input, and joins their outputs.

    Args:
        concat_dim: The axis to join along.
    """

    def __init__(self, concat_dim: int, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(concat_dim, prefix, params)

    def _complete_inherited_state(self) -> None:
        super()._complete_inherited_state()
        self.axis = vars(self)["concat_dim"]
