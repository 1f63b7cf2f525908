"""Whether a graph that was written for fixed sizes is right for others too."""

import onnx

from .file import File
from .quirks import GRAPH_NAME
from .rules import activations, arithmetic, norms, reductions, windows

# These take no size from the file, and their rules need none of their inputs' sizes fixed.
_FREE = {
    name
    for family in (activations, arithmetic, norms, reductions, windows)
    for name in family.RULES
}
_FREE |= {"Constant", "Identity", "Flatten", "Unsqueeze", "Transpose", "Concat", "Gemm", "MatMul"}
_FREE |= {"Pad", "Upsample", "DepthToSpace", "SpaceToDepth"}
_FREE -= {"TopK", "MaxUnpool"}


def is_free_of_sizes(file: File) -> bool:
    graph = file.model.graph
    initializers = {tensor.name: tensor for tensor in graph.initializer}
    inputs = {declared.name for declared in file.inputs}

    def is_free(node: onnx.NodeProto) -> bool:
        second = initializers.get(node.input[1]) if len(node.input) > 1 else None
        match node.op_type:
            case "Conv" | "ConvTranspose":
                states_shape = any(attribute.name == "output_shape" for attribute in node.attribute)
                return inputs.isdisjoint(node.input[1:]) and not states_shape
            case "Reshape" if second is not None:
                sizes = file.read(second).ravel().tolist()
                return sizes[:1] == [0] and set(sizes) <= {0, -1}
            case "PRelu":  # the sizes tell which axis a vector of slopes is for
                return graph.name == GRAPH_NAME or (second is not None and len(second.dims) != 1)
            case "Resize":
                return not any(node.input[3:])
            case "Squeeze":
                return len(node.input) > 1 or bool(node.attribute)
        return node.op_type in _FREE

    return all(map(is_free, graph.node))
