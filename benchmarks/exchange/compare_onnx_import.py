"""Load and run ONNX files in mxrt and in ONNX Runtime. Prints a Markdown table.

The models come from the Hugging Face hub.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.processes import module, run, threads
from benchmarks.common.reports import check_same_work, medians, speed_cells
from benchmarks.common.timing import median_seconds, peak_mib

# The model, the batch, and for text the length.
CASES = [("MiniLM", 1, 16), ("MiniLM", 1, 128), ("MiniLM", 8, 128), ("MiniLM", 1, 512)]
CASES += [("ViT-base", 1, 0), ("ViT-base", 4, 0)]

Predict = Callable[[list[np.ndarray]], np.ndarray]


def write_models(folder: Path) -> None:
    import torch
    from transformers import ViTModel
    from transformers.utils import cached_file

    text = cached_file("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    (folder / "MiniLM.onnx").symlink_to(text)
    net = ViTModel.from_pretrained("google/vit-base-patch16-224", add_pooling_layer=False).eval()
    example, batch = (torch.zeros(2, 3, 224, 224),), {0: torch.export.Dim("batch")}
    options = {"dynamic_shapes": (batch,), "external_data": False, "verbose": False}
    torch.onnx.export(net, example, folder / "ViT-base.onnx", **options)


def inputs_for(batch: int, length: int) -> list[np.ndarray]:
    random = np.random.default_rng(0)
    if not length:
        return [random.standard_normal((batch, 3, 224, 224), dtype=np.float32)]
    ids = random.integers(1000, 20000, (batch, length))
    # The first text is whole, and the others are padded.
    mask = np.arange(length) < np.linspace(length, length // 2, batch)[:, None]
    return [ids, mask.astype(np.int64), np.zeros_like(ids)]


def in_mxrt(options: argparse.Namespace) -> Callable[[Path], Predict]:
    import onnx  # noqa: F401 (loading a library is no part of loading a model)

    import mxnet as mx

    def load(path: Path) -> Predict:
        net = mx.onnx.import_to_gluon(path)
        return lambda inputs: net(*(mx.nd.array(x, dtype=x.dtype) for x in inputs)).asnumpy()

    return load


def in_runtime(options: argparse.Namespace) -> Callable[[Path], Predict]:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads

    def load(path: Path) -> Predict:
        session = onnxruntime.InferenceSession(path, settings)
        names = [declared.name for declared in session.get_inputs()]
        return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))[0]

    return load


SIDES = {"mxrt": in_mxrt, "runtime": in_runtime}


def measure(options: argparse.Namespace) -> dict[str, Any]:
    side, path, batch, length = options.measure
    load, inputs = SIDES[side](options), inputs_for(int(batch), int(length))
    memory, started = peak_mib(), time.perf_counter()
    predict = load(Path(path))
    report: dict[str, Any] = {"load": time.perf_counter() - started, "mib": peak_mib() - memory}
    report["results"] = predict(inputs)[:, 0, :32].tolist()
    return report | {"seconds": median_seconds(lambda: predict(inputs), len, 1, options.seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1, help="of timing in each round")
    parser.add_argument("--torch-python", default=sys.executable)
    parser.add_argument("--write-models", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--measure", nargs=4, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write_models:
        return write_models(options.write_models)
    if options.measure:
        return print(json.dumps(measure(options)))

    def report(side: str, *case: object) -> dict[str, Any]:
        settings = "--threads", options.threads, "--seconds", options.seconds
        command = module(sys.executable, __spec__.name, *settings, "--measure", side, *case)
        return run(*command, **threads(options.threads)).report()

    with tempfile.TemporaryDirectory() as folder:
        run(*module(options.torch_python, __spec__.name, "--write-models", folder)).output()
        print("| Model | mxrt | ONNX Runtime | Speed-up (range) | Load time | Load memory |")
        print("| --- " * 6 + "|")
        for name, batch, length in CASES:
            path = Path(folder, f"{name}.onnx")
            case = path, batch, length
            rounds = [
                (report("mxrt", *case), report("runtime", *case)) for _ in range(options.rounds)
            ]
            check_same_work(name, *rounds[0])
            (ours, theirs), size = medians(rounds, "load"), path.stat().st_size / 2**20
            costs = f"{ours / theirs:.1f}x | {medians(rounds, 'mib')[0] / size:.1f}x"
            label = f"{name}, batch {batch}" + (f" of {length} tokens" if length else "")
            print(f"| {label} | {speed_cells(rounds, 'seconds')} | {costs} |", flush=True)


if __name__ == "__main__":
    main()
