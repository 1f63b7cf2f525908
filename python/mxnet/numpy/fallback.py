"""The functions of ``mx.np`` that NumPy computes, as in 1.9.1."""

import importlib
from functools import partial
from typing import Any

import numpy as np

from ._host import borrow

_NAMES = """allclose apply_along_axis apply_over_axes argpartition argwhere array_equal array_equiv
    choose compress corrcoef correlate count_nonzero cov cumprod digitize divmod extract flatnonzero
    float_power frexp heaviside histogram2d histogram_bin_edges histogramdd i0 in1d
    intersect1d isclose isin ix_ lexsort min_scalar_type modf nanargmax nanargmin nancumprod
    nancumsum nanmax nanmedian nanmin nanpercentile nanprod nanquantile nanstd nansum nanvar
    ndim packbits partition
    piecewise poly polyadd polydiv polyfit polyint polymul polysub positive promote_types ptp real
    result_type roots searchsorted select setdiff1d setxor1d signbit size spacing
    take_along_axis trapz tril_indices_from trim_zeros triu_indices_from union1d unpackbits unwrap
    vander can_cast"""


def _financial(name: str, *args: Any, **kwargs: Any) -> Any:
    try:
        package = importlib.import_module("numpy_financial")
    except ImportError as error:
        raise ImportError(f"np.{name} needs `pip install numpy-financial`") from error
    return getattr(package, name)(*args, **kwargs)


# NumPy 2 has dropped or renamed these.
_FORMER = {
    "alltrue": np.all,
    "msort": lambda a: np.sort(a, axis=0),
    "trapz": vars(np).get("trapezoid"),
    "in1d": lambda ar1, *args, **kwargs: np.isin(np.ravel(ar1), *args, **kwargs),
    **{name: partial(_financial, name) for name in ("mirr", "npv", "pmt", "ppmt", "pv", "rate")},
}

__all__ = borrow(globals(), _FORMER | vars(np), f"{_NAMES} alltrue msort mirr npv pmt ppmt pv rate")
