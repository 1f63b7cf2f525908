"""The files that compare_int8.py times. Each side quantizes with its own tools.

Usage: python -m benchmarks.cpu.int8_models SIDE NAME FOLDER
"""

import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

TITLES = {"resnet50_v1": "ResNet-50", "mobilenetv2_1.0": "MobileNetV2", "bert": "BERT-base"}
TOKENS, WIDTH, HEADS, WORDS = 128, 768, 12, 30522


def batch_for(name: str, size: int) -> np.ndarray:
    random = np.random.default_rng(0)
    if name == "bert":
        return random.integers(WORDS, size=(size, TOKENS)).astype("float32")
    return random.standard_normal((size, 3, 224, 224), "float32")


def bert(sym: Any) -> Any:
    """The encoder, in the operators for which 1.9.1 has INT8 kernels, as GluonNLP writes it."""

    def dense(x: Any, units: int) -> Any:
        return sym.FullyConnected(x, num_hidden=units, flatten=False)

    x = sym.Embedding(sym.var("data").transpose(), input_dim=WORDS, output_dim=WIDTH)
    x = sym.LayerNorm(sym.broadcast_add(x, sym.var("position_weight", shape=(TOKENS, 1, WIDTH))))
    for _ in range(12):
        projected = dense(x, 3 * WIDTH)
        weights = sym.softmax(sym.contrib.interleaved_matmul_selfatt_qk(projected, heads=HEADS))
        mixed = sym.contrib.interleaved_matmul_selfatt_valatt(projected, weights, heads=HEADS)
        x = sym.LayerNorm(x + dense(mixed, WIDTH))
        x = sym.LayerNorm(x + dense(sym.LeakyReLU(dense(x, 4 * WIDTH), act_type="gelu"), WIDTH))
    return x


def write_float32(name: str, folder: Path) -> None:
    import mxnet as mx

    net: mx.gluon.HybridBlock
    if name == "bert":
        net = mx.gluon.SymbolBlock(bert(mx.sym), mx.sym.var("data"))
    else:
        net = mx.gluon.model_zoo.vision.get_model(name)
    net.initialize(mx.init.Normal(0.02) if name == "bert" else mx.init.Xavier(magnitude=4))
    net.hybridize()
    x = mx.nd.array(batch_for(name, 1))
    net(x)
    # The variables of a SymbolBlock's norms would start near zero, like its weights.
    for gamma in net.collect_params(".*gamma").values():
        gamma.set_data(mx.nd.ones(gamma.shape))
    files = net.export(str(folder / "float32"))
    if name != "bert":
        mx.onnx.export_model(
            *files, [x.shape], onnx_file_path=folder / "float32.onnx", dynamic=True
        )


def write_int8(name: str, prefix: Path) -> None:
    """The same code runs on mxrt and on the wheel."""
    import mxnet as mx

    model = mx.model.load_checkpoint(str(prefix.with_name("float32")), 0)
    data = mx.io.NDArrayIter(batch_for(name, 1))
    quantized = mx.contrib.quantization.quantize_model_mkldnn(
        *model, label_names=None, calib_mode="naive", calib_data=data, quantized_dtype="auto"
    )
    mx.model.save_checkpoint(str(prefix), 0, *quantized)


def export_torch_bert(path: Path) -> None:
    """The peers know the patterns of PyTorch's export best."""
    import torch
    import transformers

    class Encoder(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.bert = transformers.BertModel(transformers.BertConfig(), add_pooling_layer=False)

        def forward(self, tokens: Any) -> Any:
            return self.bert(tokens.long()).last_hidden_state

    example = (torch.from_numpy(batch_for("bert", 2)),)
    axes = {"data": {0: "batch"}}
    torch.onnx.export(
        Encoder().eval(), example, path, input_names=["data"], dynamic_axes=axes, dynamo=False
    )


def write_onnx(name: str, folder: Path) -> None:
    """Both peers run ONNX Runtime's static form. For BERT it advises the dynamic one."""
    from onnxruntime import quantization

    source = folder / "float32.onnx"
    if name == "bert":
        export_torch_bert(source)
        quantization.quantize_dynamic(source, folder / "dynamic.onnx", ["MatMul"])
    else:
        quantization.quant_pre_process(source, source, skip_symbolic_shape=True)
    batches = iter([{"data": batch_for(name, 1)}])
    quantization.quantize_static(
        source,
        folder / "static.onnx",
        SimpleNamespace(get_next=lambda: next(batches, None)),
        op_types_to_quantize=["MatMul"] if name == "bert" else None,
        activation_type=quantization.QuantType.QUInt8,
        per_channel=name != "bert",
    )


if __name__ == "__main__":
    side, model_name, place = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    if side == "float32":
        write_float32(model_name, place)
    elif side == "onnx":
        write_onnx(model_name, place)
    else:
        write_int8(model_name, place / side)
