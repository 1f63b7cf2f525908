"""Time prediction through the C ABI and through Python. Prints a Markdown table.

Both go from an input in the caller's memory to an output there. The C side also pays for ctypes.
"""

import ctypes
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

import mxnet as mx
from benchmarks.common.timing import median_seconds
from mxnet.gluon import nn
from mxnet.gluon.model_zoo import vision

LIBRARY = ctypes.CDLL(str(Path(__file__).resolve().parents[2] / "build/libmxnet.so"))
LIBRARY.MXGetLastError.restype = ctypes.c_char_p
ROUNDS = 5

Predict = Callable[[], np.ndarray]


def check(status: int) -> None:
    if status:
        raise RuntimeError(LIBRARY.MXGetLastError().decode())


def through_python(symbol: Path, params: Path, x: np.ndarray) -> Predict:
    net = mx.gluon.SymbolBlock.imports(str(symbol), ["data"], str(params))
    return lambda: net(mx.nd.array(x)).asnumpy()


def through_c(symbol: Path, params: Path, x: np.ndarray, output: np.ndarray) -> Predict:
    weights, predictor = params.read_bytes(), ctypes.c_void_p()
    names = (ctypes.c_char_p * 1)(b"data")
    starts, sizes = (ctypes.c_uint * 2)(0, x.ndim), (ctypes.c_uint * x.ndim)(*x.shape)
    model = symbol.read_bytes(), weights, len(weights)
    check(LIBRARY.MXPredCreate(*model, 1, 0, 1, names, starts, sizes, ctypes.byref(predictor)))
    source, target = (ctypes.c_void_p(array.ctypes.data) for array in (x, output))

    def predict() -> np.ndarray:
        check(LIBRARY.MXPredSetInput(predictor, b"data", source, x.size))
        check(LIBRARY.MXPredForward(predictor))
        check(LIBRARY.MXPredGetOutput(predictor, 0, target, output.size))
        return output

    return predict


def compare(name: str, net: mx.gluon.HybridBlock, shape: tuple[int, ...]) -> None:
    x = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    net.initialize(mx.init.Xavier())
    net.hybridize()
    expected = net(mx.nd.array(x)).asnumpy()
    with tempfile.TemporaryDirectory() as folder:
        net.export(f"{folder}/net")
        files = Path(folder, "net-symbol.json"), Path(folder, "net-0000.params")
        sides = through_c(*files, x, np.empty_like(expected)), through_python(*files, x)
    for side in sides:
        np.testing.assert_allclose(side(), expected, rtol=1e-4, atol=1e-5)
    rounds = [[median_seconds(side, len, 1, 1) for side in sides] for _ in range(ROUNDS)]
    c, python = (median(column) * 1e3 for column in zip(*rounds, strict=True))
    print(f"| {name} | {c:.3g} ms | {python:.3g} ms | {python / c:.2f}x |", flush=True)


def main() -> None:
    print("| Model, batch 1 | C ABI | Python | Speed-up |\n" + "| --- " * 4 + "|")
    small = nn.HybridSequential()
    small.add(nn.Dense(128, "relu"), nn.Dense(10))
    compare("Two dense layers", small, (1, 784))
    compare("ResNet-18", vision.resnet18_v1(), (1, 3, 224, 224))


if __name__ == "__main__":
    main()
