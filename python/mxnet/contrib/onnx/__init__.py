"""The older home of ``mx.onnx``."""

from ...onnx import *  # noqa: F403
from . import mx2onnx, onnx2mx  # noqa: F401
