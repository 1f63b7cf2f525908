"""The time for one more token from distilgpt2, in examples/generate.py and in ONNX Runtime.

Both have the keys and values of the earlier tokens at hand. ONNX Runtime runs PyTorch's export.
"""

import argparse
import io
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.common.processes import module
from benchmarks.common.reports import cell, duration
from benchmarks.common.timing import take_orders
from benchmarks.cpu import turns

NEW_TOKEN = 262


def in_mxrt(folder: Path, prompt: list[int], threads: int) -> Callable[[], np.ndarray]:
    from examples.generate import Model

    import mxnet as mx

    model = Model(folder, mx.cpu())
    cache = model.new_cache(model.config["n_positions"])
    model.scores(prompt, 0, cache)
    return lambda: model.scores([NEW_TOKEN], len(prompt), cache)


def in_runtime(folder: Path, prompt: list[int], threads: int) -> Callable[[], np.ndarray]:
    import onnxruntime
    import torch
    from transformers import DynamicCache, GPT2LMHeadModel

    class Step(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.net = GPT2LMHeadModel.from_pretrained(folder, attn_implementation="eager")

        def forward(self, tokens: Any, *past: Any) -> list[Any]:
            cache = DynamicCache()
            for layer in range(len(past) // 2):
                cache.update(past[2 * layer], past[2 * layer + 1], layer)
            scores = self.net(tokens, past_key_values=cache).logits[0, -1]
            return [scores, *(x for layer in cache.layers for x in (layer.keys, layer.values))]

    step, file = Step().eval(), io.BytesIO()
    with torch.no_grad():
        inputs = torch.tensor([[NEW_TOKEN]]), *step(torch.tensor([prompt]))[1:]
        feed = {f"x{i}": x.contiguous().numpy() for i, x in enumerate(inputs)}
        torch.onnx.export(step, inputs, file, input_names=list(feed), dynamo=False)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file.getvalue(), settings)
    return lambda: session.run(None, feed)[0]


SIDES = {"mxrt": in_mxrt, "runtime": in_runtime}


def serve(options: argparse.Namespace) -> None:
    from huggingface_hub import snapshot_download

    files = ["config.json", "model.safetensors"]
    folder = Path(snapshot_download("distilbert/distilgpt2", allow_patterns=files))
    prompt = np.random.default_rng(0).integers(1000, 20000, options.earlier).tolist()
    work = SIDES[options.serve](folder, prompt, options.threads)
    take_orders({"results": work()[:1000].tolist()}, work, len)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=int, default=64, help="the tokens before the new one")
    parser.add_argument("--serve", choices=SIDES, help=argparse.SUPPRESS)
    turns.add_options(parser)
    parser.set_defaults(threads=1)
    options = parser.parse_args()
    if options.serve:
        return serve(options)
    settings = f"--earlier={options.earlier}", f"--threads={options.threads}"
    pythons = {"mxrt": sys.executable, "runtime": options.torch_python}
    commands = {
        side: module(pythons[side], __spec__.name, *settings, "--serve", side) for side in SIDES
    }
    runs = turns.alternate("distilgpt2", commands, options)
    seconds = median(report["seconds"] for report in runs["mxrt"])
    print(f"{duration(seconds)} a token. Speed-up: {cell(runs['mxrt'], runs['runtime'])}")


if __name__ == "__main__":
    main()
