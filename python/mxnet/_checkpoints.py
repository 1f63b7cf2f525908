"""Checkpoints: a symbol in ``<prefix>-symbol.json`` and arrays in ``<prefix>-<epoch>.params``."""

import logging
import os
from collections.abc import Mapping

from ._docstrings import shares_arguments
from ._files import together
from ._typing import FileName
from .base import MXNetError
from .ndarray.ndarray import NDArray
from .ndarray.utils import load, save
from .symbol import old_pooling
from .symbol.files import load as load_symbol
from .symbol.symbol import Symbol

Arrays = dict[str, NDArray]


def _symbol_file(prefix: FileName) -> str:
    return f"{os.fspath(prefix)}-symbol.json"


def _params_file(prefix: FileName, epoch: int) -> str:
    return f"{os.fspath(prefix)}-{epoch:04d}.params"


def checkpoint_files(prefix: FileName, epoch: int) -> tuple[str, str]:
    """Return the names of the symbol and of the arrays."""
    return _symbol_file(prefix), _params_file(prefix, epoch)


def save_arrays(
    path: FileName, arg_params: Mapping[str, NDArray], aux_params: Mapping[str, NDArray]
) -> None:
    arrays = {f"arg:{name}": array for name, array in arg_params.items()}
    save(path, arrays | {f"aux:{name}": array for name, array in aux_params.items()})


def save_checkpoint(
    prefix: FileName,
    epoch: int,
    symbol: Symbol | None,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    remove_amp_cast: bool = True,
) -> None:
    """Write a model's graph and values.

    Args:
        prefix: The files are ``<prefix>-symbol.json`` and ``<prefix>-<epoch>.params``.
        epoch: The number in that name, where it has four digits.
        symbol: The graph, or None to write only the values.
        arg_params, aux_params: The parameters and the auxiliary states, by name.
        remove_amp_cast: Leave out the casts that mixed precision has added.
    """
    with together(*checkpoint_files(prefix, epoch)):
        save_arrays(_params_file(prefix, epoch), arg_params, aux_params)
        if symbol is not None:
            symbol.save(_symbol_file(prefix), remove_amp_cast)
    logging.info('Saved checkpoint to "%s"', _params_file(prefix, epoch))


@shares_arguments(save_checkpoint)
def load_params(prefix: FileName, epoch: int) -> tuple[Arrays, Arrays]:
    """Return a checkpoint's arguments and its auxiliary states, each by name."""
    return load_arrays(_params_file(prefix, epoch))


def load_arrays(path: FileName) -> tuple[Arrays, Arrays]:
    arrays = load(path) or {}
    if isinstance(arrays, list):
        raise MXNetError(f"'{path}' is not a checkpoint: its arrays have no names")
    by_role: dict[str, Arrays] = {"arg": {}, "aux": {}}
    for key, array in arrays.items():
        role, colon, name = key.partition(":")
        if not colon:
            raise MXNetError(
                f"'{path}' is not a checkpoint: '{key}' starts with neither 'arg:' nor 'aux:'. "
                "A file from Block.save_parameters is read with Block.load_parameters."
            )
        if role in by_role:
            by_role[role][name] = array
    return by_role["arg"], by_role["aux"]


@shares_arguments(save_checkpoint)
def load_checkpoint(prefix: FileName, epoch: int) -> tuple[Symbol, Arrays, Arrays]:
    """Return a checkpoint's symbol, its arguments and its auxiliary states."""
    symbol, (arguments, states) = load_symbol(_symbol_file(prefix)), load_params(prefix, epoch)
    old_pooling.note_weights(symbol, arguments)
    return symbol, arguments, states
