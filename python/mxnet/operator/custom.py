"""The classes that a Python operator derives from."""

from collections.abc import Callable
from typing import Any, TypeVar

from .._docstrings import shares_arguments
from ..context import Context
from ..ndarray import NDArray

Arrays = list[NDArray]


class CustomOp:
    """The work of an operator. ``req`` says for each result whether to "write" it, or "null"."""

    def forward(
        self, is_train: bool, req: list[str], in_data: Arrays, out_data: Arrays, aux: Arrays
    ) -> None:
        """Fill ``out_data``, which starts as zeros.

        Args:
            is_train: Whether to behave as in training.
            req: For each result, what ``assign`` should do with it.
            in_data, out_data, aux: The lists of inputs, outputs and auxiliary states.
        """

    @shares_arguments(forward)
    def backward(
        self,
        req: list[str],
        out_grad: Arrays,
        in_data: Arrays,
        out_data: Arrays,
        in_grad: Arrays,
        aux: Arrays,
    ) -> None:
        """Fill ``in_grad``, which starts as zeros.

        Args:
            out_grad, in_grad: The gradients of the outputs, and of the inputs.
        """

    def assign(self, dst: NDArray, req: str, src: Any) -> None:
        """Store a result.

        Args:
            dst: The array that takes it.
            req: "write", "add" or "null".
            src: The result.
        """
        if req == "add":
            dst[:] = dst + src
        elif req != "null":
            dst[:] = src


class CustomOpProp:
    """Describes an operator. It is made from the attributes of a call, which come as strings.

    By default there is one input and one output, alike in shape and dtype, and all is dense.

    Args:
        need_top_grad: Whether ``backward`` reads the gradients of the outputs. A loss does not.
    """

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def list_arguments(self) -> list[str]:
        """Return the names of the inputs."""
        return ["data"]

    def list_outputs(self) -> list[str]:
        """Return the names of the outputs."""
        return ["output"]

    def list_auxiliary_states(self) -> list[str]:
        """Return the names of the inputs that ``forward`` keeps up to date."""
        return []

    def _all_like(self, inputs: list[Any], fact: Any) -> tuple[Any, ...]:
        return inputs, [fact] * len(self.list_outputs()), [fact] * len(self.list_auxiliary_states())

    def infer_shape(self, in_shape: list[Any]) -> tuple[Any, ...]:
        """Return the shapes of the inputs, outputs and states, given those known of the inputs.

        Args:
            in_shape: The list of those.
        """
        return self._all_like(in_shape, in_shape[0])

    def infer_type(self, in_type: list[Any]) -> tuple[Any, ...]:
        """Like ``infer_shape``, for dtypes.

        Args:
            in_type: Those of the inputs.
        """
        return self._all_like(in_type, in_type[0])

    def infer_storage_type(self, in_stype: list[str]) -> tuple[Any, ...]:
        """Like ``infer_shape``, for storage types.

        Args:
            in_stype: Those of the inputs.
        """
        return self._all_like(["default"] * len(in_stype), "default")

    def infer_storage_type_backward(
        self,
        ograd_stype: list[str],
        in_stype: list[str],
        out_stype: list[str],
        igrad_stype: list[str],
        aux_stype: list[str],
    ) -> tuple[Any, ...]:
        """Return these five lists, with the storage types that ``backward`` wants.

        Args:
            ograd_stype, igrad_stype: Those of the gradients of the outputs, and of the inputs.
            in_stype, out_stype, aux_stype: Those of the inputs, outputs and auxiliary states.
        """
        return ograd_stype, in_stype, out_stype, ["default"] * len(igrad_stype), aux_stype

    def declare_backward_dependency(
        self, out_grad: list[int], in_data: list[int], out_data: list[int]
    ) -> list[int]:
        """Return what ``backward`` reads. It is a hint only: ``backward`` gets all of them.

        Args:
            out_grad, in_data, out_data: The ids of the output gradients, inputs and outputs.
        """
        return [*(out_grad if self.need_top_grad_ else []), *in_data, *out_data]

    def create_operator(self, ctx: Context, in_shapes: list[Any], in_dtypes: list[Any]) -> CustomOp:
        """Return the object that does the work for these inputs.

        Args:
            ctx: The device.
            in_shapes, in_dtypes: The lists of shapes and of dtypes.
        """
        return CustomOp()


Described = TypeVar("Described", bound=Callable[..., CustomOpProp])
REGISTERED: dict[str, Callable[..., CustomOpProp]] = {}


def register(reg_name: str) -> Callable[[Described], Described]:
    """Decorate a ``CustomOpProp`` class, so that ``Custom(..., op_type=reg_name)`` calls it.

    Args:
        reg_name: That name.
    """

    def decorate(described: Described) -> Described:
        REGISTERED[reg_name] = described
        return described

    return decorate
