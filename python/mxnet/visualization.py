"""Shows a Symbol as a table, or as a drawing."""

import json
import math
import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._docstrings import shares_arguments
from ._text import printable
from .symbol import Symbol

__all__ = ["plot_network", "print_summary"]

_PARAMETER_ENDINGS = ("_weight", "_bias", "_beta", "_gamma", "_parameters")
_STATE_ENDINGS = ("_moving_mean", "_moving_var", "_running_mean", "_running_var")
_COLORS = {
    "null": "#b7e4c7",
    "Convolution": "#f4a6a0",
    "Deconvolution": "#f4a6a0",
    "FullyConnected": "#f4a6a0",
    "Activation": "#fdf0a8",
    "LeakyReLU": "#fdf0a8",
    "BatchNorm": "#cdc1ea",
    "Pooling": "#a5c8e8",
}


@dataclass
class _Node:
    name: str
    op: str
    attributes: dict[str, str]
    inputs: list[tuple["_Node", int]]
    # Of each output, where they are known.
    shapes: Sequence[Any] = ()
    dtypes: Sequence[Any] = ()

    @property
    def is_parameter(self) -> bool:
        return self.op == "null" and self.name.endswith(_PARAMETER_ENDINGS + _STATE_ENDINGS)

    def size_text(self, output: int) -> str:
        """The shape of one sample."""
        return "x".join(map(str, self.shapes[output][1:])) if output < len(self.shapes) else ""

    def window(self, name: str) -> str:
        return "x".join(re.findall(r"\d+", self.attributes.get(name, "1")))

    def caption(self) -> str:
        given, window = self.attributes, f"{self.window('kernel')}/{self.window('stride')}"
        details = {
            "Convolution": f"{window}, {given.get('num_filter')}",
            "Deconvolution": f"{window}, {given.get('num_filter')}",
            "Pooling": f"{given.get('pool_type', 'max')}, {window}",
            "FullyConnected": given.get("num_hidden"),
            "Activation": given.get("act_type"),
            "LeakyReLU": given.get("act_type", "leaky"),
        }
        if self.op in details:
            return f"{self.op}\n{details[self.op]}"
        return given["op_type"] if self.op == "Custom" else self.name


def _read(who: str, symbol: Symbol, shape: Any, dtype: Any = None) -> list[_Node]:
    if not isinstance(symbol, Symbol):
        raise TypeError(f"{who}: symbol must be a Symbol, not {type(symbol).__name__}")
    nodes: list[_Node] = []
    for node in json.loads(symbol.tojson())["nodes"]:
        inputs = [(nodes[index], output) for index, output, *_ in node["inputs"]]
        nodes.append(_Node(node["name"], node["op"], node.get("attrs", {}), inputs))
    internals = symbol.get_internals()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        shapes = internals.infer_shape_partial(**shape or {})[1]
    if shape is not None and not (shapes and all(size and all(size) for size in shapes)):
        raise ValueError(f"{who}: shape must give the shape of every input")
    dtypes = internals.infer_type(**dtype)[1] if dtype is not None else []
    if dtypes is None:
        raise ValueError(f"{who}: dtype must give the dtype of every input")
    # The internals are the outputs of the nodes in turn. Names cannot tell, since they may repeat.
    owners = [output.name for output in internals]
    start = 0
    for node, following in zip(nodes, [*nodes[1:], None], strict=True):
        end = start + 1
        repeats = following is not None and following.name == node.name
        while end < len(owners) and owners[end] == node.name and not repeats:
            end += 1
        node.shapes, node.dtypes, start = (
            [s or () for s in shapes[start:end]],
            dtypes[start:end],
            end,
        )
    return nodes


def _parameter_count(node: _Node, counted: set[int]) -> int:
    total = 0
    for source, _ in node.inputs:
        trained = source.is_parameter and source.name.endswith(_PARAMETER_ENDINGS)
        if trained and id(source) not in counted:
            counted.add(id(source))
            known = source.shapes[0] if source.shapes else ()
            if not known and node.op == "Embedding":
                known = int(node.attributes["input_dim"]), int(node.attributes["output_dim"])
            total += math.prod(known) if known else 0
    return total


def print_summary(
    symbol: Symbol,
    shape: Mapping[str, Any] | None = None,
    line_length: int = 120,
    positions: Sequence[float] = (0.44, 0.64, 0.74, 1.0),
) -> None:
    """Print each layer with its output's shape, its number of parameters and its inputs.

    Args:
        symbol: The graph.
        shape: The shapes of the data, by name.
        line_length: The width of the table.
        positions: Where the four columns end, in characters or as shares of that width.
    """
    nodes = _read("print_summary", symbol, shape)
    ends = [int(end * line_length if positions[-1] <= 1 else end) for end in positions]

    def row(*cells: Any) -> str:
        line = ""
        for cell, end in zip(cells, ends, strict=True):
            line = f"{line}{printable(cell)}"[:end].ljust(end)
        return line

    blocks, total = [], 0
    counted: set[int] = set()
    for node in nodes:
        if node.op == "null" and node is not nodes[0]:
            continue
        sources = [s.name for s, _ in node.inputs if s.op != "null" or s is nodes[0]] or [""]
        total += (count := _parameter_count(node, counted))
        size = node.size_text(0) if shape is not None else ""
        lines = [row(f"{node.name}({node.op})", size, count, sources[0])]
        blocks.append("\n".join(lines + [row("", "", "", name) for name in sources[1:]]))
    thin, thick = "_" * line_length, "=" * line_length
    titles = row("Layer (type)", "Output Shape", "Param #", "Previous Layer")
    body = f"\n{thin}\n".join(blocks)
    print(thin, titles, thick, body, thick, f"Total params: {total}", thin, sep="\n")


@shares_arguments(print_summary)
def plot_network(
    symbol: Symbol,
    title: str = "plot",
    save_format: str = "pdf",
    shape: Mapping[str, Any] | None = None,
    dtype: Mapping[str, Any] | None = None,
    node_attrs: Mapping[str, str] | None = None,
    hide_weights: bool = True,
) -> Any:
    """Return a ``graphviz.Digraph`` of the symbol.

    Args:
        title: The name of the drawing, and of its file.
        save_format: The format that ``render`` writes.
        dtype: The dtypes of the data, by name. These and the shapes label the edges.
        node_attrs: Graphviz's attributes for every node.
        hide_weights: Leave out the parameters.
    """
    try:
        import graphviz
    except ImportError as error:
        raise ImportError("plot_network needs Graphviz: pip install graphviz") from error
    nodes = _read("plot_network", symbol, shape, dtype)
    if repeated := [name for name, n in Counter(node.name for node in nodes).items() if n > 1]:
        warnings.warn(
            "There are multiple variables with the same name in your graph, and each name is "
            f"drawn once: {', '.join(repeated)}",
            RuntimeWarning,
            stacklevel=2,
        )
    drawing = graphviz.Digraph(name=graphviz.escape(title), format=save_format)

    # Graphviz would read a colon as a port, and angle brackets as HTML.
    keys: dict[str, str] = {}
    taken = {node.name for node in nodes}
    for node in nodes:
        plain = re.sub('[:<>"\\\\]', "_", node.name)
        while plain != node.name and plain in taken:
            plain += "_"
        taken.add(keys.setdefault(node.name, plain))

    shown = [node for node in nodes if not (hide_weights and node.is_parameter)]
    for node in shown:
        style = {"shape": "box", "style": "filled", **(node_attrs or {})}
        style["fillcolor"] = _COLORS.get(node.op, "#e5e5e5")
        if node.op == "null":
            style["shape"] = "oval"
        drawing.node(
            keys[node.name], graphviz.escape(node.caption().replace("&", "&amp;")), **style
        )
    for node in shown:
        for source, output in node.inputs:
            if hide_weights and source.is_parameter:
                continue
            label = source.size_text(output) if shape is not None else ""
            if output < len(source.dtypes):
                label += f"({np.dtype(source.dtypes[output])})"
            drawing.edge(
                keys[node.name], keys[source.name], label or None, dir="back", arrowtail="open"
            )
    return drawing
