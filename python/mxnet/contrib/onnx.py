"""The older home of ``mx.onnx``."""

from ..onnx import *  # noqa: F403
