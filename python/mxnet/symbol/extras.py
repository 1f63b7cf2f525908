"""The functions of ``mx.sym.contrib`` that are made of other operators."""

from typing import Any

from .._docstrings import explain_functions
from .._sampling import zipfian
from ..ndarray import extras as _extras
from ..ndarray import updates as _updates
from . import _internal
from .creation import full
from .random import uniform
from .symbol import Symbol


def rand_zipfian(
    true_classes: Symbol, num_sampled: int, range_max: int
) -> tuple[Symbol, Symbol, Symbol]:
    """Draw classes below ``range_max``, class c with a chance in proportion to log((c+2) / (c+1)).

    Return them, and how often each true and each drawn class is expected among so many draws.
    """
    return zipfian(uniform, true_classes, num_sampled, range_max)


def _with_scale(inputs: tuple[Symbol, ...], scale: Any) -> tuple[Symbol, ...]:
    return *inputs, scale if isinstance(scale, Symbol) else full((1,), scale)


def adamw_update(
    weight: Symbol,
    grad: Symbol,
    mean: Symbol,
    var: Symbol,
    rescale_grad: Any,
    lr: float,
    eta: float,
    **kwargs: Any,
) -> Symbol:
    """See ``mx.nd.contrib.adamw_update``."""
    inputs = _with_scale((weight, grad, mean, var), rescale_grad)
    return _internal._adamw_update(*inputs, lr=lr, eta=eta, **kwargs)


def mp_adamw_update(
    weight: Symbol,
    grad: Symbol,
    mean: Symbol,
    var: Symbol,
    weight32: Symbol,
    rescale_grad: Any,
    lr: float,
    eta: float,
    **kwargs: Any,
) -> Symbol:
    """See ``mx.nd.contrib.mp_adamw_update``."""
    inputs = _with_scale((weight, grad, mean, var, weight32), rescale_grad)
    return _internal._mp_adamw_update(*inputs, lr=lr, eta=eta, **kwargs)


explain_functions(globals(), _extras, _updates)
