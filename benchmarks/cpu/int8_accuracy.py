"""What INT8 costs in accuracy, with weights from the Hugging Face hub. Prints a Markdown table."""

import argparse
from collections.abc import Callable
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image
from tokenizers import BertWordPieceTokenizer

import mxnet as mx
from mxnet import gluon
from mxnet.contrib.quantization import quantize_net_v2

sym: Any = mx.sym  # its operators get their inputs from lists here
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
Weights = dict[str, Any]
Batch = list[np.ndarray]
WAYS: dict[str, dict[str, Any]] = {
    "none": {"calib_mode": "none"},
    "naive": {"calib_mode": "naive"},
    "entropy": {"calib_mode": "entropy"},
    # The defaults of quantize_model_mkldnn.
    "entropy, int8": {"calib_mode": "entropy", "quantize_mode": "smart", "quantized_dtype": "int8"},
}


def variables(name: str, parts: str) -> list[Any]:
    return [sym.var(f"{name}.{part}") for part in parts.split()]


def dense(weights: Weights, x: Any, name: str) -> Any:
    units = len(weights[f"{name}.weight"])
    return sym.FullyConnected(x, *variables(name, "weight bias"), units, flatten=False, name=name)


def resnet(weights: Weights) -> Any:
    def unit(x: Any, name: str, norm: str, stride: int = 1) -> Any:
        filters, _, size, _ = weights[f"{name}.weight"].shape
        window = {"kernel": (size,) * 2, "stride": (stride,) * 2, "pad": (size // 2,) * 2}
        x = sym.Convolution(
            x, *variables(name, "weight"), num_filter=filters, no_bias=True, name=name, **window
        )
        statistics = variables(norm, "weight bias running_mean running_var")
        return sym.BatchNorm(x, *statistics, eps=1e-5, fix_gamma=False)

    x = sym.Activation(unit(sym.var("data"), "conv1", "bn1", 2), "relu")
    x = sym.Pooling(x, (3, 3), "max", stride=(2, 2), pad=(1, 1))
    depth = 3 if "layer1.0.conv3.weight" in weights else 2
    for stage in range(1, 5):
        names = (f"layer{stage}.{i}" for i in count())
        for name in takewhile(lambda name: f"{name}.conv1.weight" in weights, names):
            stride, y = 2 if stage > 1 and name.endswith(".0") else 1, x
            for i in range(1, depth + 1):
                y = unit(y, f"{name}.conv{i}", f"{name}.bn{i}", stride if i == depth - 1 else 1)
                y = sym.Activation(y, "relu") if i < depth else y
            if f"{name}.downsample.0.weight" in weights:
                x = unit(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
            x = sym.Activation(y + x, "relu")
    return dense(weights, sym.flatten(sym.Pooling(x, (1, 1), "avg", global_pool=True)), "fc")


def distilbert(weights: Weights) -> Any:
    def norm(x: Any, name: str) -> Any:
        return sym.LayerNorm(x, *variables(name, "weight bias"), eps=1e-12)

    def rows(x: Any, name: str) -> Any:
        name = f"distilbert.embeddings.{name}_embeddings.weight"
        return sym.Embedding(x, sym.var(name), *weights[name].shape)

    tokens = sym.var("data")
    places = rows(sym.contrib.arange_like(tokens, axis=1), "position").expand_dims(0)
    x = norm(sym.broadcast_add(rows(tokens, "word"), places), "distilbert.embeddings.LayerNorm")
    lengths = sym.sum(tokens > 0, axis=1)
    for name in (f"distilbert.transformer.layer.{i}" for i in range(6)):
        parts = (dense(weights, x, f"{name}.attention.{part}_lin") for part in "qkv")
        mixed = sym.contrib.attention(*parts, lengths, heads=12, use_length=True)
        x = norm(x + dense(weights, mixed, f"{name}.attention.out_lin"), f"{name}.sa_layer_norm")
        inner = sym.LeakyReLU(dense(weights, x, f"{name}.ffn.lin1"), act_type="gelu")
        x = norm(x + dense(weights, inner, f"{name}.ffn.lin2"), f"{name}.output_layer_norm")
    first = dense(weights, x.slice_axis(1, 0, 1).flatten(), "pre_classifier")
    return dense(weights, sym.Activation(first, "relu"), "classifier")


def read_images(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    paths = sorted(folder.glob("n*.JPEG"))
    classes = sorted({path.name.partition("_")[0] for path in paths})
    if len(classes) != 1000:
        raise SystemExit(f"{folder} has images of {len(classes)} classes, not of all 1,000")

    def pixels(path: Path) -> np.ndarray:
        image = Image.open(path).convert("RGB")
        side = min(image.size) * 0.95
        left, top = ((size - side) / 2 for size in image.size)
        crop = image.resize(
            (224, 224), Image.Resampling.BICUBIC, (left, top, left + side, top + side)
        )
        scaled = (np.asarray(crop) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        return scaled.transpose(2, 0, 1).astype("float32")

    labels = [classes.index(path.name.partition("_")[0]) for path in paths]
    return np.stack([pixels(path) for path in paths]), np.array(labels)


def read_sentences(path: Path) -> tuple[np.ndarray, np.ndarray]:
    texts, labels = zip(*(line.split("\t") for line in path.read_text().splitlines()), strict=True)
    tokenizer = BertWordPieceTokenizer(hf_hub_download(DISTILBERT, "vocab.txt"))
    tokenizer.enable_padding()
    tokens = [each.ids for each in tokenizer.encode_batch(list(texts))]
    return np.array(tokens, "float32"), np.array(labels, int)


def row(
    title: str,
    source: str,
    build: Callable[[Weights], Any],
    x: np.ndarray,
    labels: np.ndarray,
    ways: list[str],
) -> None:
    weights = mx.nd.load_safetensors(hf_hub_download(source, "model.safetensors"))
    net = gluon.SymbolBlock(build(weights), sym.var("data"))
    net.collect_params().load_dict(weights, ignore_extra=True)
    # Every 16th example serves to calibrate, and is not scored.
    is_scored = np.arange(len(x)) % 16 > 0
    calibration, scored = (
        np.split(part, range(8, len(part), 8)) for part in (x[~is_scored], x[is_scored])
    )

    def accuracy(block: Any) -> str:
        found = np.concatenate([block(mx.nd.array(batch)).asnumpy().argmax(1) for batch in scored])
        return f"{np.mean(found == labels[is_scored]):.1%}"

    cells = [
        accuracy(net),
        *(accuracy(quantize_net_v2(net, calib_data=calibration, **WAYS[way])) for way in ways),
    ]
    print(f"| {title} | {is_scored.sum()} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, help="a folder of ImageNet's nNNNNNNNN_*.JPEG")
    parser.add_argument("--sentences", type=Path, help="SST-2, as lines of text, a tab and 0 or 1")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    options = parser.parse_args()
    print(f"| Model | Examples | float32 | {' | '.join(options.ways)} |")
    print("| --- " * (3 + len(options.ways)) + "|")
    if options.images:
        images = read_images(options.images)
        for depth in 18, 50:
            row(f"ResNet-{depth}", f"timm/resnet{depth}.a1_in1k", resnet, *images, options.ways)
    if options.sentences:
        row("DistilBERT", DISTILBERT, distilbert, *read_sentences(options.sentences), options.ways)


if __name__ == "__main__":
    main()
