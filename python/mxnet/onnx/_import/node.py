"""What a rule for one of ONNX's operators is given."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from onnx import helper

from .._support import Unsupported
from .parameters import DType
from .tensor import Tensor, check_dtype

# Takes the node and its inputs, and returns a tensor or a list of them. With NotImplemented it
# leaves the node to the standard's own definition of the operator.
Rule = Callable[..., Any]
# Translates a subgraph for the given inputs.
Body = Callable[[Sequence[Tensor]], list[Tensor]]


@dataclass
class Node:
    operator: str
    opset: int
    attributes: dict[str, Any]
    defaults: dict[str, Any]
    inputs: list[Tensor | None]
    # For each output, whether anything reads it.
    wanted: list[bool]
    # Nothing reads its outputs but the caller.
    is_last: bool
    consulted: set[str] = field(default_factory=set)

    def get(self, name: str, default: Any = None) -> Any:
        """An attribute, or else its default in the standard, or else the one given here."""
        self.consulted.add(name)
        return self.attributes.get(name, self.defaults.get(name, default))

    def ignore(self, *names: str) -> None:
        self.consulted.update(names)

    def dtype(self, name: str, default: DType) -> DType:
        code = self.get(name)
        return check_dtype(helper.tensor_dtype_to_np_dtype(code)) if code else default

    def input(self, index: int) -> Tensor | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def wants(self, output: int) -> bool:
        return any(self.wanted[output : output + 1])

    def setting(self, name: str, index: int, default: Any = None) -> Any:
        """What is an attribute in older opsets, and a constant input in newer ones."""
        given = self.input(index)
        return self.get(name, default) if given is None else given.values.tolist()

    def sizes(self, name: str, index: int, default: Any = None) -> Any:
        """The same for a list of sizes, which may be computed."""
        given = self.input(index)
        return self.get(name, default) if given is None else given.sizes()

    def require(self, name: str, *allowed: Any) -> Any:
        """The first that is allowed serves where the standard has no default."""
        value = self.get(name, allowed[0])
        if value not in allowed:
            raise Unsupported(f"{name}={value} is not supported")
        return value

    def check_attributes(self) -> None:
        """An attribute that no rule has looked at might change the result."""
        for name, value in self.attributes.items():
            if name not in self.consulted and value != self.defaults.get(name):
                raise Unsupported(f"its attribute {name} is not supported")


def inputs_of(x: Tensor | None, operator: str) -> list[Any]:
    """The inputs of the node that made x, or nothing if that is another operator."""
    return x.source.inputs if x and x.source and x.source.operator == operator else []
