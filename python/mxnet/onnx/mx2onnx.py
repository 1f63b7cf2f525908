"""The module in which MXNet 1.9 had its exporter."""

from . import export_model, get_operator_support

__all__ = ["export_model", "get_operator_support"]
