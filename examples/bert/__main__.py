"""Train BERT, and evaluate, use or export the result."""

import argparse
import sys
from pathlib import Path

from mxnet import MXNetError

from . import checkpoints, inference
from .training import Run


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def train(options: argparse.Namespace) -> None:
    options.out.mkdir(parents=True, exist_ok=True)
    saved = checkpoints.saved_in(options.out)
    if options.resume and not saved:
        raise ValueError(f"{options.out} has no checkpoint to resume from")
    if saved and not options.resume:
        raise ValueError(f"{options.out} has a checkpoint. Pass --resume, or another --out.")
    Run(options, saved[-1] if saved else checkpoints.find(options.model)).train()


def training_options() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    add = parser.add_argument
    add("--model", default="google-bert/bert-base-uncased", help="a folder, or a name on the hub")
    add("--out", type=Path, default=Path("bert-run"), help="for the checkpoint and loss.png")
    add("--steps", type=positive, default=100)
    add("--accumulate", type=positive, default=1, help="batches for each step")
    add("--lr", type=float, help="the peak rate; by default 2e-5, or 4e-4 to pre-train")
    add("--precision", choices=["float32", "bfloat16", "float16"], default="float32")
    add("--dropout", type=float, help="by default, the model's")
    add("--seed", type=int, default=0)
    add("--validation", type=Path, metavar="FILE", help="more data, to measure the model on")
    add("--validate-every", type=positive, metavar="STEPS", help="by default, a tenth of the run")
    add("--save-every", type=positive, default=100, metavar="STEPS")
    add("--stop-at", type=positive, metavar="STEP", help="save and stop before the end")
    add("--resume", action="store_true", help="go on from the checkpoint in --out")
    return parser


def parse_options() -> argparse.Namespace:
    data, trained = (argparse.ArgumentParser(add_help=False) for _ in range(2))
    data.add_argument("data", type=Path, help="a UTF-8 text file")
    data.add_argument("--batch-size", type=positive, default=8, help="for each rank")
    data.add_argument("--length", type=positive, default=128, help="tokens in a sequence")
    data.add_argument("--cpu", action="store_true", help="use the CPU even beside a GPU")
    trained.add_argument("--model", default="bert-run", help="a folder, or a name on the hub")
    output = argparse.ArgumentParser(add_help=False)
    output.add_argument(
        "output", type=Path, help="a checkpoint's prefix, or a name ending in .onnx"
    )

    parser = argparse.ArgumentParser("python -m examples.bert", description=__doc__)
    commands = parser.add_subparsers(dest="task", required=True)
    for name, run, parents, text in [
        ("finetune", train, [data, training_options()], "train on lines of label, tab and text"),
        ("pretrain", train, [data, training_options()], "train on running text"),
        ("evaluate", inference.evaluate, [data, trained], "measure the accuracy"),
        ("predict", inference.predict, [data, trained], "label each line, or fill in its [MASK]"),
        ("export", inference.export, [output, trained], "write a graph that needs no Python"),
    ]:
        commands.add_parser(name, parents=parents, help=text).set_defaults(run=run)
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    try:
        options.run(options)
    except (OSError, ValueError, ImportError, MXNetError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
