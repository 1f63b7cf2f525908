"""Neural networks as Python objects, which run eagerly or as one compiled graph."""

import importlib
from typing import Any

from . import block, contrib, data, loss, metric, model_zoo, nn, parameter, rnn, trainer, utils
from .block import Block, HybridBlock, SymbolBlock
from .parameter import Constant, DeferredInitializationError, Parameter, ParameterDict, tensor_types
from .trainer import Trainer

__all__ = [
    "Block",
    "Constant",
    "DeferredInitializationError",
    "HybridBlock",
    "Parameter",
    "ParameterDict",
    "SymbolBlock",
    "Trainer",
    "block",
    "contrib",
    "data",
    "loss",
    "metric",
    "model_zoo",
    "nn",
    "parameter",
    "rnn",
    "tensor_types",
    "trainer",
    "utils",
]


def __getattr__(name: str) -> Any:
    if name != "probability":  # few programs need it
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(".probability", __name__)
