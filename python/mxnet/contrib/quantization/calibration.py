"""Running a float32 model over calibration data, while a collector looks on."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import closing
from typing import Any

from ... import autograd
from ... import ndarray as nd
from ...context import Context
from ...executor import Executor
from ...io import DataBatch, DataIter
from ...ndarray import NDArray
from ...symbol import Symbol
from .collectors import extremes

Arrays = Mapping[str, NDArray]


def arrays_of(batch: Any) -> list[Any]:
    """The inputs come first. A loader's batch has its labels after them."""
    if isinstance(batch, DataBatch):
        return list(batch.data)
    return list(batch) if isinstance(batch, list | tuple) else [batch]


def as_input(array: Any, ctx: Context) -> NDArray:
    if isinstance(array, NDArray):
        return array.as_nd_ndarray().as_in_context(ctx)
    return nd.array(array, ctx, "float32" if array.dtype.kind == "f" else array.dtype)


def batches_of(calib_data: Any) -> Iterator[Any]:
    if not isinstance(calib_data, Iterable) or hasattr(calib_data, "shape"):
        raise ValueError(
            f"calib_data must be a DataIter, a DataLoader or a list of batches, "
            f"not {type(calib_data).__name__}"
        )
    if isinstance(calib_data, DataIter):
        calib_data.reset()
    return iter(calib_data)


class _ProgressBar:
    """Shows itself only on a terminal."""

    def __init__(self) -> None:
        self._is_shown = False

    def show(self, examples: int, share: float | None) -> None:
        if sys.stderr is None or not sys.stderr.isatty():
            return
        bar = "" if share is None else f"[{'#' * int(30 * min(share, 1)):30}] "
        print(f"\rCalibrating {bar}{examples:,} examples", end="", file=sys.stderr, flush=True)
        self._is_shown = True

    def close(self) -> None:
        if self._is_shown:
            print(file=sys.stderr)


def bind(sym: Symbol, known: Arrays, ctx: Context) -> Executor:
    arrays = dict(known)
    # Such as labels, which inference does not read.
    if missing := [name for name in sym.list_arguments() if name not in known]:
        shapes = sym.infer_shape(**{n: known[n].shape for n in sym.list_arguments() if n in known})[
            0
        ]
        if shapes is None:
            raise ValueError(f"there are no values for {', '.join(missing)}")
        named = dict(zip(sym.list_arguments(), shapes, strict=True))
        arrays |= {name: nd.zeros(named[name], ctx) for name in missing}
    arguments = {name: arrays[name] for name in sym.list_arguments()}
    states = {name: known[name] for name in sym.list_auxiliary_states() if name in known}
    return sym.bind(ctx, arguments, grad_req="null", aux_states=states)


def collect(
    sym: Symbol,
    parameters: Arrays,
    inputs: Sequence[str],
    labels: Sequence[str],
    batches: Iterable[Any],
    size: int | None,
    most_examples: int | None,
    collector: Any,
    ctx: Context,
) -> int:
    """Return how many examples the collector was shown. There are ``size`` batches, if known."""
    variables = sym.list_inputs()
    unset = set(variables) - {*parameters, *inputs, *labels}
    if unset := {name for name in unset if not name.endswith("label")}:
        raise ValueError(
            f"there are no values for {', '.join(sorted(unset))}. "
            f"The inputs are {', '.join(inputs)}."
        )
    placed = {name: as_input(parameters[name], ctx) for name in variables if name in parameters}
    examples = 0
    with closing(_ProgressBar()) as bar, autograd.pause():
        for number, batch in enumerate(batches):
            arrays = arrays_of(batch)
            if len(arrays) < len(inputs):
                raise ValueError(
                    f"batch {number} of calib_data has {len(arrays)} arrays, "
                    f"but the model takes {', '.join(inputs)}"
                )
            if not len(arrays[0]):
                continue
            given = {name: as_input(x, ctx) for name, x in zip(inputs, arrays, strict=False)}
            for name, array in given.items():
                extremes(array, f"{name!r} in batch {number} of calib_data")
            executor = bind(sym, placed | given, ctx)
            executor.set_monitor_callback(collector.collect, monitor_all=True)
            for output in executor.forward(is_train=False):
                output.wait_to_read()
            examples += len(arrays[0])
            shares = [examples / most_examples] if most_examples else []
            shares += [(number + 1) / size] if size else []
            bar.show(examples, max(shares, default=None))
            if most_examples is not None and examples >= most_examples:
                break
    if not examples:
        raise ValueError("cannot calibrate: calib_data is empty")
    return examples


def batch_count(calib_data: Any) -> int | None:
    return len(calib_data) if isinstance(calib_data, Sized) else None
