"""Importing an ONNX graph that is in memory."""

from typing import Any


def _imported(graph: Any, opset_version: int) -> Any:
    from onnx import helper

    from ....onnx._import.file import File
    from ....onnx._import.model import Imported

    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset_version)])
    return Imported(File(graph.name, model), {})


class GraphProto:
    """Does for the ``graph`` of a loaded ONNX model what ``mx.onnx`` does for a file."""

    def from_onnx(self, graph: Any, opset_version: int) -> tuple[Any, ...]:
        """Return a graph's symbol, arguments and auxiliary states.

        Args:
            graph: The ``graph`` of an ONNX model.
            opset_version: The model's opset.
        """
        imported = _imported(graph, opset_version)
        return imported.symbol, *imported.arrays()

    def graph_to_gluon(self, graph: Any, ctx: Any, opset_version: int) -> Any:
        """Return a graph as a block.

        Args:
            graph: The ``graph`` of an ONNX model.
            ctx: The device for its parameters.
            opset_version: The model's opset.
        """
        return _imported(graph, opset_version).block(ctx)
