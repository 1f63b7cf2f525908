"""All the cells and their helpers, under the module name that programs import them from."""

from ..._recurrence import _format_sequence  # noqa: F401
from .base import (  # noqa: F401
    HybridRecurrentCell,
    RecurrentCell,
    _get_begin_state,
    _mask_sequence_variable_length,
    _reverse_sequences,
)
from .gated import GRUCell, LSTMCell, RNNCell
from .modifiers import DropoutCell, ModifierCell, ResidualCell, ZoneoutCell
from .stacks import (  # noqa: F401
    BidirectionalCell,
    HybridSequentialRNNCell,
    SequentialRNNCell,
    _cells_begin_state,
    _cells_state_info,
)

__all__ = [
    "BidirectionalCell",
    "DropoutCell",
    "GRUCell",
    "HybridRecurrentCell",
    "HybridSequentialRNNCell",
    "LSTMCell",
    "ModifierCell",
    "RNNCell",
    "RecurrentCell",
    "ResidualCell",
    "SequentialRNNCell",
    "ZoneoutCell",
]
