"""Finding and reading a checkpoint's files, however they are named."""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _core
from ._files import local_path
from ._typing import FileName
from .base import MXNetError
from .ndarray.ndarray import NDArray
from .ndarray.safetensors import load_safetensors
from .ndarray.utils import load
from .symbol.files import load as load_symbol
from .symbol.symbol import Symbol
from .util import np_shape

_ENDING = re.compile(r"([-_.]symbol)?\.json$|(-\d+)?\.(params|safetensors)$")
_EPOCH = re.compile(r"-(\d+)\.\w+$")
ARRAYS_MAGIC = (0x112).to_bytes(8, "little")
# How the description begins of an operator that is only a name.
POSTPONED = "Left for a later version"


@dataclass(frozen=True)
class Files:
    symbol: Path | None
    arrays: Path | None


def _prefix(path: Path) -> str:
    return _ENDING.sub("", path.name)


def _epoch(path: Path) -> int:
    match = _EPOCH.search(path.name)
    return int(match[1]) if match else -1


def _kind(path: Path) -> str | None:
    """Contents decide before names do, since real files are called anything."""
    with path.open("rb") as file:
        head = file.read(4096)
    if head.startswith(ARRAYS_MAGIC):
        return "arrays"
    if b'"nodes"' in head or path.name.endswith("symbol.json"):
        return "symbol"
    return "arrays" if path.suffix in (".params", ".safetensors") else None


def _choose(candidates: list[Path], epoch: int | None) -> Files:
    kinds = {path: _kind(path) for path in sorted(candidates) if path.is_file()}
    symbols = [path for path, kind in kinds.items() if kind == "symbol"]
    arrays = [path for path, kind in kinds.items() if kind == "arrays"]
    for rivals in (symbols, arrays if len(set(map(_prefix, arrays))) > 1 else []):
        if len(rivals) > 1:
            names = ", ".join(path.name for path in rivals)
            raise MXNetError(f"{rivals[0].parent} holds several models: {names}. Name the files.")
    if epoch is not None and epoch not in map(_epoch, arrays):
        names = ", ".join(path.name for path in arrays) or "no parameter files"
        raise MXNetError(f"the checkpoint has no epoch {epoch}. It has {names}.")
    arrays = [path for path in arrays if epoch in (None, _epoch(path))]
    latest = max(arrays, key=lambda path: (_epoch(path), path.suffix == ".params"), default=None)
    return Files(symbols[0] if symbols else None, latest)


def _with_prefix(folder: Path, prefix: str) -> list[Path]:
    return [path for path in folder.glob("*") if _prefix(path) == prefix and path.is_file()]


def _by_prefix_or_folder(path: Path, epoch: int | None) -> Files:
    candidates = _with_prefix(path.parent, path.name.removesuffix("-").removesuffix("-symbol"))
    if not candidates and path.is_dir():
        candidates = list(path.iterdir())
    elif not candidates and (numbered := re.fullmatch(r"(.+)-(\d+)", path.name)):
        candidates = _with_prefix(path.parent, numbered[1])
        epoch = int(numbered[2]) if epoch is None else epoch
    if not any(candidate.is_file() and _kind(candidate) for candidate in candidates):
        raise MXNetError(
            f"there is no checkpoint at {path}. Give its prefix, its folder, or a file such as "
            "model-symbol.json or model-0000.params."
        )
    return _choose(candidates, epoch)


def find(names: list[str], epoch: int | None = None) -> Files:
    """Take a prefix, a folder, either file or both files. By default the last epoch is chosen."""
    paths = [local_path(name).expanduser() for name in names]
    if len(paths) == 1 and not paths[0].is_file():
        return _by_prefix_or_folder(paths[0], epoch)
    given: dict[str, Path] = {}
    for path in paths:
        if not path.is_file():
            raise MXNetError(f"there is no file {path}")
        kind = _kind(path) or ("symbol" if path.suffix == ".json" else None)
        if kind is None:
            raise MXNetError(f"{path} holds neither a symbol's JSON nor arrays")
        if given.setdefault(kind, path) != path:
            raise MXNetError(f"{given[kind]} and {path} are of one kind. Give one file of each.")
    if "arrays" in given and epoch not in (None, _epoch(given["arrays"])):
        raise MXNetError(f"{given['arrays']} is not of epoch {epoch}")
    if len(given) == 2:
        return Files(given["symbol"], given["arrays"])
    beside = _choose(_with_prefix(paths[0].parent, _prefix(paths[0])), epoch)
    return Files(given.get("symbol", beside.symbol), given.get("arrays", beside.arrays))


def read_arrays(path: FileName) -> dict[str, NDArray]:
    """Read a file that was saved in either shape mode. Unnamed arrays are numbered."""
    if os.fspath(path).endswith(".safetensors"):
        return load_safetensors(path)
    try:
        with np_shape(False):
            arrays = load(path)
    except MXNetError as error:
        if "NumPy-shape mode" not in str(error):
            raise
        with np_shape(True):
            arrays = load(path)
    return arrays if isinstance(arrays, dict) else {str(i): a for i, a in enumerate(arrays)}


def without_roles(arrays: dict[str, Any]) -> dict[str, Any]:
    return {re.sub("^(arg|aux):", "", name): array for name, array in arrays.items()}


def operator_counts(path: FileName) -> Counter[str]:
    """Count a file's operators by name, even if it cannot be loaded."""
    text = _core.read_symbol_text(os.fsencode(path))
    try:
        nodes = json.loads(text)["nodes"]
        return Counter(str(node["op"]) for node in nodes if node["op"] != "null")
    except (ValueError, LookupError, TypeError):
        return Counter()


def is_implemented(operator: str) -> bool:
    try:
        return not _core.find_operator(operator).doc.startswith(POSTPONED)
    except MXNetError:
        return False


def read_symbol(path: FileName) -> Symbol:
    with np_shape(False):
        return load_symbol(path)


def is_numpy_graph(path: FileName) -> bool:
    """Whether a symbol's file was saved in NumPy-shape mode."""
    return b'"is_np_shape"' in _core.read_symbol_text(os.fsencode(path))
