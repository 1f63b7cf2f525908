"""Inference in ONNX Runtime and in OpenVINO, of the network as PyTorch exports it."""

import io
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

THREADS = int(os.environ.get("OMP_NUM_THREADS", 0))


def export(net: Any, inputs: np.ndarray) -> bytes:
    file: Any = io.BytesIO()
    torch.onnx.export(
        net.eval(), (torch.from_numpy(inputs),), file, input_names=["x"], dynamo=False
    )
    return bytes(file.getvalue())


def onnxruntime(net: Any, inputs: np.ndarray) -> Callable[[], Any]:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(export(net, inputs), settings)
    return lambda: torch.from_numpy(session.run(None, {"x": inputs})[0])


def openvino(net: Any, inputs: np.ndarray) -> Callable[[], Any]:
    import openvino

    core = openvino.Core()
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": THREADS}
    model = core.compile_model(core.read_model(export(net, inputs)), "CPU", settings)
    return lambda: torch.from_numpy(model(inputs)[0])
