"""Time one file of int8_models.py in one runtime, and print a line of JSON.

Usage: python -m benchmarks.cpu.measure_int8 RUNTIME NAME FILE SECONDS BATCH...
"""

import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.timing import WARM_UP_CALLS, median_seconds
from benchmarks.cpu.int8_models import TOKENS, WIDTH, batch_for

THREADS = int(os.environ.get("OMP_NUM_THREADS", 0))
Work = Callable[[], Any]


def resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def in_mxnet(prefix: str, x: np.ndarray) -> Work:
    import mxnet as mx

    symbol, arguments, states = mx.model.load_checkpoint(prefix, 0)
    executor = symbol.bind(mx.cpu(), arguments | {"data": mx.nd.array(x)}, None, "null", states)
    return lambda: executor.forward(data=x)[0].asnumpy()


def in_predictor(prefix: str, x: np.ndarray) -> Work:
    from benchmarks.cpu.c_predict import through_c

    width = (TOKENS, WIDTH) if x.ndim == 2 else (1000,)
    files = Path(f"{prefix}-symbol.json"), Path(f"{prefix}-0000.params")
    return through_c(*files, x, np.empty((len(x), *width), "float32"))


def in_onnxruntime(path: str, x: np.ndarray) -> Work:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = THREADS
    return partial(onnxruntime.InferenceSession(path, settings).run, None, {"data": x})


def in_openvino(path: str, x: np.ndarray) -> Work:
    import openvino

    core = openvino.Core()
    model = core.read_model(path)
    model.reshape(x.shape)
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": THREADS}
    return partial(core.compile_model(model, "CPU", settings), x)


def main() -> None:
    runtime, name, file, seconds, *batches = sys.argv[1:]
    package, load = {
        "mxnet": ("mxnet", in_mxnet),
        "predictor": ("benchmarks.cpu.c_predict", in_predictor),
        "onnxruntime": ("onnxruntime", in_onnxruntime),
        "openvino": ("openvino", in_openvino),
    }[runtime]
    __import__(package)
    before, report = resident_mib(), dict[str, Any]()
    for batch in batches:
        work = load(file, batch_for(name, int(batch)))
        for _ in range(WARM_UP_CALLS):
            work()
        report.setdefault("mib", resident_mib() - before)
        if runtime == "mxnet":
            report.setdefault("results", work().ravel()[:1000].tolist())
        report[batch] = median_seconds(work, len, 1, float(seconds))
        del work  # or its idle threads would spin beside the next one's
    print(json.dumps(report))


if __name__ == "__main__":
    main()
