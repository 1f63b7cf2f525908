"""Arrays with NumPy's rules and functions, and with devices and gradients."""

# ruff: noqa: F401, F403
from typing import TYPE_CHECKING, Any

from numpy import (
    bool_,
    dtype,
    e,
    finfo,
    float16,
    float32,
    float64,
    iinfo,
    inf,
    int8,
    int16,
    int32,
    int64,
    nan,
    newaxis,
    pi,
    set_printoptions,
    uint8,
    uint16,
    uint32,
    uint64,
)

from . import (
    _dispatch,
    _internal,
    creation,
    elementwise,
    fallback,
    fallback_linalg,
    joining,
    linalg,
    products,
    random,
    rearrange,
    reductions,
)
from ._dispatch import array
from .fallback import *
from .multiarray import ndarray

_dispatch.accept_device(creation)
_dispatch.accept_device(random)
_FUNCTIONS = {
    name: function
    for module in (creation, elementwise, joining, products, rearrange, reductions)
    for name, function in _dispatch.own_functions(module).items()
}
globals().update(_FUNCTIONS)

NAN = NaN = nan
PINF, NINF, PZERO, NZERO = inf, -inf, 0.0, -0.0
bool = bool
boolean_dtypes = [dtype(bool_)]
floating_dtypes = [dtype(f"float{bits}") for bits in (16, 32, 64)]
integer_dtypes = [dtype(f"{kind}{bits}") for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
numeric_dtypes = integer_dtypes + floating_dtypes

if TYPE_CHECKING:
    from .creation import *
    from .elementwise import *
    from .joining import *
    from .products import *
    from .rearrange import *
    from .reductions import *

    def __getattr__(name: str) -> Any: ...
