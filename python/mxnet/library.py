"""MXNet's extension libraries, which are compiled against its internals."""

from ._unsupported import refusal

load = refusal("mx.library.load", "Write the operator as an mx.operator.CustomOp.")
