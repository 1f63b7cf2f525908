"""The standard layers."""

from ..block import Block, HybridBlock, SymbolBlock  # noqa: F401
from .activations import *  # noqa: F403
from .basic_layers import *  # noqa: F403
from .containers import *  # noqa: F403
from .conv_layers import *  # noqa: F403
from .normalization import *  # noqa: F403
from .pooling import *  # noqa: F403
