"""BERT-base beside `transformers` on PyTorch: the same results, then time and memory.

Run it through `benchmarks/run bert`, with nothing else running. It downloads the real weights.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from measure import peak_mib

BATCH, LENGTH, RATE = 8, 128, 2e-5
WARM_UP_STEPS = 2
HEAD = np.random.default_rng(0).normal(0, 0.02, (2, 768)).astype("float32")

Batch = list[np.ndarray]
# The hidden states for a batch, and a training step that returns its loss.
Side = tuple[Callable[[Batch], np.ndarray], Callable[[Batch], float]]


def make_batch(number: int, padded: bool) -> Batch:
    """Random words, whose range gives the label away."""
    random = np.random.default_rng(number)
    labels = random.integers(2, size=BATCH)
    tokens = random.integers(2000, 4000, (BATCH, LENGTH)) + 20000 * labels[:, None]
    tokens[:, 0] = 101
    lengths = random.integers(16, LENGTH + 1, BATCH) if padded else np.full(BATCH, LENGTH)
    return [tokens, np.zeros_like(tokens), lengths, labels]


def use_mxrt(folder: Path, precision: str, dropout: float) -> Side:
    import mxnet as mx

    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples"))
    from bert.model import Classifier, Config, load_weights
    from bert.training import make_trainer, train_step

    config = Config.read(folder / "config.json")
    net = Classifier(
        replace(config, hidden_dropout_prob=dropout, attention_probs_dropout_prob=dropout), 2
    )
    load_weights(net, folder / "model.safetensors", mx.cpu())
    net.head.weight.set_data(mx.nd.array(HEAD))
    net.hybridize()
    trainer = make_trainer(net, "adamw", precision)
    trainer.set_learning_rate(RATE)

    def arrays(batch: Batch) -> list[Any]:
        return [mx.nd.array(column, dtype="int32") for column in batch]

    def step(batch: Batch) -> float:
        loss = train_step(net, trainer, [arrays(batch)])
        mx.nd.waitall()
        return float(loss.asscalar())

    return lambda batch: net.encoder(*arrays(batch[:3])).asnumpy(), step


def use_torch(folder: Path, precision: str, dropout: float) -> Side:
    import torch
    from transformers import BertForSequenceClassification

    net = BertForSequenceClassification.from_pretrained(
        folder, hidden_dropout_prob=dropout, attention_probs_dropout_prob=dropout
    )
    net.classifier.weight.data.copy_(torch.from_numpy(HEAD))
    groups = [
        {"params": [p for p in net.parameters() if p.dim() == rank], "weight_decay": decay}
        for rank, decay in ((2, 0.01), (1, 0))
    ]
    optimizer = torch.optim.AdamW(groups, RATE, fused=True)
    autocast = torch.autocast("cpu", torch.bfloat16, enabled=precision == "bfloat16")

    def inputs(batch: Batch) -> dict[str, Any]:
        tokens, segments, lengths = map(torch.from_numpy, batch[:3])
        mask = torch.arange(LENGTH) < lengths[:, None]
        return {"input_ids": tokens, "token_type_ids": segments, "attention_mask": mask.long()}

    def hidden(batch: Batch) -> np.ndarray:
        with torch.no_grad(), autocast:
            return net.eval().bert(**inputs(batch)).last_hidden_state.float().numpy()

    def step(batch: Batch) -> float:
        with autocast:
            loss = net.train()(**inputs(batch), labels=torch.from_numpy(batch[3])).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(net.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        return float(loss.detach())

    return hidden, step


def work(side: str, job: str, precision: str, folder: str, steps: str, report: str) -> None:
    checking = job == "check"
    use = use_mxrt if side == "mxrt" else use_torch
    hidden, step = use(Path(folder), precision, 0 if checking else 0.1)
    states = hidden(make_batch(0, True))[:, :16].tolist() if checking else None
    losses, seconds = [], []
    for number in range(int(steps)):
        batch, started = make_batch(number, checking), time.perf_counter()
        losses.append(step(batch))
        seconds.append(time.perf_counter() - started)
    results = {"hidden": states, "losses": losses, "seconds": median(seconds[WARM_UP_STEPS:])}
    Path(report).write_text(json.dumps(results | {"peak": peak_mib()}))


def main() -> int:
    from huggingface_hub import snapshot_download

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-python", required=True)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--jobs", nargs="+", choices=["check", "time"], default=["check", "time"])
    options = parser.parse_args()
    files = ["config.json", "model.safetensors"]
    folder = snapshot_download("google-bert/bert-base-uncased", allow_patterns=files)

    def run(side: str, job: str, precision: str, steps: int) -> Any:
        python = sys.executable if side == "mxrt" else options.torch_python
        with tempfile.NamedTemporaryFile() as report:
            arguments = [side, job, precision, folder, str(steps), report.name]
            done = subprocess.run([python, __file__, "work", *arguments], capture_output=True)
            if done.returncode:
                sys.exit(done.stderr.decode())
            return json.load(report)

    agree = True
    if "check" in options.jobs:
        theirs, ours = (run(side, "check", "float32", 20) for side in ("torch", "mxrt"))
        half = run("mxrt", "check", "bfloat16", 20)
        for what, difference, limit in (
            ("Hidden states against PyTorch", np.subtract(ours["hidden"], theirs["hidden"]), 1e-3),
            ("20 losses against PyTorch", np.divide(ours["losses"], theirs["losses"]) - 1, 1e-2),
            (
                "20 bfloat16 losses against float32",
                np.divide(half["losses"], ours["losses"]) - 1,
                2e-2,
            ),
        ):
            print(
                f"{what}: at most {abs(difference).max():.1e} apart, of {limit} allowed", flush=True
            )
            agree &= bool(abs(difference).max() <= limit)
        print(f"The loss falls from {ours['losses'][0]:.3f} to {ours['losses'][-1]:.3f}")
    if "time" in options.jobs:
        print("| Precision | mxrt | PyTorch | Speed-up | Peak MiB |\n" + "| --- " * 5 + "|")
        for precision in "float32", "bfloat16":
            rounds = [
                [run(side, "time", precision, WARM_UP_STEPS + 5) for side in ("mxrt", "torch")]
                for _ in range(options.rounds)
            ]
            (a, b), (c, d) = (
                [median(results[key] for results in side) for side in zip(*rounds, strict=True)]
                for key in ("seconds", "peak")
            )
            print(
                f"| {precision} | {a:.2f} s | {b:.2f} s | {b / a:.2f}x | {c:.0f} vs {d:.0f} |",
                flush=True,
            )
    return int(not agree)


if __name__ == "__main__":
    if sys.argv[1:2] == ["work"]:
        work(*sys.argv[2:])
    else:
        sys.exit(main())
