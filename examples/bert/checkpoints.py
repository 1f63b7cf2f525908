"""Folders with config.json, tokenizer.json and model.safetensors, as on the Hugging Face hub."""

import json
from pathlib import Path

from huggingface_hub import snapshot_download
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

# Without the second, `transformers` takes every model for an uncased one.
TOKENIZER_FILES = "tokenizer.json", "tokenizer_config.json"


def saved_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("step-" + "[0-9]" * 8))


def find(model: str) -> Path:
    """`model` is a checkpoint, the folder of a run, or a name on the hub."""
    if (folder := Path(model).expanduser()).is_dir():
        return (saved_in(folder) or [folder])[-1]
    try:
        files = ["config.json", "model.safetensors", *TOKENIZER_FILES]
        return Path(snapshot_download(model, allow_patterns=files))
    except (OSError, ValueError) as error:
        raise ValueError(f"{model} is no folder, and the hub did not give it: {error}") from error


def read_tokenizer(folder: Path) -> Tokenizer:
    return Tokenizer.from_buffer((folder / "tokenizer.json").read_bytes())


def read_classes(folder: Path) -> list[str]:
    """The labels of a classifier, in the order of its scores. Any other model has none."""
    path = folder / "model.safetensors"
    try:
        with safe_open(path, "numpy") as file:
            if "classifier.bias" not in file.keys():  # noqa: SIM118, since it is no dict
                return []
            (count,) = file.get_slice("classifier.bias").get_shape()
    except SafetensorError as error:
        raise ValueError(f"{path} is cut short, or is no safetensors file: {error}") from error
    # Our first checkpoints have their labels only here.
    if (progress := folder / "progress.json").exists():
        return json.loads(progress.read_bytes())["classes"]
    names = json.loads((folder / "config.json").read_bytes()).get("id2label", {})
    # `transformers` makes up such names for labels that were numbers.
    return [
        str(i) if names.get(str(i)) in (None, f"LABEL_{i}") else names[str(i)] for i in range(count)
    ]


def describing_files(source: Path, classes: list[str]) -> dict[str, bytes]:
    """The configuration and the tokenizer of a model that is trained from `source`."""
    config = json.loads((source / "config.json").read_bytes())
    for stale in "id2label", "label2id", "num_labels", "_num_labels", "problem_type", "torch_dtype":
        config.pop(stale, None)
    head = "BertForSequenceClassification" if classes else "BertForMaskedLM"
    config |= {"model_type": "bert", "architectures": [head], "dtype": "float32"}
    if classes:
        config["id2label"] = {str(number): name for number, name in enumerate(classes)}
        config["label2id"] = {name: number for number, name in enumerate(classes)}
    files = {n: (source / n).read_bytes() for n in TOKENIZER_FILES if (source / n).exists()}
    return files | {"config.json": json.dumps(config, indent=2, sort_keys=True).encode()}
