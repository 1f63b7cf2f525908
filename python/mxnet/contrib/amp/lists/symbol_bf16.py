"""The choices for bfloat16. See ``symbol_fp16``."""

from .symbol_fp16 import FP16_FUNCS

BF16_FUNCS = list(FP16_FUNCS)
FP32_FUNCS: list[str] = []
