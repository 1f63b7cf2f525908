"""The classes that a Python operator derives from."""

from collections.abc import Callable
from typing import Any, TypeVar

from ..context import Context
from ..ndarray import NDArray

Arrays = list[NDArray]


class CustomOp:
    """The work of an operator. ``req`` says for each result whether to "write" it, or "null"."""

    def forward(
        self, is_train: bool, req: list[str], in_data: Arrays, out_data: Arrays, aux: Arrays
    ) -> None:
        """Fill ``out_data``, which starts as zeros."""

    def backward(
        self,
        req: list[str],
        out_grad: Arrays,
        in_data: Arrays,
        out_data: Arrays,
        in_grad: Arrays,
        aux: Arrays,
    ) -> None:
        """Fill ``in_grad``, which starts as zeros."""

    def assign(self, dst: NDArray, req: str, src: Any) -> None:
        """Write ``src`` to ``dst``, add it or leave it, as ``req`` asks."""
        if req == "add":
            dst[:] = dst + src
        elif req != "null":
            dst[:] = src


class CustomOpProp:
    """Describes an operator. It is made from the attributes of a call, which come as strings.

    By default there is one input and one output, alike in shape and dtype, and all is dense.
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
        """Return the shapes of the inputs, outputs and states, given those known of the inputs."""
        return self._all_like(in_shape, in_shape[0])

    def infer_type(self, in_type: list[Any]) -> tuple[Any, ...]:
        """Like ``infer_shape``, for dtypes."""
        return self._all_like(in_type, in_type[0])

    def infer_storage_type(self, in_stype: list[str]) -> tuple[Any, ...]:
        """Like ``infer_shape``, for storage types."""
        return self._all_like(["default"] * len(in_stype), "default")

    def infer_storage_type_backward(
        self,
        ograd_stype: list[str],
        in_stype: list[str],
        out_stype: list[str],
        igrad_stype: list[str],
        aux_stype: list[str],
    ) -> tuple[Any, ...]:
        """Return these five lists, with the storage types that ``backward`` wants."""
        return ograd_stype, in_stype, out_stype, ["default"] * len(igrad_stype), aux_stype

    def declare_backward_dependency(
        self, out_grad: list[int], in_data: list[int], out_data: list[int]
    ) -> list[int]:
        """Return what ``backward`` reads. It is a hint only: ``backward`` gets all of them."""
        return [*(out_grad if self.need_top_grad_ else []), *in_data, *out_data]

    def create_operator(self, ctx: Context, in_shapes: list[Any], in_dtypes: list[Any]) -> CustomOp:
        """Return the object that does the work for these inputs."""
        return CustomOp()


Described = TypeVar("Described", bound=Callable[..., CustomOpProp])
REGISTERED: dict[str, Callable[..., CustomOpProp]] = {}


def register(reg_name: str) -> Callable[[Described], Described]:
    """Decorate a ``CustomOpProp`` class, so that ``Custom(..., op_type=reg_name)`` calls it."""

    def decorate(described: Described) -> Described:
        REGISTERED[reg_name] = described
        return described

    return decorate
