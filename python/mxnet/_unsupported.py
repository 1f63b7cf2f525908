"""Functions that programs import, but that mxrt cannot carry out."""

from collections.abc import Callable
from typing import Any, NoReturn


def refusal(name: str, advice: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"{name} is not supported by mxrt. {advice}")

    refuse.__name__ = refuse.__qualname__ = name.rpartition(".")[2]
    refuse.__doc__ = f"Not supported. {advice}"
    return refuse
