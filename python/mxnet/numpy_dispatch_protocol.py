"""What NumPy's own functions do when they are given arrays of ``mx.np``."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from . import numpy as ours
from .numpy._host import run_in_numpy

# NumPy 2 returns tuples where NumPy 1 returned lists.
_SEVERAL = type(np.broadcast_arrays(0))
_signature = functools.cache(inspect.signature)


def _counterpart(function: Any) -> Any:
    module = getattr(function, "__module__", "numpy")
    if module.startswith("numpy.linalg"):
        # These take other arguments than NumPy's, or give other shapes.
        return None if function.__name__ == "svd" else getattr(ours.linalg, function.__name__, None)
    return ours._FUNCTIONS.get(function.__name__) if module == "numpy" else None


def call_function(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Ours, if there is one that takes these arguments. Otherwise NumPy computes, on copies."""
    own = _counterpart(function)
    # Ours order their later arguments as in 1.9.1, so those are passed by name.
    if own is not None and function.__name__ in ("sum", "max", "amax", "min", "amin", "all", "any"):
        kwargs = _signature(function).bind(*args, **kwargs).arguments
        args = (kwargs.pop("a"),)
    try:
        _signature(own).bind(*args, **kwargs)
    except TypeError:
        return run_in_numpy(function, args, kwargs)
    result = own(*args, **kwargs)
    if isinstance(result, tuple) and function.__module__.startswith("numpy.linalg"):
        return type(function(np.eye(1)))(*result)  # NumPy's tuple with named fields
    if isinstance(result, list) and "split" not in function.__name__:
        return _SEVERAL(result)
    return result


def call_ufunc(ufunc: Any, method: str, inputs: Any, kwargs: dict[str, Any]) -> Any:
    own = ours._FUNCTIONS.get(ufunc.__name__)
    out = kwargs.get("out", (None,))[0]
    if own is None or method != "__call__" or isinstance(out, np.ndarray) or set(kwargs) - {"out"}:
        return run_in_numpy(getattr(ufunc, method), inputs, kwargs)
    return own(*inputs, out=out)


def with_array_function_protocol(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function: every NumPy that mxrt runs on has the protocol."""
    return function


with_array_ufunc_protocol = with_array_function_protocol

# The names that 1.9.1 lists as dispatched.
_FUNCTIONS = """all amax amin any append argmax argmin argsort around array_split atleast_1d
    atleast_2d atleast_3d bincount broadcast_arrays broadcast_to clip column_stack concatenate copy
    cumsum delete diag diag_indices_from diagflat diagonal diff dot dsplit dstack ediff1d einsum
    empty_like expand_dims fix flip fliplr flipud full_like hsplit hstack inner insert isfinite
    isinf isnan isneginf isposinf linalg.cholesky linalg.eig linalg.eigh linalg.eigvals
    linalg.eigvalsh linalg.inv linalg.norm linalg.pinv linalg.solve linalg.tensorinv
    linalg.tensorsolve max may_share_memory mean meshgrid min nan_to_num nonzero ones_like outer pad
    percentile polyval prod product quantile ravel repeat reshape resize roll round round_ shape
    shares_memory sometrue sort split squeeze stack std sum swapaxes take tensordot tile trace
    transpose tril unique unravel_index var vdot vsplit vstack where zeros_like"""
_UFUNCS = """abs absolute add arccos arccosh arcsin arcsinh arctan arctan2 arctanh bitwise_and
    bitwise_not bitwise_or bitwise_xor cbrt ceil copysign cos cosh degrees equal exp expm1 fabs
    floor greater greater_equal hypot invert lcm less less_equal log log10 log2 logical_not matmul
    maximum minimum mod multiply negative not_equal power reciprocal remainder rint sign sin sinh
    sqrt square subtract tan tanh true_divide trunc"""
_NUMPY_ARRAY_FUNCTION_LIST = [n for n in _FUNCTIONS.split() if n.partition(".")[0] in vars(np)]
_NUMPY_ARRAY_UFUNC_LIST = _UFUNCS.split()
