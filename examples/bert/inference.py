"""The commands that use a trained model: evaluate, predict and export."""

import argparse
import csv
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

import mxnet as mx
from mxnet import gluon, nd, sym

from . import checkpoints
from .model import Classifier, Config, MaskedModel, load_weights
from .tasks import Classification, Pretraining, encode, read_cells, trimmed


class Scorer:
    """A network without its loss. It shares the network's parameters."""

    def __init__(self, net: Classifier | MaskedModel, device: mx.Context) -> None:
        inputs = [sym.var(name, dtype="int32") for name in net.inputs]
        self.net, self.device, self.symbol = net, device, net(*inputs)
        self.block = gluon.SymbolBlock(self.symbol, inputs, net.collect_params())

    def __call__(self, batch: Sequence[np.ndarray]) -> nd.NDArray:
        """Return log-probabilities, with a row for each example or each chosen token."""
        return self.block(*(nd.array(x, self.device, "int32") for x in batch)).log_softmax()

    def totals(self, batches: Iterable[Sequence[np.ndarray]]) -> np.ndarray:
        """The sum of the losses, the number of right answers, and the number of answers."""
        totals = np.zeros(3)
        for *batch, labels in batches:
            scores = self(batch)
            loss = -nd.pick(scores, nd.array(labels, self.device, "int32")).sum()
            totals += loss.asscalar(), (scores.argmax(1).asnumpy() == labels).sum(), len(labels)
        return totals


def load(model: str, cpu: bool, length: int = 3) -> tuple[Scorer, Tokenizer, list[str]]:
    folder = checkpoints.find(model)
    config, classes = Config.read(folder / "config.json"), checkpoints.read_classes(folder)
    config.check_length(length)
    net = Classifier(config, len(classes)) if classes else MaskedModel(config)
    device = mx.gpu() if not cpu and mx.context.num_gpus() else mx.cpu()
    load_weights(net, folder / "model.safetensors", device, may_be_new=())
    return Scorer(net, device), checkpoints.read_tokenizer(folder), classes


def evaluate(options: argparse.Namespace) -> None:
    scorer, tokenizer, classes = load(options.model, options.cpu, options.length)
    kind = Classification if classes else Pretraining
    task = kind(options.data, tokenizer, options.length, classes=classes, trains=False)
    loss, right, count = scorer.totals(task.in_order(options.batch_size))
    print(f"{task.measure}: {right / count:.4f} ({right:.0f} of {count:.0f})")
    print(f"loss: {loss / count:.4f}")


def predict(options: argparse.Namespace) -> None:
    """Print a row for each answer: the number of its line, the answer, and its probability."""
    scorer, tokenizer, classes = load(options.model, options.cpu, options.length)
    lines = read_cells(options.data, (1, 2), "a text, and perhaps a tab and a second one")
    numbers, columns = np.array(list(lines)), encode(tokenizer, lines.values(), options.length)
    mask = tokenizer.token_to_id("[MASK]")
    for (number, cells), tokens in zip(lines.items(), columns[0], strict=True):
        if not classes and not 0 < "".join(cells).count("[MASK]") == (tokens == mask).sum():
            raise ValueError(
                f"{options.data}, line {number}: this model has no labels, and fills in [MASK]. "
                f"Each line needs one, and all of them within {options.length} tokens (--length)."
            )
    writer = csv.writer(sys.stdout, "excel-tab", lineterminator="\n")
    for start in range(0, len(numbers), options.batch_size):
        rows = slice(start, start + options.batch_size)
        batch, owners = trimmed([column[rows] for column in columns]), numbers[rows]
        if not classes:
            batch.append(np.flatnonzero(batch[0] == mask))
            owners = owners[batch[-1] // batch[0].shape[1]]
        for number, scores in zip(owners, scorer(batch).asnumpy(), strict=True):
            best = int(scores.argmax())
            answer = classes[best] if classes else tokenizer.id_to_token(best)
            writer.writerow([number, answer, f"{np.exp(scores[best]):.4f}"])


def export(options: argparse.Namespace) -> None:
    scorer, _, classes = load(options.model, cpu=True)
    arrays = {name: parameter.data() for name, parameter in scorer.block.params.items()}
    prefix = str(options.output)
    if options.output.suffix.lower() == ".onnx":
        prefix, written = str(options.output.with_suffix("")), [prefix]
        sizes = ("batch", "time"), ("batch", "time"), ("batch",), ("count",)
        shapes = dict(zip(scorer.net.inputs, sizes, strict=False))
        mx.onnx.export_model(scorer.symbol, arrays, shapes, "int32", options.output)
    else:
        written = [f"{prefix}-symbol.json", f"{prefix}-0000.params"]
        mx.model.save_checkpoint(prefix, 0, scorer.symbol, arrays, {})
    if classes:
        written.append(f"{prefix}-labels.txt")
        Path(written[-1]).write_text("".join(f"{name}\n" for name in classes), encoding="utf-8")
    print(f"Wrote {', '.join(written)}. Its int32 inputs are {', '.join(scorer.net.inputs)}.")
