"""The first names of the schedulers. See ``mx.lr_scheduler``."""

from .lr_scheduler import LRScheduler as LearningRateScheduler

__all__ = ["FactorScheduler", "LearningRateScheduler"]


class FactorScheduler(LearningRateScheduler):
    """``base_lr`` times ``factor`` for every whole ``step`` updates."""

    def __init__(self, step: int, factor: float = 0.1) -> None:
        if step < 1 or factor >= 1:
            raise ValueError(f"step must be at least 1 and factor below 1, not {step} and {factor}")
        super().__init__()
        self.step, self.factor = step, factor

    def __call__(self, num_update: int) -> float:
        return self.base_lr * self.factor ** (num_update // self.step)
