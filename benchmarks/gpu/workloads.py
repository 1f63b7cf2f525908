"""The steps that count.py counts, at their real sizes. Each function here prepares one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import mxnet as mx
from benchmarks.common import networks, use_mxrt
from mxnet import autograd, gluon, nd
from mxnet.contrib import amp

Step = Callable[[], Any]
GPU = mx.gpu()


def zeros(*shape: int, dtype: str = "float32") -> nd.NDArray:
    return nd.zeros(shape, GPU, dtype)


def classify(
    net: Any, dtype: str = "float16", hybrid: bool = True, from_host: bool = False, batch: int = 256
) -> Step:
    """SGD on ImageNet's sizes. `from_host` is a whole loop: a new batch each time, and a metric."""
    net.initialize(mx.init.Zero(), GPU)
    loss_of = gluon.loss.SoftmaxCrossEntropyLoss()
    net.hybridize(hybrid)
    loss_of.hybridize()
    is_mixed = dtype == "amp"
    dtype = "float32" if is_mixed else dtype
    net.cast(dtype)
    settings = {"momentum": 0.9, "multi_precision": dtype != "float32"}
    trainer = gluon.Trainer(net.collect_params(), "sgd", settings)
    if is_mixed:
        amp.init()
        amp.init_trainer(trainer)
    home, metric = mx.cpu() if from_host else GPU, mx.metric.Accuracy()
    images = nd.zeros((batch, 3, 224, 224), home, "float32" if from_host else dtype)
    labels = nd.zeros(batch, home)

    def step() -> Any:
        x, y = images.as_in_context(GPU).astype(dtype, copy=False), labels.as_in_context(GPU)
        with autograd.record():
            scores = net(x)
            loss = loss_of(scores.astype("float32"), y)
            if is_mixed:
                with amp.scale_loss(loss, trainer) as scaled:
                    loss = scaled
        loss.backward()
        trainer.step(batch)
        if from_host:
            metric.update([y], [scores])
        return x, scores, loss

    return step


def resnet(**options: Any) -> Step:
    return classify(networks.resnet50(use_mxrt), **options)


def zoo(name: str, **options: Any) -> Step:
    return classify(gluon.model_zoo.vision.get_model(name), **options)


def bert(batch: int, length: int, masked: bool = False, keeps_losses: bool = False) -> Step:
    """BERT-base in bfloat16 with clipping: AdamW on a classifier, or LAMB on masked words."""
    from examples.bert.model import Classifier, Config, MaskedModel

    net = MaskedModel(Config()) if masked else Classifier(Config(), 2)
    net.initialize(mx.init.Zero(), GPU)
    net.hybridize()
    parameters = list(net.tensors.values())
    trainer = gluon.Trainer(parameters, "lamb" if masked else "adamw", {"wd": 0.01}, max_norm=1)
    amp.init("bfloat16")
    amp.init_trainer(trainer)
    targets = [(batch * length * 15 // 100,)] * 2 if masked else [(batch,)]

    def load() -> list[nd.NDArray]:
        shapes = [(batch, length), (batch, length), (batch,), *targets]
        return [nd.array(np.zeros(shape), GPU, "int32") for shape in shapes]

    fixed, losses = load(), []

    def step() -> Any:
        with autograd.record():
            outputs = net(*(load() if keeps_losses else fixed))
        outputs[0].backward()
        trainer.step(1)
        if keeps_losses:
            losses.append(outputs[0].detach())
        return outputs

    return step


def forward(operator: Callable[..., Any], *shapes: Sequence[int], **attributes: Any) -> Step:
    return partial(operator, *(zeros(*shape) for shape in shapes), **attributes)


def both_ways(operator: Callable[..., Any], x: nd.NDArray, *others: Any, **attributes: Any) -> Step:
    x.attach_grad()
    head = nd.ones_like(operator(x, *others, **attributes))

    def step() -> None:
        with autograd.record():
            y = operator(x, *others, **attributes)
        y.backward(head)

    return step


def masked_attention() -> Step:
    def attend(F: Any, x: Any, mask: Any) -> Any:
        scores = F.broadcast_add(F.batch_dot(x, x, transpose_b=True), mask)
        return F.batch_dot(F.softmax(scores), x)

    block = gluon.nn.HybridLambda(attend)
    block.hybridize()
    return both_ways(block, zeros(384, 512, 64, dtype="float16"), zeros(1, 1, 512, dtype="float16"))


WORKLOADS: dict[str, Callable[[], Step]] = {
    "resnet50": resnet,
    "resnet50-amp": partial(resnet, dtype="amp"),
    "resnet50-eager": partial(resnet, hybrid=False),
    "resnet50-loop": partial(resnet, from_host=True),
    "mobilenetv2": partial(zoo, "mobilenetv2_1.0"),
    "densenet121": partial(zoo, "densenet121", batch=64),
    "bert-32x512": partial(bert, 32, 512),
    "bert-8x128-masked": partial(bert, 8, 128, masked=True),
    "bert-8x128-loop": partial(bert, 8, 128, keeps_losses=True),
    "ctc": lambda: both_ways(nd.ctc_loss, zeros(400, 32, 29), zeros(32, 80) + 1),
    "roi-align": lambda: both_ways(
        nd.contrib.ROIAlign, zeros(1, 1024, 38, 50), zeros(128, 5), (14, 14), 1 / 16, 2
    ),
    "nms": partial(forward, nd.contrib.box_nms, (1, 491280, 6), topk=400, id_index=0),
    "multibox-target": partial(
        forward, nd.contrib.MultiBoxTarget, (1, 8732, 4), (32, 58, 5), (32, 21, 8732),
        negative_mining_ratio=3,
    ),
    "proposal": partial(forward, nd.contrib.Proposal, (1, 24, 38, 50), (1, 48, 38, 50), (1, 3)),
    "softmax": lambda: both_ways(nd.softmax, zeros(384, 512, 512, dtype="float16")),
    "layer-norm": lambda: both_ways(
        nd.LayerNorm, zeros(16384, 768, dtype="float16"), zeros(768), zeros(768)
    ),
    "masked-attention": masked_attention,
    "top-k": partial(forward, nd.topk, (32, 50257), k=5),
}  # fmt: skip
