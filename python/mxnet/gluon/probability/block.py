"""Blocks that give losses beside their outputs, such as the divergence of a variational layer."""

import functools
from collections.abc import Callable
from typing import Any

from ..block import HybridBlock
from ..nn.containers import _Chain


class StochasticBlock(HybridBlock):
    """Its ``forward`` is decorated with ``collectLoss``, and calls ``add_loss``."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._added: list[Any] = []
        # What the latest call has added.
        self.losses: list[Any] = []

    def add_loss(self, loss: Any) -> None:
        """Add to this call's ``losses``.

        Args:
            loss: An array.
        """
        self._added.append(loss)

    @staticmethod
    def collectLoss(func: Callable[..., Any]) -> Callable[..., Any]:
        """Make the losses outputs of ``forward``, so that a graph has them too.

        Args:
            func: The block's ``forward``.
        """

        @functools.wraps(func)
        def forward(self: StochasticBlock, *args: Any) -> Any:
            self._added.clear()
            return func(self, *args), list(self._added)

        vars(forward)["collects_losses"] = True
        return forward

    def __call__(self, *args: Any) -> Any:
        if not hasattr(self.forward, "collects_losses"):
            raise ValueError(
                f"decorate {type(self).__name__}.forward with StochasticBlock.collectLoss"
            )
        output, self.losses[:] = super().__call__(*args)
        return output


class StochasticSequential(_Chain, StochasticBlock):
    """A HybridSequential whose ``losses`` has the list of each StochasticBlock in it."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._has_own_forward = True

    @StochasticBlock.collectLoss
    def forward(self, x: Any, *args: Any) -> Any:
        output = self._run(x, *args)
        for block in self:
            if isinstance(block, StochasticBlock):
                self.add_loss(list(block.losses))
        return output
