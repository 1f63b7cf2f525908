"""From ONNX to a symbol of the classic operators."""
