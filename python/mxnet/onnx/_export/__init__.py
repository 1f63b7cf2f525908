"""From a symbol to ONNX: layers whole, and every other operator by way of its primitives."""
