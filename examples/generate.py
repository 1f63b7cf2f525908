"""Continue a text with GPT-2. The keys and values of earlier tokens are kept in a cache."""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import mxnet as mx
from mxnet import gluon, nd, sym

# Settings that other members of the family change, and this network does not have.
ONLY = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}


class Model:
    """GPT-2 (Radford et al., 2019) for one text. `folder` is as on the Hugging Face hub."""

    def __init__(self, folder: Path, device: mx.Context) -> None:
        self.config, self.device = json.loads((folder / "config.json").read_bytes()), device
        for key, value in ONLY.items():
            if self.config.get(key, value) != value:
                raise ValueError(f"the model has {key} {self.config[key]!r}, and not {value!r}")
        stored = nd.load_safetensors(folder / "model.safetensors")
        self.weights = {
            name.removeprefix("transformer."): stored.pop(name).astype("float32", copy=False)
            for name in list(stored)
        }
        self.layers = [self.layer(f"h.{i}") for i in range(self.config["n_layer"])]
        x = sym.var("x")
        scores = sym.dot(self.norm(x, "ln_f"), sym.var("wte.weight"), transpose_b=True)
        self.head = self.compiled(scores, [x])
        self.words = self.head.params["wte.weight"].data()
        self.places = self.weights.pop("wpe.weight").as_in_context(device)

    def norm(self, x: Any, name: str) -> Any:
        gamma, beta = sym.var(f"{name}.weight"), sym.var(f"{name}.bias")
        return sym.LayerNorm(x, gamma, beta, eps=self.config["layer_norm_epsilon"])

    def dense(self, x: Any, name: str) -> Any:
        return sym.broadcast_add(sym.dot(x, sym.var(f"{name}.weight")), sym.var(f"{name}.bias"))

    def compiled(self, outputs: Any, inputs: list[Any]) -> gluon.SymbolBlock:
        block = gluon.SymbolBlock(outputs, inputs)
        own = {name: self.weights.pop(name) for name in block.params if name in self.weights}
        block.params.setattr("grad_req", "null")
        block.params.load_dict(own, self.device)
        return block

    def layer(self, name: str) -> tuple[gluon.SymbolBlock, gluon.SymbolBlock]:
        """What comes before its attention, and what comes after."""
        x, attended = sym.var("x"), sym.var("attended")
        projections = self.dense(self.norm(x, f"{name}.ln_1"), f"{name}.attn.c_attn")
        y = x + self.dense(attended, f"{name}.attn.c_proj")
        h = self.dense(self.norm(y, f"{name}.ln_2"), f"{name}.mlp.c_fc")
        h = 0.5 * h * (1 + sym.tanh((2 / np.pi) ** 0.5 * (h + 0.044715 * h * h * h)))
        y = y + self.dense(h, f"{name}.mlp.c_proj")
        return self.compiled(projections.split(3, axis=2), [x]), self.compiled(y, [x, attended])

    def new_cache(self, length: int) -> list[list[nd.NDArray]]:
        """Each layer's keys and values. Their shape is fixed, so one plan serves all steps."""
        shape = 1, length, self.config["n_embd"]
        return [[nd.zeros(shape, self.device) for _ in range(2)] for _ in self.layers]

    def scores(self, tokens: list[int], start: int, cache: list[list[nd.NDArray]]) -> np.ndarray:
        """For the token that follows. `tokens` is the prompt, or one token at the place `start`."""
        end = start + len(tokens)
        x = self.words.take(nd.array(tokens, self.device, "int32")) + self.places[start:end]
        x, length = x.expand_dims(0), nd.array([end], self.device, "int32")
        options = {"heads": self.config["n_head"], "use_length": True, "causal": start == 0}
        for (before, after), (keys, values) in zip(self.layers, cache, strict=True):
            query, keys[0, start:end], values[0, start:end] = (part[0] for part in before(x))
            x = after(
                x, nd.contrib.attention(query.expand_dims(0), keys, values, length, **options)
            )
        return self.head(x[0, -1:])[0].asnumpy()


def generate(model: Model, prompt: list[int], options: argparse.Namespace) -> Iterator[int]:
    cache, random = (
        model.new_cache(len(prompt) + options.tokens),
        np.random.default_rng(options.seed),
    )
    new, start = prompt, 0
    for _ in range(options.tokens):
        scores, start = model.scores(new, start, cache), start + len(new)
        best = np.argpartition(-scores, min(options.top_k, len(scores)) - 1)[: options.top_k]
        # The largest of the scores plus Gumbel noise is a draw from their softmax.
        noise = options.temperature * random.gumbel(size=len(best))
        new = [int(best[np.argmax(scores[best] + noise)])]
        if new == [model.config["eos_token_id"]]:
            return
        yield new[0]


def run(options: argparse.Namespace) -> None:
    if not (folder := Path(options.model)).is_dir():
        files = ["config.json", "tokenizer.json", "model.safetensors"]
        folder = Path(snapshot_download(options.model, allow_patterns=files))
    model = Model(folder, mx.gpu() if not options.cpu and mx.context.num_gpus() else mx.cpu())
    tokenizer = Tokenizer.from_buffer((folder / "tokenizer.json").read_bytes())
    prompt = tokenizer.encode(options.prompt).ids or [model.config["eos_token_id"]]
    if len(prompt) + options.tokens > (most := model.config["n_positions"]):
        raise ValueError(f"{len(prompt)} tokens of prompt and --tokens exceed the model's {most}")
    # One character may take several tokens.
    stream, started, count = DecodeStream(skip_special_tokens=True), time.perf_counter(), 0
    print(options.prompt, end="", flush=True)
    for token in generate(model, prompt, options):
        print(stream.step(tokenizer, token) or "", end="", flush=True)
        count += 1
    print()
    print(
        f"{count} tokens, {count / (time.perf_counter() - started):.1f} a second", file=sys.stderr
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("prompt", help="the text to continue")
    add("--model", default="distilbert/distilgpt2", help="a folder, or a name on the hub")
    add("--tokens", type=int, default=50, help="the most to add")
    add("--temperature", type=float, default=0.8, help="0 always takes the likeliest token")
    add("--top-k", type=int, default=40, help="how many of the likeliest tokens are drawn from")
    add("--seed", type=int)
    add("--cpu", action="store_true", help="use the CPU even beside a GPU")
    options = parser.parse_args()
    if options.tokens < 1 or options.top_k < 1 or not options.temperature >= 0:
        parser.error("--tokens and --top-k must be positive, and --temperature not negative")
    try:
        run(options)
    except (OSError, ValueError, AssertionError, mx.MXNetError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
