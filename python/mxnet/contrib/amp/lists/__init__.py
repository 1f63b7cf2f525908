"""The operators that ``init`` and the converters choose by default. A program may edit them."""

from . import symbol_bf16, symbol_fp16  # noqa: F401
