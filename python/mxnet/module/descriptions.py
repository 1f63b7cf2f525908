"""Checks of the names and shapes that a module is given."""

import warnings
from collections.abc import Sequence
from typing import Any

from ..executor import checked_shapes
from ..io import DataDesc
from ..symbol import Symbol


def _complain(message: str, throw: bool) -> None:
    if throw:
        raise ValueError(message)
    warnings.warn(message, stacklevel=4)


def _check_input_names(symbol: Symbol, names: Sequence[str], typename: str, throw: bool) -> None:
    arguments = symbol.list_arguments()
    if unknown := [name for name in names if name not in arguments]:
        likely = [n for n in arguments if not n.endswith(("_weight", "_bias", "_gamma", "_beta"))]
        _complain(
            f"{typename}_names holds {unknown}, which the symbol does not take. "
            f"Its likely inputs are {likely}.",
            throw,
        )


def _check_names_match(data_names: Any, data_shapes: Any, name: str, throw: bool) -> None:
    given = [description[0] for description in data_shapes]
    if sorted(given) != sorted(data_names):
        _complain(f"{name}_shapes describes {given}, but {name}_names is {data_names}", throw)


def as_descriptions(shapes: Any) -> list[DataDesc]:
    """Make a DataDesc of each (name, shape)."""
    found = [entry if isinstance(entry, DataDesc) else DataDesc(*entry) for entry in shapes]
    checked_shapes(dict(found))
    return found


def _parse_data_desc(
    data_names: Any, label_names: Any, data_shapes: Any, label_shapes: Any
) -> tuple[list[DataDesc], list[DataDesc] | None]:
    data = as_descriptions(data_shapes)
    _check_names_match(data_names, data, "data", True)
    if label_shapes is None:
        return data, None
    _check_names_match(label_names, label_shapes, "label", False)
    return data, as_descriptions(label_shapes)
