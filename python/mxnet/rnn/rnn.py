"""Checkpoints whose recurrent weights are cut by gate, so that fused and plain cells read them.

Args:
    cell: The cell.
    cells: A cell, or a list of them.
    length, inputs, begin_state, layout: As for ``cell.unroll``.
    input_prefix: What the names of new variables start with.
    period: The number of epochs between checkpoints.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from .._checkpoints import Arrays, load_checkpoint, save_checkpoint
from .._docstrings import explain_functions
from .._typing import FileName
from ..base import _as_list
from ..callback import every_period
from ..symbol import Symbol, var

if TYPE_CHECKING:
    from .base import BaseRNNCell

__all__ = ["do_rnn_checkpoint", "load_rnn_checkpoint", "rnn_unroll", "save_rnn_checkpoint"]


def rnn_unroll(
    cell: Any,
    length: int,
    inputs: Any = None,
    begin_state: Sequence[Symbol] | None = None,
    input_prefix: str = "",
    layout: str = "NTC",
) -> Any:
    """The deprecated form of ``cell.unroll``. Without inputs, each step gets a new variable."""
    warnings.warn("rnn_unroll is deprecated: call the cell's unroll", stacklevel=2)
    if inputs is None:
        inputs = [var(f"{input_prefix}t{i}_data") for i in range(length)]
    return cell.unroll(length, inputs, begin_state, layout)


def save_rnn_checkpoint(
    cells: BaseRNNCell | Sequence[BaseRNNCell],
    prefix: FileName,
    epoch: int,
    symbol: Symbol,
    arg_params: Arrays,
    aux_params: Arrays,
) -> None:
    """Like ``mx.model.save_checkpoint``, with the weights of one or more cells unpacked."""
    for cell in _as_list(cells):
        arg_params = cell.unpack_weights(arg_params)
    save_checkpoint(prefix, epoch, symbol, arg_params, aux_params)


def load_rnn_checkpoint(
    cells: BaseRNNCell | Sequence[BaseRNNCell], prefix: FileName, epoch: int
) -> tuple[Symbol, Arrays, Arrays]:
    """Like ``mx.model.load_checkpoint``, with the weights packed for one or more cells."""
    symbol, arg_params, aux_params = load_checkpoint(prefix, epoch)
    for cell in _as_list(cells):
        arg_params = cell.pack_weights(arg_params)
    return symbol, arg_params, aux_params


def do_rnn_checkpoint(
    cells: BaseRNNCell | Sequence[BaseRNNCell], prefix: FileName, period: int = 1
) -> Callable[..., None]:
    """Return an ``epoch_end_callback`` that calls ``save_rnn_checkpoint``."""
    return every_period(period, lambda *model: save_rnn_checkpoint(cells, prefix, *model))


explain_functions(globals(), save_checkpoint)
