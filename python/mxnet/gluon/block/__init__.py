"""The classes that models are built from."""

from .base import Block
from .hybrid import HybridBlock
from .naming import _BlockScope
from .nesting import _flatten, _regroup
from .symbolic import SymbolBlock

__all__ = ["Block", "HybridBlock", "SymbolBlock", "_BlockScope", "_flatten", "_regroup"]
