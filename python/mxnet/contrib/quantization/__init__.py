"""INT8 inference: quantize a trained model, and calibrate it on some of its data."""

from .blocks import quantize_net, quantize_net_v2
from .models import calib_graph, quantize_graph, quantize_model, quantize_model_mkldnn

__all__ = [
    "calib_graph",
    "quantize_graph",
    "quantize_model",
    "quantize_model_mkldnn",
    "quantize_net",
    "quantize_net_v2",
]
