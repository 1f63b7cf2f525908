"""Gradients of two bits an element."""

from collections.abc import Mapping
from typing import Any

from .. import ndarray as nd
from ..base import MXNetError
from ..ndarray import NDArray


class TwoBitCompression:
    """Sends each element as 0 or ±threshold, and adds what that leaves out to the next gradient."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        if unknown := settings.keys() - {"type", "threshold"}:
            raise MXNetError(
                f"gradient compression takes type and threshold, not {sorted(unknown)}"
            )
        if settings.get("type") != "2bit":
            raise MXNetError(f"gradient compression has type '2bit', not {settings.get('type')!r}")
        self.threshold = float(settings.get("threshold", 0.5))
        if not self.threshold > 0:
            raise MXNetError(f"gradient compression needs a threshold above 0: {self.threshold}")
        self._residuals: dict[Any, NDArray] = {}

    def __call__(self, sender: Any, gradient: NDArray) -> NDArray:
        if gradient.stype != "default":
            raise MXNetError(f"gradient compression is for dense arrays, not {gradient.stype}")
        owed = gradient + self._residuals.get(sender, 0)
        sent = nd.sign(owed) * (nd.abs(owed) >= self.threshold) * self.threshold
        self._residuals[sender] = owed - sent
        return sent
