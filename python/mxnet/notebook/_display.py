"""Arrays, blocks and symbols as HTML. However large they are, the output is small."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Any

import numpy as np

from .._dtypes import bfloat16, dtype_name
from ..gluon.utils import shape_is_known

_EDGE, _MOST_ROWS, _LONGEST_TEXT = 5, 40, 120
_GAP = "\N{HORIZONTAL ELLIPSIS}"


def _table(caption: str, heading: Sequence[Any], rows: Iterable[Any], words: int = 0) -> str:
    """The first ``words`` columns hold text, and the others numbers."""

    def line(tag: str, cells: Sequence[Any]) -> str:
        texts = (str(cell) for cell in cells)
        short = (t if len(t) <= _LONGEST_TEXT else t[:_LONGEST_TEXT] + _GAP for t in texts)
        return "".join(
            f'<{tag} style="text-align: {"left" if i < words else "right"}; white-space: pre">'
            f"{escape(text)}</{tag}>"
            for i, text in enumerate(short)
        )

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in rows)
    table = f"<table><thead><tr>{line('th', heading)}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div><code>{escape(caption)}</code><div style="display: flex">{table}</div></div>'


def _ends(count: int, edge: int) -> list[int | None]:
    """The positions to show, with None for those that are left out."""
    if count <= 2 * edge:
        return list(range(count))
    return [*range(edge), None, *range(count - edge, count)]


def _shortened(rows: list[list[Any]]) -> Iterator[list[Any]]:
    return ([_GAP] if i is None else rows[i] for i in _ends(len(rows), _MOST_ROWS // 2))


def of_array(array: Any) -> str | None:
    """The corners, with a row for each place on all axes but the last. Text suits one number."""
    if array.size <= 1:
        return None
    caption = f"{type(array).__name__} {array.shape} {dtype_name(array.dtype)} on {array.context}"
    if array.stype != "default":
        return f"<code>{escape(caption)}, {array.data.size:,} stored values</code>"
    *leading, width = array.shape
    rows, columns = _ends(math.prod(leading), _EDGE), _ends(width, _EDGE)
    places = [i * width + j for i in rows if i is not None for j in columns if j is not None]
    # Only those values leave the device, and the tape hears nothing of it.
    chosen = array.detach().as_nd_ndarray().reshape(-1)[np.array(places)]
    values = iter((chosen.astype("float32") if array.dtype == bfloat16 else chosen).asnumpy())

    def cell(value: Any) -> str:
        return f"{value:.6g}" if isinstance(value, np.floating) else str(value)

    def row(i: int | None) -> list[str]:
        if i is None:
            return [_GAP]
        index = ", ".join(map(str, np.unravel_index(i, leading))) if leading else ""
        return [
            index and f"[{index}]",
            *(_GAP if j is None else cell(next(values)) for j in columns),
        ]

    heading = ["", *(_GAP if j is None else j for j in columns)]
    return _table(caption, heading, map(row, rows), words=1)


def _count(parameters: Iterable[Any]) -> str:
    shapes = [parameter.shape for parameter in parameters]
    if not all(map(shape_is_known, shapes)):
        return "?"
    return f"{sum(map(math.prod, shapes)):,}" if shapes else ""


def of_block(block: Any) -> str:
    """Its tree of layers. A count is ? until the first call has settled the shapes."""

    def rows(layer: Any, name: str, depth: int) -> Iterator[list[str]]:
        text = type(layer).__name__ if "\n" in repr(layer) else repr(layer)
        yield ["  " * depth + name, text, _count(set(layer.collect_params().values()))]
        if "\n" in repr(layer):
            for key, child in layer._children.items():
                yield from rows(child, key, depth + 1)

    (_, text, total), *layers = rows(block, "", -1)
    caption = f"{text}: {total or 0} parameters"
    if layers:
        return _table(caption, ("Name", "Layer", "Parameters"), _shortened(layers), words=2)
    own = [[name, p.shape, _count([p])] for name, p in block.collect_params().items()]
    return _table(caption, ("Parameter", "Shape", "Values"), _shortened(own), words=2)


def of_symbol(symbol: Any) -> str | None:
    """Its operators in order. Text suits a variable."""
    nodes = json.loads(symbol.tojson())["nodes"]
    rows = [
        [
            node["name"],
            node["op"],
            ", ".join(nodes[source]["name"] for source, *_ in node["inputs"]),
            ", ".join(f"{k}={v}" for k, v in node.get("attrs", {}).items() if k[:2] != "__"),
        ]
        for node in nodes
        if node["op"] != "null"
    ]
    caption = f"{repr(symbol)[1:-1]}: {len(rows):,} operators"
    heading = "Name", "Operator", "Inputs", "Attributes"
    return _table(caption, heading, _shortened(rows), words=4) if rows else None
