"""GluonCV's R(2+1)D for actions in video: a prediction. The wheel fails to train it."""

from pathlib import Path
from typing import Any

import gluoncv
from real_programs import vision

SHAPE = 2, 3, 16, 112, 112


def network() -> Any:
    return gluoncv.model_zoo.get_model("r2plus1d_resnet18_kinetics400", pretrained_base=False)


def prepare(folder: Path) -> None:
    vision.save_start(network(), SHAPE, folder)


def run(folder: Path) -> dict[str, Any]:
    return vision.predict_and_train(network(), SHAPE, folder, steps=0)
