"""The functions of ``mx.np`` that NumPy computes, as in 1.9.1."""

import numpy as np

from ._host import borrow

_NAMES = """allclose apply_along_axis apply_over_axes argpartition argwhere array_equal array_equiv
    choose compress corrcoef correlate count_nonzero cov cumprod digitize divmod extract flatnonzero
    float_power frexp heaviside histogram2d histogram_bin_edges histogramdd i0 in1d interp
    intersect1d isclose isin ix_ lexsort min_scalar_type modf nanargmax nanargmin nancumprod
    nancumsum nanmax nanmedian nanmin nanpercentile nanprod nanquantile nanstd nansum nanvar
    ndim packbits partition
    piecewise poly polyadd polydiv polyfit polyint polymul polysub positive promote_types ptp real
    result_type rollaxis roots searchsorted select setdiff1d setxor1d signbit size spacing
    take_along_axis trapz tril_indices_from trim_zeros triu_indices_from union1d unpackbits unwrap
    vander can_cast"""

# NumPy 2 has dropped or renamed these.
_FORMER = {
    "alltrue": np.all,
    "msort": lambda a: np.sort(a, axis=0),
    "trapz": vars(np).get("trapezoid"),
    "in1d": lambda ar1, *args, **kwargs: np.isin(np.ravel(ar1), *args, **kwargs),
}

__all__ = borrow(globals(), _FORMER | vars(np), f"{_NAMES} alltrue msort")
