"""GluonCV's FCN for segmentation: a prediction, and three training steps."""

from pathlib import Path
from typing import Any

import gluoncv
from real_programs import vision

SHAPE = 2, 3, 96, 96


def network() -> Any:
    return gluoncv.model_zoo.get_model(
        "fcn_resnet50_voc", pretrained_base=False, crop_size=96, base_size=96
    )


def prepare(folder: Path) -> None:
    vision.save_start(network(), SHAPE, folder)


def run(folder: Path) -> dict[str, Any]:
    return vision.predict_and_train(network(), SHAPE, folder)
