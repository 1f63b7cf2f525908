"""``python -m mxnet inspect`` and ``python -m mxnet convert``."""

import argparse
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from .. import _saved_models
from .._dtypes import dtype_flag
from .._files import local_path
from .._steps import Steps
from .._text import printable
from ..base import MXNetError
from ..model import save_checkpoint
from ..ndarray.safetensors import save_safetensors
from ..onnx import _require_onnx, export_model
from ..onnx._support import read_exportable
from . import inspection

_SYMBOL = "-symbol.json"


@dataclass(frozen=True)
class Input:
    name: str | None
    shape: tuple[int | str | None, ...]
    dtype: str


def _size(word: str) -> int | str | None:
    if word in ("?", "-1", "None"):
        return None
    if word.isdecimal() and int(word) > 0:
        return int(word)
    if word.isidentifier():
        return word
    raise argparse.ArgumentTypeError(f"a size is a positive number, a name or ?, not {word!r}")


def _input(text: str) -> Input:
    name, _, rest = text.rpartition("=")
    sizes, _, dtype = rest.partition(":")
    try:
        dtype_flag(dtype or None)
    except (TypeError, MXNetError):
        problem = f"{dtype!r} is no dtype. Write NAME=SIZES or NAME=SIZES:DTYPE"
        raise argparse.ArgumentTypeError(problem) from None
    words = re.split(r"\s*,\s*|\s+|(?<=\d)x|x(?=\d)", sizes.strip(" ()[],"))
    return Input(name.strip() or None, tuple(map(_size, words)), dtype or "float32")


def _by_name(given: list[Input], names: list[str]) -> dict[str, Input]:
    named = {each.name for each in given}
    unnamed = iter(name for name in names if name not in named)
    chosen = {each.name or next(unnamed, ""): each for each in given}
    if len(chosen) < len(given) or not chosen.keys() <= set(names):
        raise MXNetError(f"give --input once for each of the model's inputs: {', '.join(names)}")
    return chosen


def _shapes(given: list[Input], names: list[str]) -> dict[str, Any]:
    return {name: each.shape for name, each in _by_name(given, names).items()}


def _onnx_file(options: argparse.Namespace) -> Path | None:
    """The model, if it is named as one."""
    paths = [local_path(name).expanduser() for name in options.checkpoint]
    if not any(path.suffix.lower() == ".onnx" for path in paths):
        return None
    if len(paths) > 1 or options.epoch is not None:
        raise MXNetError(
            "an ONNX file is the whole model, and takes neither other files nor --epoch"
        )
    _require_onnx()
    return paths[0]


def _inspect(options: argparse.Namespace) -> None:
    shapes_for = partial(_shapes, options.input)
    if path := _onnx_file(options):
        from . import onnx_files

        lines = onnx_files.report(path, shapes_for)
    else:
        lines = inspection.report(_saved_models.find(options.checkpoint, options.epoch), shapes_for)
    print("\n".join(lines))


def _from_onnx(path: Path, options: argparse.Namespace) -> None:
    from .onnx_files import File, Imported, shapes_of

    file, output = File(path), options.output
    given, shapes = shapes_of(file, partial(_shapes, options.input))
    imported = Imported(file, given)
    arguments, auxiliary = imported.arrays()
    if output.name.endswith(_SYMBOL):
        prefix = str(output).removesuffix(_SYMBOL)
        save_checkpoint(prefix, 0, imported.symbol, arguments, auxiliary)
    elif output.suffix.lower() == ".safetensors":
        save_safetensors(output, arguments | auxiliary)
    else:
        model = imported.symbol, [arguments, auxiliary]
        export_model(*model, shapes, imported.dtypes, output, opset_version=options.opset)


def _to_safetensors(arrays: Path, output: Path) -> None:
    stored = _saved_models.read_arrays(arrays)
    plain = _saved_models.without_roles(stored)
    named = plain if len(plain) == len(stored) else stored
    dense = {n: a if a.stype == "default" else a.tostype("default") for n, a in named.items()}
    save_safetensors(output, dense)


def _to_onnx(files: _saved_models.Files, options: argparse.Namespace) -> None:
    if files.symbol is None:
        raise MXNetError(
            f"{files.arrays} holds only arrays, and ONNX needs the graph too. Give the symbol's "
            "JSON file as well; a Gluon block writes one with export()."
        )
    symbol = read_exportable(files.symbol)
    arrays = _saved_models.without_roles(
        _saved_models.read_arrays(files.arrays) if files.arrays else {}
    )
    steps = Steps(symbol, _saved_models.is_numpy_graph(files.symbol))
    names = steps.inputs(arrays)
    if names != inspection.inputs_of(steps, arrays):
        raise MXNetError(f"there are no parameters beside {files.symbol}. Give their file as well.")
    inputs = _by_name(options.input, names)
    if missing := [name for name in names if name not in inputs]:
        raise MXNetError(
            f"ONNX needs the shape of each input, as in --input {missing[0]}=batch,3,224,224. "
            f"These have neither a shape nor a stored value: {', '.join(missing)}"
        )
    shapes = {name: given.shape for name, given in inputs.items()}
    dtypes = {name: given.dtype for name, given in inputs.items()}
    export_model(files.symbol, arrays, shapes, dtypes, options.output, opset_version=options.opset)


def _convert(options: argparse.Namespace) -> None:
    output = options.output
    source = _onnx_file(options)
    is_checkpoint = source and output.name.endswith(_SYMBOL)
    if output.suffix.lower() not in (".onnx", ".safetensors") and not is_checkpoint:
        raise MXNetError(
            f"the last name is the output, and {output} ends in neither .onnx nor .safetensors"
            + (f" nor {_SYMBOL}" if source else "")
        )
    if not output.parent.is_dir():
        raise MXNetError(f"there is no folder {output.parent}")
    if source:
        _from_onnx(source, options)
        return print(printable(f"Wrote {output} from {source}"))
    files = _saved_models.find(options.checkpoint, options.epoch)
    if output.suffix.lower() == ".onnx":
        _to_onnx(files, options)
    elif files.arrays is None:
        raise MXNetError(f"there are no parameters beside {files.symbol}. Give their file as well.")
    else:
        _to_safetensors(files.arrays, output)
    print(printable(f"Wrote {output} from {files.arrays or files.symbol}"))


def add_to(commands: Any) -> None:
    inspect = commands.add_parser("inspect", help="show a checkpoint's inputs, layers and sizes")
    convert = commands.add_parser("convert", help="write a checkpoint as ONNX or safetensors")
    for parser, run in ((inspect, _inspect), (convert, _convert)):
        parser.set_defaults(run=run)
        parser.add_argument(
            "checkpoint", nargs="+", help="its prefix, folder or files, or an ONNX file"
        )
        parser.add_argument("--epoch", type=int, help="by default, the last")
        parser.add_argument(
            "--input",
            type=_input,
            action="append",
            default=[],
            metavar="[NAME=]SIZES[:DTYPE]",
            help="an input's shape, such as data=batch,3,224,224; a word or ? is a dynamic size",
        )
    convert.add_argument(
        "output",
        type=lambda name: local_path(name).expanduser(),
        help=f"a file ending in .onnx or .safetensors, or from ONNX in {_SYMBOL}",
    )
    convert.add_argument("--opset", type=int, help="for ONNX")
