"""InsightFace's ArcFace y1 network: five steps of a Module, fed by its own record iterator."""

import importlib
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import mxnet as mx

REQUIREMENTS = ["easydict", "opencv-python-headless", "scikit-learn"]
CHECKOUT = "insightface"

BATCH, CLASSES, SHAPE, STEPS = 16, 1000, (3, 112, 112), 5

sys.path.insert(0, str(Path(os.environ["MXRT_CHECKOUT"], "recognition/arcface_mxnet")))
# Its README says to copy the sample to config.py.
settings = sys.modules["config"] = importlib.import_module("sample_config")
settings.generate_config("y1", "emore", "arcface")
settings.config.num_classes = CLASSES
train, image_iter = map(importlib.import_module, ["train", "image_iter"])


def module() -> Any:
    model = mx.mod.Module(train.get_symbol(SimpleNamespace(per_batch_size=BATCH)))
    model.bind([("data", (BATCH, *SHAPE))], [("softmax_label", (BATCH,))])
    return model


def prepare(folder: Path) -> None:
    mx.random.seed(0)
    model = module()
    model.init_params(mx.init.Xavier(rnd_type="gaussian", factor_type="out", magnitude=2))
    model.save_params(str(folder / "start.params"))
    records = mx.recordio.MXIndexedRecordIO(
        str(folder / "train.idx"), str(folder / "train.rec"), "w"
    )
    faces = np.random.default_rng(0).integers(256, size=(BATCH * STEPS, 14, 14, 3), dtype=np.uint8)
    for number, face in enumerate(faces):
        header = mx.recordio.IRHeader(0, number * 7 % CLASSES, number, 0)
        records.write_idx(number, mx.recordio.pack_img(header, face.repeat(8, 0).repeat(8, 1)))
    records.close()


def run(folder: Path) -> dict[str, Any]:
    model = module()
    model.load_params(str(folder / "start.params"))
    model.init_optimizer("device", mx.optimizer.SGD(learning_rate=0.1, momentum=0.9, wd=5e-4))
    faces = image_iter.FaceImageIter(
        BATCH, SHAPE, path_imgrec=str(folder / "train.rec"), shuffle=True
    )
    faces.shuffle = False  # it lists its records only when asked to shuffle them
    steps = []
    for batch in mx.io.PrefetchingIter(faces):
        model.forward_backward(batch)
        model.update()
        steps.append([output.asnumpy() for output in model.get_outputs()])
    assert len(steps) == STEPS and np.isfinite(steps[-1][0]).all()
    return dict(zip(["embeddings", "probabilities", "first loss"], steps[0], strict=True))
