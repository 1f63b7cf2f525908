"""GluonCV's SSD: ten training steps through its own data pipeline, an export and a reload."""

import itertools
import random
from pathlib import Path
from typing import Any

import gluoncv
import numpy as np
from gluoncv.data.batchify import Stack, Tuple
from gluoncv.data.transforms.presets.ssd import SSDDefaultTrainTransform
from gluoncv.model_zoo.ssd.target import SSDTargetGenerator
from PIL import Image

import mxnet as mx

BATCH, SIDE, STEPS = 8, 300, 10
BOXES = np.array([[30, 40, 200, 220, 3], [120, 100, 280, 290, 11]], np.float32)


def network() -> Any:
    return gluoncv.model_zoo.get_model("ssd_300_mobilenet0.25_voc", pretrained_base=False)


def prepare(folder: Path) -> None:
    mx.random.seed(0)
    net = network()
    net.initialize()
    # Without real statistics in the batch norms, inference would give next to zeros.
    for _ in range(20):
        with mx.autograd.record():
            scores = net(mx.nd.random.normal(shape=(4, 3, SIDE, SIDE)))[0]
        scores.backward()
        mx.nd.waitall()
    net.save_parameters(str(folder / "start.params"))
    coarse = np.random.default_rng(0).integers(256, size=(BATCH, 24, 32, 3), dtype=np.uint8)
    for number, pixels in enumerate(coarse):
        Image.fromarray(pixels).resize((500, 375)).save(folder / f"{number}.jpg")


def first_batch(anchors: Any) -> list[Any]:
    """A batch that no random augmentation has touched."""
    images = np.random.default_rng(1).standard_normal((BATCH, 3, SIDE, SIDE), dtype=np.float32)
    boxes = mx.nd.array(BOXES[None])
    classes, offsets, _ = SSDTargetGenerator(negative_mining_ratio=-1)(
        anchors, None, boxes[:, :, :4], boxes[:, :, 4:]
    )
    return [mx.nd.array(images), classes.repeat(BATCH, axis=0), offsets.repeat(BATCH, axis=0)]


def run(folder: Path) -> dict[str, Any]:
    random.seed(0)
    np.random.seed(0)
    net = network()
    net.load_parameters(str(folder / "start.params"))
    with mx.autograd.train_mode():
        anchors = net(mx.nd.zeros((1, 3, SIDE, SIDE)))[2]
    net.load_parameters(str(folder / "start.params"))

    paths = [str(folder / f"{number % BATCH}.jpg") for number in range(BATCH * (STEPS - 1))]
    samples = mx.gluon.data.SimpleDataset(paths).transform(lambda p: (mx.image.imread(p), BOXES))
    loader = mx.gluon.data.DataLoader(
        samples.transform(SSDDefaultTrainTransform(SIDE, SIDE, anchors)),
        BATCH,
        batchify_fn=Tuple(Stack(), Stack(), Stack()),
    )
    trainer = mx.gluon.Trainer(
        net.collect_params(), "sgd", {"learning_rate": 1e-3, "wd": 5e-4, "momentum": 0.9}
    )
    criterion, first = gluoncv.loss.SSDMultiBoxLoss(), first_batch(anchors)
    results = {"class targets": first[1].asnumpy(), "box targets": first[2].asnumpy()}
    # Outputs are compared in inference. In training mode the wheel's own float32 results are
    # 1e-3 from its float64 ones.
    image = first[0][:1]
    results["best scores"] = net(image)[1].asnumpy()
    results |= {f"features {i}": x.asnumpy() for i, x in enumerate(net.features(image))}
    net.hybridize(static_alloc=True, static_shape=True)
    for step, batch in enumerate(itertools.chain([first], loader)):
        images, classes, offsets = (part.as_in_context(mx.cpu()) for part in batch)
        with mx.autograd.record():
            scores, boxes, _ = net(images)
            (loss,), _, _ = criterion(scores, boxes, classes, offsets)
        loss.backward()
        trainer.step(1)
        if step == 0:
            results["first loss"] = loss.asnumpy()
        assert np.isfinite(loss.asnumpy()).all(), f"the loss of step {step} is {loss}"

    net.hybridize()  # as GluonCV does: the graph above is that of training
    detections = [output.asnumpy() for output in net(image)]
    gluoncv.utils.export_block(
        str(folder / "ssd"), net, (3, SIDE, SIDE), preprocess=None, layout="CHW"
    )
    reloaded = mx.gluon.SymbolBlock.imports(
        str(folder / "ssd-symbol.json"), ["data"], str(folder / "ssd-0000.params")
    )
    # Boxes whose scores tie may come in either order.
    np.testing.assert_allclose(reloaded(image)[1].asnumpy(), detections[1], atol=1e-4)
    assert (detections[0] >= 0).any(), "the trained network finds nothing at all"
    return results
