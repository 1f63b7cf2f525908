"""The functions of ``mx.sym.contrib`` that are made of other operators."""

from .._sampling import zipfian
from .random import uniform
from .symbol import Symbol


def rand_zipfian(
    true_classes: Symbol, num_sampled: int, range_max: int
) -> tuple[Symbol, Symbol, Symbol]:
    """Draw classes below ``range_max``, class c with a chance in proportion to log((c+2) / (c+1)).

    Return them, and how often each true and each drawn class is expected among so many draws.
    """
    return zipfian(uniform, true_classes, num_sampled, range_max)
