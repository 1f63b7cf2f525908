"""The two kinds of Python operator that came before ``CustomOp``."""

import itertools
from typing import Any

from .. import symbol
from .._docstrings import Documented, shares_arguments
from .custom import CustomOp, CustomOpProp, register

_numbers = itertools.count()


class PythonOp(Documented):
    """An operator that describes itself. Prefer ``CustomOp``.

    Args:
        need_top_grad: Whether ``backward`` reads the gradients of the outputs. A loss does not.
    """

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def need_top_grad(self) -> bool:
        """Return whether ``backward`` reads the gradients of the outputs."""
        return self.need_top_grad_

    def list_arguments(self) -> list[str]:
        """Return the names of the inputs."""
        return ["data"]

    def list_outputs(self) -> list[str]:
        """Return the names of the outputs."""
        return ["output"]

    @shares_arguments(CustomOpProp.infer_shape)
    def infer_shape(self, in_shape: list[Any]) -> tuple[Any, ...]:
        """Return the shapes of the inputs and of the outputs."""
        return in_shape, [in_shape[0]]

    @shares_arguments(CustomOp.backward)
    def forward(self, in_data: list[Any], out_data: list[Any]) -> None:
        """Fill ``out_data``."""
        out_data[0][:] = in_data[0]

    @shares_arguments(CustomOp.backward)
    def backward(
        self, out_grad: list[Any], in_data: list[Any], out_data: list[Any], in_grad: list[Any]
    ) -> None:
        """Fill ``in_grad``."""
        in_grad[0][:] = 1

    def _run(self, method: Any, written: str, **lists: list[Any]) -> None:
        method(**lists)

    def get_symbol(self, *args: Any, **kwargs: Any) -> Any:
        """Apply it to symbols. The result cannot be loaded by another process.

        Args:
            *args: The inputs.
            **kwargs: Inputs by name, and the node's ``name``.
        """
        op_type = f"{type(self).__name__}{next(_numbers)}"
        register(op_type)(lambda: _Adapter(self))
        return symbol.Custom(*args, op_type=op_type, **kwargs)

    __call__ = get_symbol


class NDArrayOp(PythonOp):
    """A ``PythonOp`` on NDArrays."""


class NumpyOp(PythonOp):
    """A ``PythonOp`` on NumPy arrays."""

    def _run(self, method: Any, written: str, **lists: list[Any]) -> None:
        copies = {name: [x.asnumpy() for x in arrays] for name, arrays in lists.items()}
        method(**copies)
        for array, values in zip(lists[written], copies[written], strict=True):
            array[:] = values


class _Adapter(CustomOpProp, CustomOp):
    def __init__(self, op: PythonOp) -> None:
        super().__init__(op.need_top_grad())
        self.op = op

    def list_arguments(self) -> list[str]:
        return self.op.list_arguments()

    def list_outputs(self) -> list[str]:
        return self.op.list_outputs()

    def infer_shape(self, in_shape: list[Any]) -> tuple[Any, ...]:
        return self.op.infer_shape(in_shape)

    def create_operator(self, *description: Any) -> CustomOp:
        return self

    def forward(self, is_train: bool, req: Any, in_data: Any, out_data: Any, aux: Any) -> None:
        self.op._run(self.op.forward, "out_data", in_data=in_data, out_data=out_data)

    def backward(
        self, req: Any, out_grad: Any, in_data: Any, out_data: Any, in_grad: Any, aux: Any
    ) -> None:
        lists = {"out_grad": out_grad, "in_data": in_data, "out_data": out_data, "in_grad": in_grad}
        self.op._run(self.op.backward, "in_grad", **lists)
