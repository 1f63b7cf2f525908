"""The JSON file in which ``Block.save`` describes a tree of blocks."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any


def _tag(block: Any, numbers: Iterator[int]) -> str:
    return f"{type(block).__name__.lower()}{next(numbers)}"


def describe(block: Any, numbers: Iterator[int] | None = None) -> dict[str, Any]:
    """Return {tag: description}, where a tag is the class's name and the block's number."""
    numbers = numbers or itertools.count()
    tag, entry = _tag(block, numbers), {"orig_name": block.name}
    if hasattr(block, "_cached_graph"):
        entry["hybridized"] = bool(block._active and block._cached_graph)
    if entry.get("hybridized"):
        inputs, output = block._cached_graph
        entry |= {"in_format": block._in_format, "out_format": block._out_format}
        entry |= {"inputs": [variable.tojson() for variable in inputs], "symbol": output.tojson()}
    entry["children"] = {child.name: key for key, child in block._children.items()}
    for child in block._children.values():
        entry |= describe(child, numbers)
    return {tag: entry}


def match(
    block: Any, saved: Any, numbers: Iterator[int] | None = None
) -> Iterator[tuple[Any, Any]]:
    """Pair each block of a tree with its description."""
    numbers = numbers or itertools.count()
    if (tag := _tag(block, numbers)) not in saved:
        raise ValueError(
            f"the saved model has another structure: it has no {tag} for {block.name!r}"
        )
    yield block, saved[tag]
    for child in block._children.values():
        yield from match(child, saved[tag], numbers)


def adopt(block: Any, entry: Any) -> None:
    """Give the children their saved keys, on which the parameters' paths depend."""
    # Children of one name have only one entry, but then their keys do not depend on names.
    if len(keys := entry["children"].values()) == len(block._children):
        block._children = dict(zip(keys, block._children.values(), strict=True))
    if entry.get("hybridized"):
        block._active = True
