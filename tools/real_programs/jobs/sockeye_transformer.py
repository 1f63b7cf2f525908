"""Sockeye 2: training a small transformer to reverse numbers, and translating, by its commands."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from sockeye import train, translate

REQUIREMENTS = ["portalocker", "pyyaml", "sacrebleu==1.4.14", "setuptools"]
UNMODIFIED = ["sockeye==2.3.24"]
NUMPY = "numpy<1.24"  # it saves ragged lists

TRAINING = """--use-cpu --source source --target target --validation-source test
    --validation-target answers --num-layers 2 --transformer-model-size 64 --num-embed 64
    --transformer-attention-heads 4 --transformer-feed-forward-num-hidden 256 --batch-size 32
    --batch-type sentence --max-seq-len 10 --decode-and-evaluate 0 --embed-dropout 0
    --transformer-dropout-attention 0 --transformer-dropout-act 0 --transformer-dropout-prepost 0
    --seed 1 --quiet"""


def command(module: Any, arguments: str) -> None:
    sys.argv = [module.__name__, *arguments.split()]
    module.main()


def prepare(folder: Path) -> None:
    random = np.random.default_rng(0)
    for source, target, count in ("source", "target", 1000), ("test", "answers", 40):
        rows = [random.integers(20, size=random.integers(4, 9)).astype(str) for _ in range(count)]
        (folder / source).write_text("".join(" ".join(row) + "\n" for row in rows))
        (folder / target).write_text("".join(" ".join(row[::-1]) + "\n" for row in rows))
    steps = "--max-updates 100 --checkpoint-interval 100 --initial-learning-rate 0.003"
    command(train, f"{TRAINING} {steps} --output start")


def run(folder: Path) -> dict[str, Any]:
    steps = "--max-updates 40 --checkpoint-interval 40 --optimizer sgd"
    command(train, f"{TRAINING} {steps} --params start/params.best --output trained")
    command(translate, "--use-cpu --models start --input test --output found --output-type json")
    found = list(map(json.loads, (folder / "found").read_text().splitlines()))
    metrics = dict(
        field.split("=") for field in (folder / "trained/metrics").read_text().split()[1:]
    )
    return {
        "words": np.array([int(word) for line in found for word in line["translation"].split()]),
        "scores": np.array([line["score"] for line in found]),
        "perplexity": np.array([float(metrics["perplexity-val"])]),
    }
