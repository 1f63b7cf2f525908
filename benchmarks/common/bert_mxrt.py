"""Fine-tuning BERT in mxrt, with the code of examples/bert."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from examples.bert.model import Classifier, Config, load_weights, save_weights
from examples.bert.training import make_trainer, train_step

import mxnet as mx
from benchmarks.common.bert_batches import RATE, Batch, first_head


def write_untrained(folder: Path, **sizes: Any) -> None:
    """A checkpoint for a machine that cannot download one. By default it is BERT-base."""
    config = Config(**sizes)
    net = Classifier(config, 2)
    net.initialize(mx.init.Normal(0.02))
    save_weights(net, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(asdict(config) | {"model_type": "bert"}))


class Bert:
    def __init__(self, folder: Path, precision: str, dropout: float, device: str) -> None:
        self.device = mx.cpu() if device == "cpu" else mx.gpu()
        config = Config.read(folder / "config.json")
        self.net = Classifier(
            replace(config, hidden_dropout_prob=dropout, attention_probs_dropout_prob=dropout), 2
        )
        load_weights(self.net, folder / "model.safetensors", self.device)
        self.net.head.weight.set_data(mx.nd.array(first_head(config.hidden_size)))
        self.net.hybridize()
        self.trainer = make_trainer(self.net, "adamw", precision)
        self.trainer.set_learning_rate(RATE)

    def load(self, batch: Batch) -> Any:
        return [mx.nd.array(column, self.device, "int32") for column in batch]

    def hidden(self, batch: Any) -> np.ndarray:
        return np.asarray(self.net.encoder(*batch[:3]).asnumpy())

    def step(self, batch: Any) -> Any:
        return train_step(self.net, self.trainer, [batch])

    def finish(self, loss: Any) -> float:
        mx.nd.waitall()
        return float(loss.asscalar())
