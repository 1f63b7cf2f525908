"""Walking ONNX's graphs, whose nodes may hold graphs that read what lies outside them."""

from collections.abc import Iterable, Iterator

import onnx


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.type == attribute.GRAPH]


def all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """With those of their subgraphs."""
    for node in nodes:
        yield node
        for graph in subgraphs(node):
            yield from all_nodes(graph.node)


def reads(node: onnx.NodeProto) -> Iterator[str]:
    for inner in all_nodes([node]):
        yield from inner.input
        for graph in subgraphs(inner):
            yield from (output.name for output in graph.output)


def needed_nodes(
    nodes: Iterable[onnx.NodeProto], outputs: Iterable[str]
) -> tuple[list[onnx.NodeProto], set[str]]:
    """Those that the outputs depend on, and the names that they read."""
    wanted, read, kept = set(outputs), set[str](), []
    for node in reversed(list(nodes)):
        if any(name in wanted or name in read for name in filter(None, node.output)):
            read.update(reads(node))
            kept.append(node)
    return kept[::-1], read
