"""Training scripts import this whether or not they use it, so only its functions refuse."""

from collections.abc import Callable
from typing import Any, NoReturn

__all__ = [
    "convert_bucketing_module",
    "convert_hybrid_block",
    "convert_model",
    "convert_symbol",
    "init",
    "init_trainer",
    "scale_loss",
    "unscale",
]

_amp_initialized = False


def _refusal(name: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        """Not available yet."""
        raise NotImplementedError(
            f"amp.{name}: automatic mixed precision is not available in this version of mxrt. "
            "Cast the model to float16, and give the optimizer multi_precision=True."
        )

    return refuse


init = _refusal("init")
init_trainer = _refusal("init_trainer")
scale_loss = _refusal("scale_loss")
unscale = _refusal("unscale")
convert_symbol = _refusal("convert_symbol")
convert_model = _refusal("convert_model")
convert_hybrid_block = _refusal("convert_hybrid_block")
convert_bucketing_module = _refusal("convert_bucketing_module")
