"""examples/generate.py on a tiny model, against NumPy with no cache."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import softmax
from tokenizers import Tokenizer, models, pre_tokenizers

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "examples"))
import generate

WIDTH, WORDS = 8, "abcdefghijk"
CONFIG = {"n_embd": WIDTH, "n_head": 2, "n_layer": 2, "n_positions": 12}
CONFIG |= {"layer_norm_epsilon": 1e-5, "eos_token_id": 99}


@pytest.fixture
def weights(tmp_path):
    shapes = {"wte.weight": (len(WORDS), WIDTH), "wpe.weight": (12, WIDTH)}
    layers = {"ln_1": (8,), "attn.c_attn": (8, 24), "attn.c_proj": (8, 8), "ln_2": (8,)}
    layers |= {"mlp.c_fc": (8, 32), "mlp.c_proj": (32, 8)}
    named = {f"h.{i}.{name}": shape for i in range(2) for name, shape in layers.items()}
    for name, shape in (named | {"ln_f": (8,)}).items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    random = np.random.default_rng(3)
    weights = {name: random.standard_normal(s, np.float32) / 2 for name, s in shapes.items()}
    save_file({f"transformer.{n}": x for n, x in weights.items()}, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "a"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    return weights


def last_scores(w, tokens):
    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    def dense(x, name):
        return x @ w[f"{name}.weight"] + w[f"{name}.bias"]

    x = np.float64(w["wte.weight"][tokens] + w["wpe.weight"][: len(tokens)])
    for h in "h.0", "h.1":
        parts = dense(norm(x, f"{h}.ln_1"), f"{h}.attn.c_attn").reshape(len(x), 3, 2, 4)
        q, k, v = parts.transpose(1, 2, 0, 3)
        shares = softmax(np.where(np.tri(len(x)), q @ k.swapaxes(1, 2) / 2, -np.inf), -1)
        x += dense((shares @ v).swapaxes(0, 1).reshape(x.shape), f"{h}.attn.c_proj")
        y = dense(norm(x, f"{h}.ln_2"), f"{h}.mlp.c_fc")
        x += dense(y / 2 * (1 + np.tanh(0.7978845608 * (y + 0.044715 * y**3))), f"{h}.mlp.c_proj")
    return w["wte.weight"] @ norm(x, "ln_f")[-1]


def test_the_cache_gives_the_scores_of_the_whole_text(weights, tmp_path, ctx):
    model, tokens = generate.Model(tmp_path, ctx), [3, 1, 4, 1, 5, 9]
    cache = model.new_cache(9)
    for start, end in (0, 3), (3, 4), (4, 5), (5, 6):
        scores = model.scores(tokens[start:end], start, cache)
        np.testing.assert_allclose(scores, last_scores(weights, tokens[:end]), atol=1e-4)


def test_the_command_continues_a_text(weights, tmp_path, monkeypatch, capsys):
    def run(more):
        words = f"--model {tmp_path} --cpu --temperature 0 {more}".split()
        monkeypatch.setattr(sys, "argv", ["generate", "d b", *words])
        generate.main()
        return capsys.readouterr().out.replace(" ", "").strip()

    tokens = [3, 1]
    for _ in range(10):
        tokens.append(last_scores(weights, tokens).argmax())
    assert run("--tokens 10") == "".join(WORDS[token] for token in tokens)
    with pytest.raises(SystemExit, match="exceed the model's 12"):
        run("--tokens 11")
