"""Keeps float16 gradients within range."""

from collections.abc import Iterable
from typing import Any

from ... import ndarray as nd
from ...context import cpu
from ...gluon.utils import _values_by_device
from ...ndarray import NDArray

_FIRST_SCALE = 2.0**16
_LARGEST_SCALE = 2.0**24
_STEPS_BEFORE_GROWTH = 2000
_STATE = "loss_scale", "_clean_steps", "skipped_steps"


def _part_of_state(name: str, kind: type, doc: str) -> Any:
    def read(scaler: "LossScaler") -> Any:
        return kind(scaler._state[_STATE.index(name)].asscalar())

    def write(scaler: "LossScaler", value: float) -> None:
        # An earlier factor may still be in use, as a view of the old array.
        scaler._state = scaler._state.copy()
        scaler._state[_STATE.index(name)] = value

    return property(read, write, doc=doc)


class LossScaler:
    """Halves the factor on the loss after an overflow, and doubles it after 2,000 steps of none.

    Its numbers live beside the gradients, so on a GPU only reading them waits.

    Args:
        dynamic: If False the factor stays 1, and no step is checked. That suits bfloat16, which
            has the range of float32.
    """

    loss_scale = _part_of_state("loss_scale", float, "The factor for the next step.")
    skipped_steps = _part_of_state("skipped_steps", int, "How many steps have overflowed.")
    _clean_steps = _part_of_state("_clean_steps", int, "")

    def __init__(self, dynamic: bool = True) -> None:
        self.dynamic = dynamic
        self._state = nd.array([_FIRST_SCALE if dynamic else 1, 0, 0], cpu(), "float64")

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("dynamic", *_STATE)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.dynamic = state["dynamic"]
        self._state = nd.array([state[name] for name in _STATE], cpu(), "float64")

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
        return self.dynamic and not self._check(gradients).asscalar()

    def _check(self, gradients: Iterable[NDArray]) -> NDArray:
        """Return 1 if all are finite and else 0, without waiting. Choose the next factor."""
        by_device = _values_by_device(gradients)
        checks = [nd.multi_all_finite(*own, num_arrays=len(own)) for own in by_device]
        finite = checks[0] if checks else nd.ones(1, self._state.context)
        for other in checks[1:]:
            finite = finite * other.as_in_context(finite.context)
        self._state = nd._internal._next_loss_scale(
            self._state.as_in_context(finite.context), finite, _STEPS_BEFORE_GROWTH, _LARGEST_SCALE
        )
        return finite

    def _factor(self) -> float | NDArray:
        """``loss_scale``, as an array if reading it would wait."""
        on_gpu = self._state.context.device_type == "gpu"
        return self._state[:1].astype("float32") if on_gpu else self.loss_scale
