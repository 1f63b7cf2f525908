"""Pooling rounded its output size up until early 2016, and down since. Old files do not say which.

So their pooling nodes are marked as they load. They round down, unless the shapes that a run is
given, or those of the checkpoint's weights, fit only the other way.
"""

import ast
import json
from collections.abc import Mapping
from typing import Any

from .. import _core
from ..base import MXNetError

_UNVERSIONED = 800
_MARK, _SAVED_SHAPE = "__rounding__", "__saved_shape__"

# Spares every other program the search for marks.
_any_marked = False


def _nodes(graph: _core.Symbol) -> list[_core.Symbol]:
    internals = graph.internals()
    return [internals.output(i) for i in range(internals.output_count())]


def mark(graph: _core.Symbol, version: int) -> None:
    global _any_marked
    for node in _nodes(graph) if version == _UNVERSIONED else ():
        if node.attribute("op_name") == "Pooling" and not node.attribute("pooling_convention"):
            node.annotate({_MARK: "unknown"})
            _any_marked = True


def is_marked(graph: _core.Symbol) -> bool:
    return _any_marked and any(_MARK in own for own in graph.all_attributes().values())


def note_weights(symbol: Any, arrays: Mapping[str, Any]) -> None:
    """A Module is bound before it sees its weights, so their shapes go with the graph."""
    for node in _nodes(symbol.handle) if is_marked(symbol.handle) else ():
        if node.attribute("op_name") == "null" and (name := str(node.name())) in arrays:
            node.annotate({_SAVED_SHAPE: str(arrays[name].shape)})


def _fits(graph: _core.Symbol, shapes: Mapping[str, Any]) -> bool:
    try:
        graph.infer_shape({name: shapes[name] for name in graph.input_names() if name in shapes})
    except MXNetError:
        return False
    return True


def settle(symbol: Any, given: Mapping[str, Any]) -> bool:
    """Make the marked nodes round up if only that fits, and say whether they now do.

    ``given`` holds shapes or arrays.
    """
    if not is_marked(symbol.handle):
        return False
    shapes = {
        name: ast.literal_eval(own[_SAVED_SHAPE])
        for name, own in symbol.attr_dict().items()
        if _SAVED_SHAPE in own
    }
    shapes |= {name: getattr(x, "shape", x) for name, x in given.items() if x is not None}
    if _fits(symbol.handle, shapes):
        return False
    graph = json.loads(symbol.tojson())
    for node in graph["nodes"]:
        if node.get("attrs", {}).pop(_MARK, None):
            node["attrs"]["pooling_convention"] = "full"
    rounding_up, _ = _core.symbol_from_json(json.dumps(graph))
    if fits := _fits(rounding_up, shapes):
        symbol.handle = rounding_up
    return fits
