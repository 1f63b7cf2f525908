"""The Python operators that 1.9.1 writes into graphs for four functions of ``mx.np``."""

import ast
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from . import numpy as mx_np
from . import operator
from .util import np_shape


def register(op_name: str, imperative: bool = True, symbolic: bool = True) -> Callable[..., Any]:
    """Return a decorator that registers a ``CustomOpProp``, and a function that calls it.

    Args:
        op_name: The name of the operator, and of the function in ``mx.np._internal``.
        imperative, symbolic: If both are false, there is no function. It takes arrays and symbols.
    """

    def function(*inputs: Any, **attributes: Any) -> Any:
        return mx_np._dispatch.op.Custom(*inputs, op_type=op_name, **attributes)

    if imperative or symbolic:
        setattr(mx_np._internal, op_name, function)
    return operator.register(op_name)


class _Function(operator.CustomOp):
    _compute: ClassVar[Callable[..., Any]]

    def __init__(self, *settings: Any) -> None:
        self._settings = settings

    def forward(self, is_train: bool, req: Any, in_data: Any, out_data: Any, aux: Any) -> None:
        with np_shape():
            result = type(self)._compute(*(x.as_np_ndarray() for x in in_data), *self._settings)
            self.assign(out_data[0], req[0], result.as_nd_ndarray())

    def backward(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} has no gradient")


class Resize(_Function):
    """Computes ``np.resize``.

    Args:
        *settings: The arguments of that function that follow its arrays.
    """

    _compute = mx_np.resize


class Unravel_index(_Function):
    """Computes ``np.unravel_index``.

    Args:
        *settings: The arguments of that function that follow its arrays.
    """

    @staticmethod
    def _compute(indices: Any, shape: Any) -> Any:
        return mx_np.stack(mx_np.unravel_index(indices, shape))


class EmptyLike(_Function):
    """Computes ``np.empty_like``.

    Args:
        *settings: The arguments of that function that follow its arrays.
    """

    _compute = mx_np.empty_like


class MultivariateNormal(_Function):
    """Computes ``np.random.multivariate_normal``.

    Args:
        *settings: The arguments of that function that follow its arrays.
    """

    _compute = mx_np.random.multivariate_normal


class _Prop(operator.CustomOpProp):
    runs: ClassVar[type[_Function]]

    def __init__(self, *settings: Any) -> None:
        super().__init__()
        self._settings = settings

    def create_operator(self, ctx: Any, in_shapes: Any, in_dtypes: Any) -> operator.CustomOp:
        return self.runs(*self._settings)


def _shape(text: str) -> tuple[int, ...] | None:
    sizes = ast.literal_eval(text)
    return None if sizes is None else tuple(np.atleast_1d(sizes).tolist())


@register("resize_fallback")
class ResizeProp(_Prop):
    """Describes ``Resize``.

    Args:
        new_shape: The shape of the result, as text.
    """

    runs = Resize

    def __init__(self, new_shape: str) -> None:
        super().__init__(_shape(new_shape))

    def infer_shape(self, in_shape: list[Any]) -> tuple[Any, ...]:
        return in_shape, [self._settings[0]], []


@register("unravel_index_fallback")
class Unravel_indexProp(_Prop):
    """Describes ``Unravel_index``.

    Args:
        shape: The shape of the indexed array, as text.
    """

    runs = Unravel_index

    def __init__(self, shape: str) -> None:
        super().__init__(_shape(shape))

    def infer_shape(self, in_shape: list[Any]) -> tuple[Any, ...]:
        return in_shape, [(len(self._settings[0]), *in_shape[0])], []


@register("empty_like_fallback")
class EmptyLikeProp(_Prop):
    """Describes ``EmptyLike``.

    Args:
        dtype, order, subok, shape: Those of ``np.empty_like``, as text.
    """

    runs = EmptyLike

    def __init__(self, dtype: str, order: str, subok: str, shape: str) -> None:
        super().__init__(None if dtype == "None" else dtype, order, subok == "True", _shape(shape))

    def infer_shape(self, in_shape: list[Any]) -> tuple[Any, ...]:
        return in_shape, [self._settings[3] or in_shape[0]], []

    def infer_type(self, in_type: list[Any]) -> tuple[Any, ...]:
        return in_type, [np.dtype(self._settings[0] or in_type[0]).type], []


@register("mvn_fallback")
class MultivariateNormalProp(_Prop):
    """Describes ``MultivariateNormal``.

    Args:
        size: The leading axes of the sample, as text.
    """

    runs = MultivariateNormal

    def __init__(self, size: str = "None") -> None:
        super().__init__(_shape(size))

    def list_arguments(self) -> list[str]:
        return ["mean", "cov"]

    def infer_shape(self, in_shape: list[Any]) -> tuple[Any, ...]:
        one = np.broadcast_shapes(tuple(in_shape[0]), tuple(in_shape[1][:-1]))
        return in_shape, [(*(self._settings[0] or ()), *one)], []
