"""What NumPy's own functions do when they are given arrays of ``mx.np``."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from . import numpy as ours
from .numpy._host import run_in_numpy

# NumPy 2 returns tuples where NumPy 1 returned lists.
_SEVERAL = type(np.broadcast_arrays(0))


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
        kwargs = inspect.signature(function).bind(*args, **kwargs).arguments
        args = (kwargs.pop("a"),)
    try:
        inspect.signature(own).bind(*args, **kwargs)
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
_FUNCTIONS = """all any sometrue argmin argmax around round round_ argsort sort append
    broadcast_arrays broadcast_to clip concatenate copy cumsum diag diagonal diagflat dot
    expand_dims fix flip flipud fliplr inner insert max amax mean min amin nonzero ones_like
    atleast_1d atleast_2d atleast_3d prod product ravel repeat reshape roll split array_split hsplit
    vsplit dsplit squeeze stack std sum swapaxes take tensordot tile transpose unique unravel_index
    diag_indices_from delete var vdot vstack column_stack hstack dstack zeros_like linalg.norm
    linalg.cholesky linalg.inv linalg.solve linalg.tensorinv linalg.tensorsolve linalg.pinv
    linalg.eigvals linalg.eig linalg.eigvalsh linalg.eigh shape trace tril meshgrid outer einsum
    polyval shares_memory may_share_memory quantile percentile diff ediff1d resize where full_like
    bincount empty_like nan_to_num isnan isfinite isposinf isneginf isinf pad"""
_UFUNCS = """abs fabs add arctan2 copysign degrees hypot lcm subtract multiply true_divide negative
    power mod matmul absolute rint sign exp log log2 log10 expm1 sqrt square cbrt reciprocal invert
    bitwise_not remainder sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh
    maximum minimum ceil trunc floor bitwise_and bitwise_xor bitwise_or logical_not equal not_equal
    less less_equal greater greater_equal"""
_NUMPY_ARRAY_FUNCTION_LIST = [n for n in _FUNCTIONS.split() if n.partition(".")[0] in vars(np)]
_NUMPY_ARRAY_UFUNC_LIST = _UFUNCS.split()
