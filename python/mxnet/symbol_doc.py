"""What MXNet's documentation of symbols used in its examples."""

from typing import Any


class SymbolDoc:
    @staticmethod
    def get_output_shape(sym: Any, **input_shapes: Any) -> dict[str, Any]:
        """Return the shape of each output, by name."""
        return dict(zip(sym.list_outputs(), sym.infer_shape(**input_shapes)[1], strict=True))
