"""BERT (Devlin et al., 2019) in Gluon, with its tensors named as on the Hugging Face hub."""

import json
import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import mxnet as mx
from mxnet import gluon, nd
from mxnet.gluon import nn


@dataclass(frozen=True)
class Config:
    vocab_size: int = 30522
    hidden_size: int = 768
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    intermediate_size: int = 3072
    max_position_embeddings: int = 512
    type_vocab_size: int = 2
    layer_norm_eps: float = 1e-12
    hidden_dropout_prob: float = 0.1
    attention_probs_dropout_prob: float = 0.1

    @classmethod
    def read(cls, path: Path) -> "Config":
        given = json.loads(path.read_bytes())
        only = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
        for key, value in only.items():
            if given.get(key, value) != value:
                raise ValueError(f"{path} has {key} {given[key]!r}, but only {value!r} is built")
        return cls(
            **{field.name: given[field.name] for field in fields(cls) if field.name in given}
        )

    def check_length(self, length: int) -> None:
        if not 3 <= length <= self.max_position_embeddings:
            raise ValueError(f"--length must be from 3 to {self.max_position_embeddings}")


class Part(gluon.HybridBlock):
    """Notes each parameter in ``tensors`` under its name in a checkpoint."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.tensors: dict[str, gluon.Parameter] = {}

    def named(self, name: str, block: Any) -> Any:
        own = block.tensors if isinstance(block, Part) else block._reg_params
        for key, parameter in own.items():
            self.tensors[f"{name}.{key}"] = parameter
        return block

    def dense(self, name: str, inputs: int, outputs: int) -> Any:
        return self.named(name, nn.Dense(outputs, flatten=False, in_units=inputs))

    def norm(self, name: str) -> Any:
        layer = nn.LayerNorm(
            epsilon=self.config.layer_norm_eps, in_channels=self.config.hidden_size
        )
        return self.named(f"{name}.LayerNorm", layer)

    def dropped(self, F: Any, x: Any) -> Any:
        return F.Dropout(x, self.config.hidden_dropout_prob)


class Layer(Part):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        width, inner = config.hidden_size, config.intermediate_size
        self.query = self.dense("attention.self.query", width, width)
        self.key = self.dense("attention.self.key", width, width)
        self.value = self.dense("attention.self.value", width, width)
        self.mix = self.dense("attention.output.dense", width, width)
        self.first_norm = self.norm("attention.output")
        self.expand = self.dense("intermediate.dense", width, inner)
        self.contract = self.dense("output.dense", inner, width)
        self.second_norm = self.norm("output")

    def hybrid_forward(self, F: Any, x: Any, lengths: Any) -> Any:
        attended = F.contrib.attention(
            self.query(x),
            self.key(x),
            self.value(x),
            lengths,
            heads=self.config.num_attention_heads,
            dropout=self.config.attention_probs_dropout_prob,
            use_length=True,
        )
        x = self.first_norm(x + self.dropped(F, self.mix(attended)))
        inner = F.LeakyReLU(self.expand(x), act_type="gelu")
        return self.second_norm(x + self.dropped(F, self.contract(inner)))


class Encoder(Part):
    """From tokens and segments of shape (batch, time), and lengths, to the hidden states."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)

        def table(name: str, rows: int) -> Any:
            return self.named(
                f"embeddings.{name}_embeddings", nn.Embedding(rows, config.hidden_size)
            )

        self.words = table("word", config.vocab_size)
        self.positions = table("position", config.max_position_embeddings)
        self.segments = table("token_type", config.type_vocab_size)
        self.first_norm = self.norm("embeddings")
        self.layers = nn.HybridSequential()
        for index in range(config.num_hidden_layers):
            self.layers.add(self.named(f"encoder.layer.{index}", Layer(config)))

    def hybrid_forward(self, F: Any, tokens: Any, segments: Any, lengths: Any) -> Any:
        positions = self.positions(F.contrib.arange_like(tokens, axis=1)).expand_dims(0)
        x = F.broadcast_add(self.words(tokens) + self.segments(segments), positions)
        x = self.dropped(F, self.first_norm(x))
        for layer in self.layers:
            x = layer(x, lengths)
        return x


class Classifier(Part):
    """Gives the scores of a batch. With labels, the mean loss comes before them."""

    inputs = "tokens", "segments", "lengths"

    def __init__(self, config: Config, classes: int) -> None:
        super().__init__(config)
        self.encoder = self.named("bert", Encoder(config))
        self.pooler = self.dense("bert.pooler.dense", config.hidden_size, config.hidden_size)
        self.head = self.dense("classifier", config.hidden_size, classes)

    def hybrid_forward(self, F: Any, tokens: Any, segments: Any, lengths: Any, *labels: Any) -> Any:
        first = self.encoder(tokens, segments, lengths).slice_axis(1, 0, 1).flatten()
        scores = self.head(self.dropped(F, self.pooler(first).tanh()))
        return (-F.pick(scores.log_softmax(), *labels).mean(), scores) if labels else scores


class MaskedModel(Part):
    """Gives the scores at `chosen` positions of the flattened batch, or with labels their loss."""

    inputs = "tokens", "segments", "lengths", "chosen"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.encoder = self.named("bert", Encoder(config))
        self.transform = self.dense("cls.predictions.transform.dense", width, width)
        self.last_norm = self.norm("cls.predictions.transform")
        self.table = self.encoder.words.weight
        self.bias = self.params.get("bias", shape=(config.vocab_size,), init="zeros")
        self.tensors["cls.predictions.bias"] = self.bias

    def hybrid_forward(self, F: Any, *batch: Any, table: Any, bias: Any) -> Any:
        tokens, segments, lengths, chosen, *labels = batch
        x = self.encoder(tokens, segments, lengths).reshape((-3, 0)).take(chosen)
        x = self.last_norm(F.LeakyReLU(self.transform(x), act_type="gelu"))
        scores = F.FullyConnected(x, table, bias, num_hidden=self.config.vocab_size)
        return [-F.pick(scores.log_softmax(), *labels).mean()] if labels else scores


def _usual_name(name: str) -> str:
    """Checkpoints differ in the names of a layer norm's tensors, and in the prefix."""
    name = name.replace("LayerNorm.weight", "LayerNorm.gamma")
    name = name.replace("LayerNorm.bias", "LayerNorm.beta")
    return re.sub(r"^(?=embeddings\.|encoder\.|pooler\.)", "bert.", name)


def load_weights(
    net: Part,
    path: Path,
    device: mx.Context,
    may_be_new: tuple[str, ...] = ("classifier.", "bert.pooler.", "cls."),
    unwanted: tuple[str, ...] = (),
) -> None:
    """A head that is unwanted, or may be new and is absent, starts at random. A gap is an error."""
    found = {_usual_name(name): array for name, array in nd.load_safetensors(path).items()}
    new = unwanted + tuple(h for h in may_be_new if not any(n.startswith(h) for n in found))
    for name, parameter in net.tensors.items():
        if name.startswith(new):
            parameter.initialize(ctx=device, default_init=mx.init.Normal(0.02))
            continue
        if name not in found:
            raise ValueError(f"{path} lacks the tensor {name}")
        if found[name].shape != parameter.shape:
            raise ValueError(
                f"{name} in {path} has shape {found[name].shape}, not {parameter.shape}"
            )
        parameter.initialize(mx.init.Zero(), device)
        parameter.set_data(found.pop(name).astype("float32", copy=False))


def save_weights(net: Part, path: Path) -> None:
    """Under the names that ``transformers`` writes."""
    tensors = {
        name.replace(".gamma", ".weight").replace(".beta", ".bias"): parameter.data()
        for name, parameter in net.tensors.items()
    }
    nd.save_safetensors(path, tensors, {"format": "pt"})
