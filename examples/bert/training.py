"""A training run, which can be stopped and resumed. Under mpirun, each rank has its own batches."""

import argparse
import hashlib
import json
import shutil
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

import mxnet as mx
import mxnet.horovod as hvd
from mxnet import autograd, gluon, nd
from mxnet.contrib import amp

from . import checkpoints
from .inference import Scorer
from .model import Config, Part, load_weights, save_weights
from .tasks import Classification, Pretraining

TASKS: dict[str, Any] = {"finetune": Classification, "pretrain": Pretraining}
# A resumed run must have these as the first did.
FIXED = "task", "steps", "batch_size", "accumulate", "length", "lr", "precision", "dropout", "seed"
WARM_UP_SHARE = 0.1


def make_trainer(net: Part, optimizer: str, precision: str) -> gluon.Trainer:
    for name, parameter in net.tensors.items():
        parameter.wd_mult = float(name.endswith(".weight"))
    hvd.init()
    parameters = list(net.tensors.values())
    trainer = hvd.DistributedTrainer(parameters, optimizer, {"wd": 0.01}, max_norm=1)
    if precision != "float32":
        amp.init(precision)
        amp.init_trainer(trainer)
    return trainer


def train_step(net: Part, trainer: gluon.Trainer, batches: list[list[nd.NDArray]]) -> nd.NDArray:
    """Return the mean loss. For several batches, the parameters' grad_req must be "add"."""
    losses = []
    for batch in batches:
        with autograd.record():
            losses.append(net(*batch)[0])
            if trainer.loss_scaler is None:
                losses[-1].backward()
            else:
                with amp.scale_loss(losses[-1], trainer) as scaled:
                    scaled.backward()
    trainer.step(len(batches))
    if len(batches) > 1:
        net.collect_params().zero_grad()
    return nd.add_n(*losses) / len(batches)


def plot(losses: list[float], validations: list[Any], measure: str, path: Path) -> None:
    figure = Figure(layout="tight", figsize=(10 if validations else 6.4, 4.8))
    axes = figure.add_subplot(1, 2 if validations else 1, 1, xlabel="step", ylabel="loss")
    axes.plot(range(1, len(losses) + 1), losses, label="training")
    if validations:
        steps, held_out_losses, accuracies = zip(*validations, strict=True)
        axes.plot(steps, held_out_losses, "o-", label="validation")
        axes.legend()
        axes = figure.add_subplot(1, 2, 2, xlabel="step", ylabel=f"validation {measure}")
        axes.plot(steps, accuracies, "o-", color="C1")
    figure.savefig(path)


class Run:
    """`source` is a folder with config.json, tokenizer.json and model.safetensors."""

    def __init__(self, options: argparse.Namespace, source: Path) -> None:
        self.options, self.losses = options, []
        # Rows of step, loss and accuracy.
        self.validations: list[list[float]] = []
        hvd.init()
        on_gpu = mx.context.num_gpus() and not options.cpu
        self.device = mx.gpu(hvd.local_rank()) if on_gpu else mx.cpu()
        self.settings = {name: getattr(options, name) for name in FIXED}
        self.settings["number of ranks"] = hvd.size()
        self.settings["data"] = hashlib.sha256(options.data.read_bytes()).hexdigest()
        progress = self._read_progress(source) if options.resume else None

        config = Config.read(source / "config.json")
        config.check_length(options.length)
        if (chance := options.dropout) is not None:
            config = replace(
                config, hidden_dropout_prob=chance, attention_probs_dropout_prob=chance
            )
        tokenizer, classes = checkpoints.read_tokenizer(source), checkpoints.read_classes(source)
        read = partial(TASKS[options.task], tokenizer=tokenizer, length=options.length)
        self.task = read(options.data, classes=classes, trains=True)
        self.validation = options.validation and read(
            options.validation, classes=self.task.classes, trains=False
        )
        self.files = checkpoints.describing_files(source, self.task.classes)
        self.net = self.task.network(config)
        if options.accumulate > 1:
            self.net.collect_params().setattr("grad_req", "add")
        mx.random.seed(options.seed)
        unwanted = ("classifier.",) if classes and self.task.classes not in ([], classes) else ()
        if unwanted and hvd.rank() == 0:
            print(f"The model's labels are {classes}, so its last layer starts afresh.")
        load_weights(self.net, source / "model.safetensors", self.device, unwanted=unwanted)
        self.net.hybridize()
        self.trainer = make_trainer(self.net, self.task.optimizer, options.precision)
        if progress:
            self.losses, self.validations = progress["losses"], progress.get("validations", [])
            self.trainer.load_states(source / "trainer.states")
            if self.trainer.loss_scaler is not None:
                self.trainer.loss_scaler.__setstate__(progress["scaler"])

    def _read_progress(self, source: Path) -> Any:
        progress = json.loads((source / "progress.json").read_bytes())
        saved = {"number of ranks": 1} | progress["settings"]
        if changed := [key for key, value in self.settings.items() if saved[key] != value]:
            raise ValueError(f"{source} was trained with another {' and '.join(changed)}")
        return progress

    def step(self) -> None:
        """The step's number decides its rate, its data and its random numbers."""
        options, number = self.options, len(self.losses)
        rising = (number + 1) / max(1, WARM_UP_SHARE * options.steps)
        falling = (1 - number / options.steps) / (1 - WARM_UP_SHARE)
        self.trainer.set_learning_rate(
            (options.lr or self.task.learning_rate) * min(rising, falling, 1)
        )
        turn = number * hvd.size() + hvd.rank()
        mx.random.seed(int(np.random.default_rng([options.seed, 2, turn]).integers(2**31)))
        parts = range(turn * options.accumulate, (turn + 1) * options.accumulate)
        batches = [
            [
                nd.array(column, self.device, "int32")
                for column in self.task.batch(part, options.batch_size, options.seed)
            ]
            for part in parts
        ]
        loss = hvd.allreduce(train_step(self.net, self.trainer, batches), name="loss")
        self.losses.append(float(loss.asscalar()))

    def validate(self) -> str:
        """Each rank measures a part of the data."""
        batches = self.validation.in_order(self.options.batch_size, hvd.rank(), hvd.size())
        own = nd.array(Scorer(self.net, self.device).totals(batches), self.device, "float64")
        loss, right, count = hvd.allreduce(own, average=False, name="validation").asnumpy()
        self.validations.append([len(self.losses), loss / count, right / count])
        return f"validation loss {loss / count:.4f}, {self.task.measure} {right / count:.4f}"

    def save(self) -> Path:
        """The earlier checkpoint goes only when the new one is whole."""
        out, scaler = self.options.out, self.trainer.loss_scaler
        earlier, draft = checkpoints.saved_in(out), out / "unfinished"
        draft.mkdir(exist_ok=True)
        for name, contents in self.files.items():
            (draft / name).write_bytes(contents)
        save_weights(self.net, draft / "model.safetensors")
        self.trainer.save_states(draft / "trainer.states")
        progress = {
            "settings": self.settings,
            "losses": self.losses,
            "scaler": scaler and scaler.__getstate__(),
            "classes": self.task.classes,
            "validations": self.validations,
        }
        (draft / "progress.json").write_text(json.dumps(progress))
        saved = draft.rename(out / f"step-{len(self.losses):08d}")
        for folder in earlier:
            shutil.rmtree(folder)
        plot(self.losses, self.validations, self.task.measure, out / "loss.png")
        return saved

    def train(self) -> None:
        options, done = self.options, len(self.losses)
        last = min(options.steps, options.stop_at or options.steps)
        sequences, is_first = options.batch_size * options.accumulate * hvd.size(), hvd.rank() == 0
        numbers = range(done + 1, last + 1)
        interval = options.validate_every or max(1, options.steps // 10)
        bar = tqdm(numbers, initial=done, total=options.steps, unit="step", disable=not is_first)
        for number in bar:
            started = time.perf_counter()
            self.step()
            rate = sequences / (time.perf_counter() - started)
            bar.set_postfix_str(
                f"loss {self.losses[-1]:.3f}, {rate:.1f} sequences/s", refresh=False
            )
            if self.validation and (number % interval == 0 or number == options.steps):
                result = self.validate()
                if is_first:
                    bar.write(f"Step {number}: {result}")
            if is_first and (number % options.save_every == 0 or number == last):
                bar.write(f"Saved {self.save()}")
        scaler = self.trainer.loss_scaler
        if is_first and scaler is not None and scaler.skipped_steps:
            print(f"{scaler.skipped_steps} steps overflowed, and were skipped")
