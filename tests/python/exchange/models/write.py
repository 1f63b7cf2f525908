"""Writes the small random models beside it. It needs torch, transformers and onnxscript."""

from pathlib import Path

import onnx
import torch
import transformers as hub

SMALL = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
SMALL |= {"intermediate_size": 12, "vocab_size": 50, "max_position_embeddings": 40}
TEXT = {name: torch.ones(2, 7, dtype=torch.int64) for name in ("input_ids", "attention_mask")}
WHISPER = {"d_model": 8, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 12}
WHISPER |= {"decoder_attention_heads": 2, "num_mel_bins": 4, "max_source_positions": 10}
GPT2 = {"n_embd": 8, "n_layer": 1, "n_head": 2, "vocab_size": 50, "n_positions": 40}
T5 = {"d_model": 8, "d_kv": 4, "d_ff": 12, "num_layers": 1, "num_heads": 2, "vocab_size": 50}
MODELS = {
    "bert": (hub.BertModel(hub.BertConfig(**SMALL)), TEXT),
    "roberta": (hub.RobertaModel(hub.RobertaConfig(**SMALL)), TEXT),
    "gpt2": (hub.GPT2Model(hub.GPT2Config(**GPT2, use_cache=False)), TEXT),
    "llama": (
        hub.LlamaModel(hub.LlamaConfig(**SMALL, num_key_value_heads=1, use_cache=False)),
        TEXT,
    ),
    "t5": (hub.T5EncoderModel(hub.T5Config(**T5, attn_implementation="eager")), TEXT),
    "vit": (
        hub.ViTModel(hub.ViTConfig(**SMALL, image_size=12, patch_size=4)),
        {"pixel_values": torch.ones(2, 3, 12, 12)},
    ),
    "whisper": (
        hub.WhisperModel(hub.WhisperConfig(**WHISPER)).encoder,
        {"input_features": torch.ones(2, 4, 20)},
    ),
}


class Encoder(torch.nn.Module):
    def __init__(self, model, names):
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs):
        return self.model(**dict(zip(self.names, inputs, strict=True)))[0]


def write(name, model, example, **options):
    path = Path(__file__).with_name(f"{name}.onnx")
    torch.manual_seed(0)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    axes = {0: "batch", 1: "length"} if example is TEXT else {0: "batch"}
    if options.get("dynamo", True):
        options["dynamic_shapes"] = (
            tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for _ in example),
        )
    else:
        options["dynamic_axes"] = dict.fromkeys(example, axes)
    encoder, inputs = Encoder(model, list(example)).eval(), tuple(example.values())
    torch.onnx.export(
        encoder, inputs, path, input_names=list(example), external_data=False, **options
    )
    written = onnx.load(path)
    graph = written.graph
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]  # stack traces, mostly
    onnx.save(written, path)


if __name__ == "__main__":
    for name, (model, example) in MODELS.items():
        write(name, model, example)
    write("bert-traced", *MODELS["bert"], dynamo=False, opset_version=14)
    write("llama-opset23", *MODELS["llama"], opset_version=23)
