"""The module in which MXNet 1.3 to 1.8 had its exporter."""

from . import export_model

__all__ = ["export_model"]
