"""The choices for float16."""

# The products. All else is limited by memory, or needs the precision.
FP16_FUNCS = [
    "Convolution",
    "Deconvolution",
    "FullyConnected",
    "_contrib_attention",
    "_contrib_interleaved_matmul_encdec_qk",
    "_contrib_interleaved_matmul_encdec_valatt",
    "_contrib_interleaved_matmul_selfatt_qk",
    "_contrib_interleaved_matmul_selfatt_valatt",
    "_onnx_attention",
    "_onnx_matmul",
    "batch_dot",
    "dot",
]
# Those that stay in float32 even if they are listed above.
FP32_FUNCS: list[str] = []
# Within a hybridized block, these keep the half type if all their data comes from it.
FP16_FP32_FUNCS = [
    "Activation",
    "BatchNorm",
    "Concat",
    "Dropout",
    "Flatten",
    "LayerNorm",
    "LeakyReLU",
    "Pooling",
    "Reshape",
    "SwapAxis",
    "_contrib_BatchNormWithReLU",
    "_copy",
    "_npi_add",
    "broadcast_add",
    "clip",
    "elemwise_add",
    "expand_dims",
    "relu",
    "squeeze",
    "transpose",
]
