"""Learning rates as functions of the number of updates."""

import bisect
import itertools
import math
from typing import Any

from ._docstrings import Documented


class LRScheduler(Documented):
    """Called with the number of updates so far, returns the learning rate.

    Give one to an optimizer as its ``lr_scheduler``.

    Args:
        base_lr: The rate after the warm-up.
        warmup_steps: The number of updates that the warm-up lasts.
        warmup_begin_lr: The rate at which it starts.
        warmup_mode: "linear" climbs from there to ``base_lr``, and "constant" stays there.
    """

    def __init__(
        self,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        if warmup_begin_lr > base_lr:
            raise ValueError(f"warmup_begin_lr {warmup_begin_lr} is above base_lr {base_lr}")
        if warmup_steps < 0:
            raise ValueError(f"warmup_steps cannot be negative, but is {warmup_steps}")
        if warmup_mode not in ("linear", "constant"):
            raise ValueError(f"warmup_mode must be 'linear' or 'constant', not {warmup_mode!r}")
        self.base_lr = self.warmup_final_lr = base_lr
        self.warmup_steps = warmup_steps
        self.warmup_begin_lr = warmup_begin_lr
        self.warmup_mode = warmup_mode

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Before MXNet 1.4 there was no warm-up, and an annealed rate ended at zero.
        earlier = {"warmup_steps": 0}
        if "max_update" in state:
            earlier |= {"final_lr": 0, "max_steps": state["max_update"]}
        vars(self).update(state if "warmup_steps" in state else earlier | state)

    def get_warmup_lr(self, num_update: int) -> float:
        """Return the rate for an update before ``warmup_steps``.

        Args:
            num_update: The number of updates so far.
        """
        progress = num_update / self.warmup_steps if self.warmup_mode == "linear" else 0
        return self.warmup_begin_lr + progress * (self.warmup_final_lr - self.warmup_begin_lr)

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        self._advance(num_update)
        return self.base_lr

    def _advance(self, num_update: int) -> None:
        """Bring ``base_lr`` up to date. Callers read it, and assign it, as the current rate."""
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


def _check_factor(factor: float) -> float:
    if factor > 1:
        raise ValueError(f"a factor of {factor} would raise the learning rate; use at most 1")
    return factor


class FactorScheduler(LRScheduler):
    """Multiplies the rate by a factor at regular intervals.

    Args:
        step: The number of updates in an interval.
        factor: That factor, at most 1.
        stop_factor_lr: The rate below which it never goes.

    Example:
        >>> schedule = mx.lr_scheduler.FactorScheduler(step=100, factor=0.5, base_lr=1.0)
        >>> schedule(100), schedule(101), schedule(201)
        (1.0, 0.5, 0.25)
    """

    def __init__(
        self,
        step: int,
        factor: float = 1,
        stop_factor_lr: float = 1e-8,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        if step < 1:
            raise ValueError(f"step must be at least 1, not {step}")
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self.step, self.factor, self.stop_factor_lr = step, _check_factor(factor), stop_factor_lr
        self.count = 0

    def _advance(self, num_update: int) -> None:
        if (due := math.ceil((num_update - self.count) / self.step) - 1) > 0:
            self.count += due * self.step
            self.base_lr = max(self.base_lr * self.factor**due, self.stop_factor_lr)


class MultiFactorScheduler(LRScheduler):
    """Multiplies the rate by a factor at given points.

    Args:
        step: The numbers of the updates after which it does, in rising order.
        factor: That factor, at most 1.
    """

    def __init__(
        self,
        step: list[int],
        factor: float = 1,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        if not step or any(a >= b for a, b in itertools.pairwise([0, *step])):
            raise ValueError(f"step must list positive numbers in rising order, not {step}")
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self.step, self.factor = step, _check_factor(factor)
        self.cur_step_ind = 0

    def _advance(self, num_update: int) -> None:
        passed = bisect.bisect_left(self.step, num_update, self.cur_step_ind)
        self.base_lr *= self.factor ** (passed - self.cur_step_ind)
        self.cur_step_ind = passed


class _Annealing(LRScheduler):
    """Goes from the first rate to ``final_lr`` between the warm-up and ``max_update``.

    Args:
        max_update: The update at which the fall ends, with the warm-up counted.
        final_lr: The rate from then on.
    """

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        if max_update <= warmup_steps:
            raise ValueError(f"max_update {max_update} must exceed warmup_steps {warmup_steps}")
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self.max_update, self.max_steps = max_update, max_update - warmup_steps
        self.base_lr_orig, self.final_lr = base_lr, final_lr

    def _advance(self, num_update: int) -> None:
        share = self._remaining(min((num_update - self.warmup_steps) / self.max_steps, 1))
        self.base_lr = self.final_lr + share * (self.base_lr_orig - self.final_lr)

    def _remaining(self, progress: float) -> float:
        raise NotImplementedError


class PolyScheduler(_Annealing):
    """Falls as a power of the time that is left.

    Args:
        pwr: The exponent. With 1 the fall is linear.
    """

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        pwr: float = 2,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(max_update, base_lr, final_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self.power = pwr

    def _remaining(self, progress: float) -> float:
        return (1 - progress) ** self.power


class CosineScheduler(_Annealing):
    """Falls along half a period of the cosine.

    Example:
        >>> schedule = mx.lr_scheduler.CosineScheduler(max_update=100, base_lr=1.0)
        >>> round(schedule(50), 6), schedule(100)
        (0.5, 0.0)
    """

    def _remaining(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2
