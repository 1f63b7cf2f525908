"""Facts about the built-in operators."""

from typing import NamedTuple

from .. import _core


class OperatorArguments(NamedTuple):
    """An operator's inputs and then its attributes.

    Args:
        narg: Their number.
        names: The name of each.
        types: A description of each one's type.
    """

    narg: int
    names: list[str]
    types: list[str]


def get_all_registered_operators() -> list[str]:
    """Return every operator's name and aliases."""
    return [name for op in _core.all_operators() for name in (op.name, *op.aliases)]


def _describe(info: _core.AttributeInfo) -> str:
    kind = f"{{{', '.join(map(repr, sorted(info.choices)))}}}" if info.choices else info.type
    return f"{kind}, {'required' if info.default is None else f'optional, default={info.default}'}"


def get_operator_arguments(op_name: str) -> OperatorArguments:
    """Return the names of what an operator takes, and a description of each one's type.

    Args:
        op_name: Its name.
    """
    op = _core.find_operator(op_name)
    types = dict.fromkeys(op.inputs, "NDArray-or-Symbol")
    if op.variadic:
        types["data"] = "NDArray-or-Symbol[]"
    types |= {info.name: _describe(info) for info in op.attributes}
    return OperatorArguments(len(types), list(types), list(types.values()))
