"""Fine-tune BERT on lines of label, tab and text, or pre-train it on running text."""

import argparse
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

from mxnet import MXNetError

from .training import TASKS, Run, checkpoints_in


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m examples.bert", description=__doc__)
    add = parser.add_argument
    add("task", choices=TASKS)
    add("data", type=Path, help="a UTF-8 text file")
    add("--model", default="google-bert/bert-base-uncased", help="a folder, or a name on the hub")
    add("--out", type=Path, default=Path("bert-run"), help="for the checkpoint and loss.png")
    add("--steps", type=positive, default=100)
    add("--batch-size", type=positive, default=8, help="for each rank")
    add("--accumulate", type=positive, default=1, help="batches for each step")
    add("--length", type=positive, default=128, help="tokens in a sequence")
    add("--lr", type=float, help="the peak rate; by default 2e-5, or 4e-4 to pre-train")
    add("--precision", choices=["float32", "bfloat16", "float16"], default="float32")
    add("--dropout", type=float, help="by default, the model's")
    add("--seed", type=int, default=0)
    add("--save-every", type=positive, default=100, metavar="STEPS")
    add("--stop-at", type=positive, metavar="STEP", help="save and stop before the end")
    add("--resume", action="store_true", help="go on from the checkpoint in --out")
    add("--cpu", action="store_true", help="train on the CPU even beside a GPU")
    return parser.parse_args()


def find_source(options: argparse.Namespace) -> Path:
    saved = checkpoints_in(options.out)
    if options.resume:
        if not saved:
            raise ValueError(f"{options.out} has no checkpoint to resume from")
        return saved[-1]
    if saved:
        raise ValueError(f"{options.out} has a checkpoint. Pass --resume, or another --out.")
    if Path(options.model).is_dir():
        return Path(options.model)
    files = ["config.json", "tokenizer.json", "model.safetensors"]
    return Path(snapshot_download(options.model, allow_patterns=files))


def main() -> None:
    options = parse_options()
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        Run(options, find_source(options)).train()
    except (OSError, ValueError, MXNetError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
