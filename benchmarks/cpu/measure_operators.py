"""One side of compare_operators.py. Arguments: mxrt|wheel|torch FILE

It rewrites the file's calls with the sizes that have run, and their measurements.
"""

import importlib
import multiprocessing
import os
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.reports import Report
from benchmarks.common.timing import median_seconds, peak_mib

SECONDS_PER_OPERATOR = 20
TORCH_NAMES = {"elemwise_": "", "broadcast_": "", "lesser": "less", "power": "pow"}

# The two ways to call it, what waits for them, and the first output.
Prepared = tuple[Callable[[], Any], Callable[[], Any], Callable[[Any], Any], np.ndarray]


def in_mxnet(call: Report, arrays: list[np.ndarray]) -> Prepared:
    from mxnet import autograd, nd

    name, inputs = call["operator"], [nd.array(array, dtype=array.dtype) for array in arrays]
    operator = getattr(nd._internal if name.startswith("_") else nd.op, name, None)
    operator = operator or getattr(nd.contrib, name.removeprefix("_contrib_"))
    forward = partial(operator, *inputs, **call["attributes"])
    autograd.set_training(call["training"])
    for index in call["variables"]:
        inputs[index].attach_grad()

    def first() -> Any:
        return outputs[0] if isinstance(outputs := forward(), list) else outputs

    result = first().asnumpy()
    head = nd.array(result, dtype=result.dtype)

    def both() -> None:
        with autograd.record(call["training"]):
            output = first()
        output.backward(head, train_mode=call["training"])

    return forward, both, lambda _: nd.waitall(), result


def in_torch(call: Report, arrays: list[np.ndarray]) -> Prepared:
    """The function of that name. It counts only if it gives mxrt's result."""
    import torch

    name = call["operator"].lstrip("_").lower()
    for ours, theirs in TORCH_NAMES.items():
        name = name.replace(ours, theirs)
    operator = getattr(torch, name, None) or getattr(torch.nn.functional, name)
    forward = partial(operator, *map(torch.from_numpy, arrays), **call["attributes"])
    leaves = [torch.tensor(a, requires_grad=i in call["variables"]) for i, a in enumerate(arrays)]
    head = forward()

    def both() -> Any:
        output = operator(*leaves, **call["attributes"])
        return torch.autograd.grad(output, [leaves[i] for i in call["variables"]], head)

    return forward, both, id, head.numpy()


def enlarged(array: np.ndarray, shape: tuple[int, ...], is_variable: bool) -> np.ndarray:
    """A variable gets new values in its range. Others, such as indices, repeat theirs."""
    if is_variable and shape != array.shape:
        values = np.random.RandomState(len(shape)).uniform(array.min(), array.max(), shape)
        return values.astype(array.dtype)
    return array[np.ix_(*(np.arange(n) % old for n, old in zip(shape, array.shape, strict=True)))]


def measure(side: str, call: Report, results: Any) -> None:
    signal.alarm(SECONDS_PER_OPERATOR)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    given = [np.frombuffer(data, dtype).reshape(shape) for data, dtype, shape in call["arrays"]]
    done = set()
    for size in call["sizes"]:
        if size["size"] in done:
            continue
        report = {key: size[key] for key in ("size", "shapes")}
        with suppress(Exception):  # most refusals are of shapes that do not fit together
            pairs = enumerate(zip(given, size["shapes"], strict=True))
            arrays = [enlarged(a, shape, i in call["variables"]) for i, (a, shape) in pairs]
            Path("/proc/self/clear_refs").write_text("5")  # resets the peak
            before = peak_mib()
            forward, both, finish, result = (in_torch if side == "torch" else in_mxnet)(
                call, arrays
            )
            timed = partial(median_seconds, finish=finish, seconds=0.01, min_samples=3)
            repeats = 20 if size["size"] == "small" else 1
            report["forward"] = timed(forward, calls_per_sample=repeats)
            with suppress(Exception):
                if call["variables"]:
                    report["both"] = timed(both, calls_per_sample=repeats)
            report["mib"] = peak_mib() - before
            report["digest"] = float(
                np.abs(np.nan_to_num(result.astype(float), posinf=0, neginf=0)).mean()
            )
            done.add(size["size"])
            results.put(report)


def main(side: str, file: str) -> None:
    importlib.import_module("torch" if side == "torch" else "mxnet")
    if side == "torch":  # what its first backward pass loads would take every child a second
        in_torch({"operator": "exp", "attributes": {}, "variables": [0]}, [np.ones(1)])[1]()
    calls, context = pickle.loads(Path(file).read_bytes()), multiprocessing.get_context("fork")
    for call in calls:  # each in a child, since the wheel may crash or hang
        results = context.SimpleQueue()
        child = context.Process(target=measure, args=(side, call, results))
        child.start()
        child.join()
        call["sizes"] = []
        while not results.empty():
            call["sizes"].append(results.get())
    Path(file).write_bytes(pickle.dumps(calls))


if __name__ == "__main__":
    main(*sys.argv[1:])
