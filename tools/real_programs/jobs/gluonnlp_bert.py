"""GluonNLP trains a two-layer BERT classifier with its own optimizer, bertadam."""

from pathlib import Path
from typing import Any

import gluonnlp as nlp
import numpy as np

import mxnet as mx

REQUIREMENTS = ["packaging", "setuptools"]
UNMODIFIED = ["gluonnlp==0.10.0"]

WORDS, UNITS, BATCH, LENGTH = 1000, 128, 16, 64


def network() -> Any:
    encoder = nlp.model.BERTEncoder(
        num_layers=2, units=UNITS, hidden_size=4 * UNITS, max_length=LENGTH, num_heads=4, dropout=0
    )
    sizes = {"units": UNITS, "embed_size": UNITS, "token_type_vocab_size": 2}
    bert = nlp.model.BERTModel(encoder, WORDS, use_decoder=False, use_classifier=False, **sizes)
    return nlp.model.BERTClassifier(bert, num_classes=2)


def batch(seed: int) -> tuple[list[Any], Any]:
    rng = np.random.default_rng(seed)
    words, lengths = rng.integers(WORDS, size=(BATCH, LENGTH)), rng.integers(8, LENGTH, BATCH)
    inputs = words, np.arange(LENGTH) > lengths[:, None] // 2, lengths
    return list(map(mx.nd.array, inputs)), mx.nd.array(words[:, 0] % 2)


def prepare(folder: Path) -> None:
    mx.random.seed(0)
    net = network()
    net.initialize(mx.init.Normal(0.02))
    net(*batch(0)[0])
    net.save_parameters(str(folder / "start.params"))


def run(folder: Path) -> dict[str, Any]:
    net, cross_entropy = network(), mx.gluon.loss.SoftmaxCELoss()
    net.load_parameters(str(folder / "start.params"))
    net.hybridize(static_alloc=True)
    outputs = net(*batch(0)[0]).asnumpy()
    parameters = net.collect_params()
    settings = {"learning_rate": 1e-4, "epsilon": 1e-6, "wd": 0.01}
    trainer = mx.gluon.Trainer(parameters, "bertadam", settings, update_on_kvstore=False)
    losses = []
    for step in range(20):
        inputs, labels = batch(step)
        with mx.autograd.record():
            loss = cross_entropy(net(*inputs), labels).mean()
        loss.backward()
        trainer.allreduce_grads()
        nlp.utils.clip_grad_global_norm(parameters.values(), 1)
        trainer.update(1)
        losses.append(loss.asscalar())
    return {"outputs": outputs, "losses": np.array(losses)}
