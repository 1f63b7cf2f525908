"""Keeps float16 gradients within range."""

from collections.abc import Iterable
from typing import Any

from ... import ndarray as nd
from ...gluon.utils import _values_by_device
from ...ndarray import NDArray

_FIRST_SCALE = 2.0**16
_LARGEST_SCALE = 2.0**24
_STEPS_BEFORE_GROWTH = 2000


class LossScaler:
    """Halves the factor on the loss after an overflow, and doubles it after 2,000 steps of none.

    ``skipped_steps`` counts the overflows.

    Args:
        dynamic: If False the factor stays 1, and no step waits for a check. That suits bfloat16,
            which has the range of float32.
    """

    def __init__(self, dynamic: bool = True) -> None:
        self.dynamic = dynamic
        self.loss_scale = _FIRST_SCALE if dynamic else 1.0
        self.skipped_steps = 0
        self._clean_steps = 0

    def has_overflow(self, params: Iterable[Any]) -> bool:
        """``overflowed`` for the gradients of some Parameters.

        Args:
            params: The Parameters.
        """
        return self.overflowed(
            gradient for parameter in params for gradient in parameter._grad or ()
        )

    def overflowed(self, gradients: Iterable[NDArray]) -> bool:
        """Tell whether a step must be left out, and choose the factor for the next.

        Args:
            gradients: Those of the step.
        """
        if not self.dynamic:
            return False
        by_device = _values_by_device(gradients)
        checks = [nd.multi_all_finite(*own, num_arrays=len(own)) for own in by_device]
        if not all(check.asscalar() for check in checks):
            self.loss_scale, self._clean_steps = self.loss_scale / 2, 0
            self.skipped_steps += 1
            return True
        self._clean_steps += 1
        if self._clean_steps == _STEPS_BEFORE_GROWTH:
            self.loss_scale, self._clean_steps = min(2 * self.loss_scale, _LARGEST_SCALE), 0
        return False
