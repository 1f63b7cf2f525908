"""Making one graph of primitives out of an operator's lowerings in all samples."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from .._support import Unsupported
from .builder import DType, onnx_dtype
from .sizes import Shape, merged, merged_shape

# The library leaves these out at sizes where they would change nothing.
_OPTIONAL = {"reshape", "broadcast", "slice", "reduce"}
_CHANGES_WITH_SIZE = "its steps change with the dynamic sizes"


class Listed(NamedTuple):
    """A primitive in one sample."""

    kind: str
    fields: dict[str, Any]
    operands: list[int]
    shape: list[int]
    dtype: Any


@dataclass(frozen=True)
class Primitive:
    kind: str
    fields: dict[str, Any]
    # Earlier places in the merged list.
    operands: list[int]
    shape: Shape
    dtype: DType


# Where one primitive is in each sample's list.
Places = tuple[int, ...]


def _past_identities(listing: list[Listed], place: int) -> int:
    while listing[place].kind == "identity":
        place = listing[place].operands[0]
    return place


def _optional_depth(listing: list[Listed], place: int) -> int:
    depth = 0
    while listing[place].kind in _OPTIONAL:
        depth, place = depth + 1, _past_identities(listing, listing[place].operands[0])
    return depth


def _aligned(listings: list[list[Listed]], places: Places) -> list[Listed]:
    """The primitive in each sample, with one that does nothing where it was left out."""
    found = [listing[place] for listing, place in zip(listings, places, strict=True)]
    if len({(node.kind, len(node.shape)) for node in found}) > 1:
        depths = list(map(_optional_depth, listings, places))
        model = found[depths.index(max(depths))]
        for sample, node in enumerate(found):
            if node.kind != model.kind and model.kind in _OPTIONAL:
                start = {"start": [0] * len(node.shape)} if model.kind == "slice" else {}
                fields = model.fields | start
                found[sample] = Listed(model.kind, fields, [places[sample]], node.shape, node.dtype)
    if len({(node.kind, len(node.shape), len(node.operands)) for node in found}) > 1:
        raise Unsupported(_CHANGES_WITH_SIZE)
    return found


def _step(slices: list[Listed], axis: int) -> int:
    """Where a slice takes one element, its step may have been replaced."""
    steps = {node.fields["step"][axis] for node in slices if node.shape[axis] > 1}
    if len(steps) > 1:
        raise Unsupported(_CHANGES_WITH_SIZE)
    return max(steps, default=1)


def _merged_fields(found: list[Listed]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, first in found[0].fields.items():
        values = [node.fields[key] for node in found]
        if key == "step" and found[0].kind == "slice":
            fields[key] = tuple(_step(found, axis) for axis in range(len(first)))
            continue
        if key not in ("number", "start", "kernel") and values.count(first) < len(values):
            raise Unsupported(_CHANGES_WITH_SIZE)
        fields[key] = merged_shape(values) if isinstance(first, list) else merged(values)
    return fields


def merge(lowerings: list[tuple[list[Any], list[int]]]) -> tuple[list[Primitive], list[int]]:
    """Take each sample's primitives and outputs, and return the same for all samples at once."""
    listings = [[Listed(*node) for node in nodes] for nodes, _ in lowerings]

    def across(lists: list[list[int]]) -> list[Places]:
        return [tuple(map(_past_identities, listings, ids)) for ids in zip(*lists, strict=True)]

    outputs = across([ids for _, ids in lowerings])
    primitives: list[Primitive] = []
    done: dict[Places, int] = {}
    # No recursion, since an unrolled loop is a very deep graph.
    pending = outputs[::-1]
    while pending:
        places = pending.pop()
        if places in done:
            continue
        found = _aligned(listings, places)
        operands = across([node.operands for node in found])
        if waiting := [operand for operand in operands if operand not in done]:
            pending += [places, *reversed(waiting)]
            continue
        kind, fields = found[0].kind, _merged_fields(found)
        if kind == "input":
            if len(set(places)) > 1:
                raise Unsupported(_CHANGES_WITH_SIZE)
            fields = {"index": places[0]}
        done[places] = len(primitives)
        shape, dtype = merged_shape(node.shape for node in found), onnx_dtype(found[0].dtype)
        primitives.append(Primitive(kind, fields, [done[each] for each in operands], shape, dtype))
    return primitives, [done[output] for output in outputs]
