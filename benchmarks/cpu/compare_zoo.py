"""Inference over the model zoo, beside ONNX Runtime and OpenVINO. Prints a Markdown table.

The peers run our export of each network. Names from GluonCV's zoo work where that is installed.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np

from benchmarks.common.processes import module
from benchmarks.common.reports import cell, duration
from benchmarks.common.timing import take_orders
from benchmarks.cpu import turns

NETWORKS = """alexnet vgg16 resnet18_v1 resnet50_v2 squeezenet1.1 densenet121 inceptionv3
    mobilenet1.0 mobilenet0.25 mobilenetv2_1.0"""
SIDES = "mxrt", "onnxruntime", "openvino"


def in_mxrt(name: str, x: np.ndarray, path: Path) -> Callable[[], Any]:
    """It also writes the file for the others."""
    import mxnet as mx

    try:
        net = mx.gluon.model_zoo.vision.get_model(name)
    except ValueError:
        from gluoncv import model_zoo

        net = model_zoo.get_model(name)
    net.initialize(mx.init.Xavier(factor_type="in", magnitude=2))
    net.hybridize()
    net(mx.nd.array(x))
    mx.onnx.export_model(*net.export(str(path.with_suffix(""))), [x.shape], x.dtype, str(path))
    return lambda: net(mx.nd.array(x)).asnumpy()


def in_peer(side: str, x: np.ndarray, path: Path, threads: int) -> Callable[[], Any]:
    if side == "openvino":
        import openvino

        hints = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
        model = openvino.Core().compile_model(path, "CPU", hints)
        return lambda: model(x)[0]
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, settings)
    feed = {session.get_inputs()[0].name: x}
    return lambda: session.run(None, feed)[0]


def serve(side: str, name: str, folder: str, options: argparse.Namespace) -> None:
    size, path = 299 if name == "inceptionv3" else options.size, Path(folder, "net.onnx")
    x = np.random.default_rng(0).standard_normal((options.batch, 3, size, size), np.float32)
    work = in_mxrt(name, x, path) if side == "mxrt" else in_peer(side, x, path, options.threads)
    take_orders({"results": [work().tolist() for _ in range(2)]}, work, len)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NETWORKS.split())
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--serve", nargs=3, help=argparse.SUPPRESS)
    turns.add_options(parser)
    options = parser.parse_args()
    if options.serve:
        side, name, folder = options.serve
        return serve(side, name, folder, options)

    print("| Network | mxrt | ONNX Runtime | OpenVINO |\n" + "| --- " * 4 + "|")
    settings = [f"--{key}={vars(options)[key]}" for key in ("batch", "size", "threads")]
    ratios = []
    for name in options.names:
        with tempfile.TemporaryDirectory() as folder:
            commands = {
                side: module(python, __spec__.name, *settings, "--serve", side, name, folder)
                for side in SIDES
                for python in [sys.executable if side == "mxrt" else options.torch_python]
            }
            runs = turns.alternate(name, commands, options)
        ours, *theirs = (median(report["seconds"] for report in runs[side]) for side in SIDES)
        ratios.append(min(theirs) / ours)
        cells = " | ".join(cell(runs["mxrt"], runs[side]) for side in SIDES[1:])
        print(f"| {name} | {duration(ours)} | {cells} |", flush=True)
    mean = geometric_mean(ratios)
    print(f"\nAgainst the faster peer: geometric mean {mean:.2f}x, least {min(ratios):.2f}x.")


if __name__ == "__main__":
    main()
