"""Time mxrt's and PyTorch's exports of ResNet-50 in ONNX Runtime. Prints a Markdown table."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.networks import resnet50
from benchmarks.common.processes import module, run
from benchmarks.common.reports import check_same_work, speed_cells
from benchmarks.common.timing import median_seconds

IMAGE = (3, 224, 224)


def export_from_mxrt(path: Path) -> None:
    import mxnet as mx
    from benchmarks.common import use_mxrt

    net = resnet50(use_mxrt)
    use_mxrt.prepare(net)
    arrays = {name: parameter.data() for name, parameter in net.collect_params().items()}
    symbol = net(mx.sym.var("x"))
    mx.onnx.export_model(symbol, arrays, [(1, *IMAGE)], onnx_file_path=path, dynamic=True)


def export_from_torch(path: Path) -> None:
    import torch

    from benchmarks.common import use_torch

    net = resnet50(use_torch).eval()
    use_torch.prepare(net)
    batch = {0: torch.export.Dim("batch")}
    example = (torch.zeros(2, *IMAGE),)
    torch.onnx.export(net, example, path, input_names=["x"], dynamic_shapes=(batch,), verbose=False)


def measure(path: Path, inputs: np.ndarray, options: argparse.Namespace) -> dict[str, Any]:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    # A session of its own for each round, so that no idle one's threads spin beside it.
    work = partial(onnxruntime.InferenceSession(path, settings).run, None, {"x": inputs})
    return {"results": work()[0], "seconds": median_seconds(work, len, 1, options.seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2, help="of timing in each round")
    parser.add_argument("--torch-python", default=sys.executable)
    parser.add_argument("--export-from-torch", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.export_from_torch:
        return export_from_torch(options.export_from_torch)

    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "mxrt.onnx"), Path(folder, "torch.onnx")
        run(*module(options.torch_python, __spec__.name, "--export-from-torch", theirs)).output()
        export_from_mxrt(ours)
        print("| In ONNX Runtime | mxrt's export | PyTorch's export | Speed-up (range) |")
        print("| --- " * 4 + "|")
        for batch in options.batches:
            inputs = np.random.default_rng(0).standard_normal((batch, *IMAGE), dtype=np.float32)
            rounds = [
                (measure(ours, inputs, options), measure(theirs, inputs, options))
                for _ in range(options.rounds)
            ]
            check_same_work("resnet50", *rounds[0])
            print(f"| ResNet-50 v1.5, batch {batch} | {speed_cells(rounds, 'seconds')} |")


if __name__ == "__main__":
    main()
