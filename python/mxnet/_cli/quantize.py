"""``python -m mxnet quantize``: an INT8 checkpoint from a float32 one, and what that costs."""

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import _saved_models
from .._files import local_path
from .._steps import Steps
from .._text import printable
from ..base import MXNetError
from ..context import cpu
from ..contrib.quantization import calib_graph, quantize_graph
from ..contrib.quantization.calibration import as_input, bind, collect
from ..contrib.quantization.models import BACKEND
from ..model import save_checkpoint
from ..ndarray import NDArray
from ..symbol import Symbol
from ..util import np_shape
from . import inspection

Array = np.ndarray[Any, Any]
Batch = list[Array]
_WORST_LAYERS = 5


@dataclass(frozen=True)
class _Model:
    symbol: Symbol
    arguments: dict[str, NDArray]
    states: dict[str, NDArray]
    inputs: list[str]

    def _bound(self, batch: Batch) -> Any:
        given = {name: as_input(x, cpu()) for name, x in zip(self.inputs, batch, strict=True)}
        return bind(self.symbol, self.arguments | self.states | given, cpu())

    def predict(self, batches: list[Batch]) -> list[Array]:
        """Each output as rows, for all batches."""
        results, executor, shape = [], None, None
        for batch in batches:
            if executor is None or batch[0].shape != shape:
                executor, shape = self._bound(batch), batch[0].shape
            outputs = executor.forward(**dict(zip(self.inputs, batch, strict=True)))
            results.append(
                [y.asnumpy().reshape(-1, y.shape[-1] if y.ndim > 1 else 1) for y in outputs]
            )
        return [np.concatenate(parts) for parts in zip(*results, strict=True)]

    def seconds(self, batch: Batch) -> float:
        executor, times = self._bound(batch), list[float]()
        while len(times) < 4 or sum(times) < 0.3:
            started = time.perf_counter()
            executor.forward()[0].wait_to_read()
            times.append(time.perf_counter() - started)
        return min(times)

    def mib(self) -> float:
        arrays = (self.arguments | self.states).values()
        return sum(array.size * np.dtype(array.dtype).itemsize for array in arrays) / 2**20


def _read_model(files: _saved_models.Files) -> _Model:
    if files.symbol is None or files.arrays is None:
        raise MXNetError(
            f"there is only {files.symbol or files.arrays}. Give a symbol and its parameters."
        )
    if any("quantize" in operator for operator in _saved_models.operator_counts(files.symbol)):
        raise MXNetError(f"{files.symbol} is quantized already")
    symbol = _saved_models.read_symbol(files.symbol)
    arrays = _saved_models.without_roles(_saved_models.read_arrays(files.arrays))
    inputs = Steps(symbol, _saved_models.is_numpy_graph(files.symbol)).inputs(arrays)
    arguments, states = (
        {name: arrays[name] for name in names if name in arrays}
        for names in (symbol.list_arguments(), symbol.list_auxiliary_states())
    )
    return _Model(symbol, arguments, states, inputs)


def _read_data(path: Path, inputs: list[str]) -> Batch:
    if path.suffix == ".npy":
        found = {"": np.load(path, "r")}
    elif path.suffix == ".npz":
        found = dict(np.load(path))
    else:
        found = {name: x.asnumpy() for name, x in _saved_models.read_arrays(path).items()}
    if len(found) == len(inputs) == 1:
        found = dict(zip(inputs, found.values(), strict=True))
    if missing := [name for name in inputs if name not in found]:
        raise MXNetError(
            f"{path} has no array called {', '.join(missing)}. The model takes {', '.join(inputs)}."
        )
    arrays = [found[name] for name in inputs]
    if len({x.shape[:1] for x in arrays}) != 1 or not arrays[0].ndim or not len(arrays[0]):
        shapes = ", ".join(str(x.shape) for x in arrays)
        raise MXNetError(
            f"{path} must hold examples along the first axis of each array, but has {shapes}"
        )
    return arrays


def _batches(arrays: Batch, begin: int, end: int, size: int) -> list[Batch]:
    def part(x: Array, first: int) -> Array:
        # Pixels come as bytes, and token numbers as int64, but the models take float32.
        return np.asarray(x[first : min(first + size, end)], np.float32)

    return [[part(x, first) for x in arrays] for first in range(begin, end, size)]


def _error(actual: list[Array], expected: list[Array]) -> float:
    """The root of the squared differences, over that of the squared values."""
    pairs = list(zip(actual, expected, strict=True))
    scale = sum(np.square(e, dtype=np.float64).sum() for _, e in pairs)
    return float(
        np.sqrt(sum(np.square(a - e, dtype=np.float64).sum() for a, e in pairs) / (scale or 1))
    )


class _Quantizer:
    """Calibrates once, for the whole model and for each layer that is quantized alone."""

    def __init__(self, model: _Model, options: argparse.Namespace) -> None:
        self._model, self._options = model, options
        self._fused = model.symbol.get_backend_symbol(BACKEND)
        nodes = json.loads(model.symbol.tojson())["nodes"]
        products = (n["name"] for n in nodes if n["op"] in ("Convolution", "FullyConnected"))
        self._products = list(dict.fromkeys(products))
        self.layers = [name for name in self._products if name not in options.exclude]
        if not self.layers:
            raise MXNetError("the model has no convolution or dense layer to quantize")
        self._collector = self._begin(options.exclude, model.arguments)[3]

    def _begin(self, excluded: list[str], arguments: Any) -> Any:
        return quantize_graph(
            self._fused,
            arguments,
            {},
            excluded_sym_names=excluded,
            calib_mode=self._options.calibration,
            quantized_dtype="auto",
            quantize_mode="smart",
            quantize_granularity="channel-wise" if self._options.by_channel else "tensor-wise",
        )

    def all_but(self, layer: str) -> list[str]:
        return [name for name in self._products if name != layer]

    def calibrate(self, batches: list[Batch]) -> None:
        model = self._model
        self._collector.include_layer = set(self._collector.include_layer).union(
            *(self._begin(self.all_but(name), {})[3].include_layer for name in self.layers)
        )
        labels = set(model.symbol.list_inputs()) - {*model.arguments, *model.states, *model.inputs}
        parameters = model.arguments | model.states
        collect(
            self._fused,
            parameters,
            model.inputs,
            [*labels],
            batches,
            len(batches),
            None,
            self._collector,
            cpu(),
        )

    def quantized(self, excluded: list[str]) -> _Model:
        model = self._model
        symbol, arguments = self._begin(excluded, model.arguments)[:2]
        symbol, arguments, states = calib_graph(
            symbol,
            arguments,
            model.states,
            self._collector,
            self._options.calibration,
            "auto",
            None,
        )
        return _Model(symbol.get_backend_symbol(BACKEND), arguments, states, model.inputs)


def _report(
    model: _Model, small: _Model, quantizer: _Quantizer, batches: list[Batch]
) -> Iterator[str]:
    rows = []
    for name, a, e in zip(
        model.symbol.list_outputs(), small.predict(batches), model.predict(batches), strict=True
    ):
        has_scores = e.shape[1] > 1
        agreement = f"{np.mean(a.argmax(1) == e.argmax(1)):.1%}" if has_scores else ""
        rows.append((name, f"{_error([a], [e]):.2%}", agreement))
    yield from inspection.table(("Output", "Relative error", "Same top score"), rows)
    yield from inspection.table(
        ("", "Parameters", f"A batch of {len(batches[0][0])}"),
        (
            (title, f"{each.mib():.1f} MiB", f"{each.seconds(batches[0]) * 1e3:.2f} ms")
            for title, each in (("float32", model), ("INT8", small))
        ),
    )
    expected = model.predict(batches[:1])
    alone = {
        name: _error(quantizer.quantized(quantizer.all_but(name)).predict(batches[:1]), expected)
        for name in quantizer.layers
    }
    worst = sorted(alone, key=alone.__getitem__, reverse=True)[:_WORST_LAYERS]
    yield from inspection.table(
        ("Layer", "Error if only it is INT8"), ((name, f"{alone[name]:.2%}") for name in worst)
    )


def _quantize(options: argparse.Namespace) -> None:
    files = _saved_models.find(options.checkpoint, options.epoch)
    with np_shape(files.symbol is not None and _saved_models.is_numpy_graph(files.symbol)):
        model = _read_model(files)
        assert files.symbol is not None
        source = str(files.symbol).removesuffix(".json").removesuffix("-symbol")
        prefix = str(options.output or f"{source}-int8").removesuffix("-symbol.json")
        written = Path(f"{prefix}-symbol.json"), Path(f"{prefix}-0000.params")
        if {path.resolve() for path in written} & {
            p.resolve() for p in (files.symbol, files.arrays) if p
        }:
            raise MXNetError(f"--output {prefix} would replace the float32 model")
        if not written[0].parent.is_dir():
            raise MXNetError(f"there is no folder {written[0].parent}")
        arrays = _read_data(options.data, model.inputs)
        count, size = len(arrays[0]), options.batch_size
        # The last fifth is kept for the report.
        used = min(options.examples, count - count // 5)
        quantizer = _Quantizer(model, options)
        quantizer.calibrate(_batches(arrays, 0, used, size))
        small = quantizer.quantized(options.exclude)
        save_checkpoint(prefix, 0, small.symbol, small.arguments, small.states)
        print(printable(f"Wrote {written[0]} and {written[1]}"))
        first = used if used < count else 0
        last = min(first + options.examples, count)
        checked = f"{last - first} others" if first else "the same"
        print(f"Calibrated on {used} examples, and checked on {checked}.")
        for line in _report(model, small, quantizer, _batches(arrays, first, last, size)):
            print(line, flush=True)


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"it must be a positive number, not {text!r}")
    return int(text)


def add_to(commands: Any) -> None:
    def path(name: str) -> Path:
        return local_path(name).expanduser()

    parser = commands.add_parser("quantize", help="write a checkpoint in INT8, and compare the two")
    parser.set_defaults(run=_quantize)
    add = parser.add_argument
    add("checkpoint", nargs="+", help="its prefix, folder or files")
    add(
        "--data",
        type=path,
        required=True,
        help="typical inputs, as the model takes them: a .npy, or by name in a .npz, "
        "a .safetensors or a file of mx.nd.save",
    )
    add("--output", type=path, help="the new prefix; by default the old one and -int8")
    add("--epoch", type=int, help="by default, the last")
    add(
        "--calibration",
        choices=("naive", "entropy"),
        default="naive",
        help="keep the extremes (the default), or cut off outliers",
    )
    add(
        "--exclude", nargs="+", action="extend", default=[], metavar="LAYER", help="keep in float32"
    )
    add("--by-channel", action="store_true", help="give each unit of a dense layer its own scale")
    add("--examples", type=_positive, default=256, help="the most to calibrate on, and to check")
    add("--batch-size", type=_positive, default=8)
