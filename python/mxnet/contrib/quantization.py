"""INT8 is not there yet. These can be imported, since many programs call them only on request."""

from .._unsupported import refusal

_ADVICE = "Use bfloat16 through mx.amp, or quantize what mx.onnx.export_model writes."

calib_graph = refusal("contrib.quantization.calib_graph", _ADVICE)
quantize_graph = refusal("contrib.quantization.quantize_graph", _ADVICE)
quantize_model = refusal("contrib.quantization.quantize_model", _ADVICE)
quantize_model_mkldnn = refusal("contrib.quantization.quantize_model_mkldnn", _ADVICE)
quantize_net = refusal("contrib.quantization.quantize_net", _ADVICE)
quantize_net_v2 = refusal("contrib.quantization.quantize_net_v2", _ADVICE)
