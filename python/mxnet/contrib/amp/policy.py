"""Which operators compute in a half type."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterable, Mapping

from ... import _core
from ..._dtypes import dtype_name
from ..._typing import DType
from .lists import symbol_bf16, symbol_fp16

# An operator, one of its attributes, and the values of that for which it stays in float32.
Condition = tuple[str, str, list[str]]


def _canonical(names: Iterable[str]) -> set[str]:
    return {_core.find_operator(name).name for name in names}


class Policy:
    """The choices that ``init`` and the converters share."""

    def __init__(
        self,
        dtype: DType,
        half: Iterable[str] | None,
        full: Iterable[str] | None,
        conditions: Iterable[Condition] | None,
    ) -> None:
        self.dtype = dtype_name(dtype)
        if self.dtype not in ("float16", "bfloat16"):
            raise ValueError(f"target_dtype must be float16 or bfloat16, not {self.dtype}")
        usual = _canonical(symbol_fp16.FP16_FUNCS) - _canonical(symbol_fp16.FP32_FUNCS)
        if self.dtype == "bfloat16":
            usual = _canonical(symbol_bf16.BF16_FUNCS) - _canonical(symbol_bf16.FP32_FUNCS)
        self.operators = usual if half is None else _canonical(half)
        kept = _canonical(full or ())
        if half is not None and (both := self.operators & kept):
            raise ValueError(f"{sorted(both)} cannot be in both {self.dtype} and fp32_ops")
        self.operators -= kept
        lists = symbol_bf16 if self.dtype == "bfloat16" else symbol_fp16
        self.followers = _canonical(symbol_fp16.FP16_FP32_FUNCS) - _canonical(lists.FP32_FUNCS)
        self.followers -= kept | self.operators
        self.conditions = [
            (_core.find_operator(op).name, key, values) for op, key, values in conditions or ()
        ]

    def applies(self, operator: str, attributes: Mapping[str, str]) -> bool:
        """Whether a node computes in the half type."""
        return operator in self.operators and not any(
            name == operator and attributes.get(key) in values
            for name, key, values in self.conditions
        )


@functools.cache
def warn_if_slower(dtype: str) -> None:
    """Say once that this CPU gains nothing from a half type."""
    if dtype == "float16" or not _core.cpu_has_bfloat16():
        warnings.warn(
            f"this CPU has no {dtype} products. Mixed precision gives the right results on it, "
            "but more slowly than float32.",
            stacklevel=3,
        )
