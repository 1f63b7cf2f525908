"""GluonCV's Simple Pose: a prediction, and three training steps."""

from pathlib import Path
from typing import Any

import gluoncv
from real_programs import vision

SHAPE = 2, 3, 256, 192


def network() -> Any:
    return gluoncv.model_zoo.get_model("simple_pose_resnet18_v1b", pretrained_base=False)


def prepare(folder: Path) -> None:
    vision.save_start(network(), SHAPE, folder)


def run(folder: Path) -> dict[str, Any]:
    return vision.predict_and_train(network(), SHAPE, folder)
