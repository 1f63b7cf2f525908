"""Evaluates calls with the mxnet that is installed, or NumPy.

Usage: evaluate.py CALLS OUTCOMES [numpy]

An outcome is a line of JSON: a list of [dtype, shape, values], or the text of an error.
"""

import contextlib
import json
import os
import signal
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import mxnet as mx

SECONDS_FOR_A_CALL = 5


def values(shape: tuple[int, ...], dtype: str, seed: int) -> Any:
    """Small multiples of a quarter, which every floating-point type holds."""
    quarters = np.random.RandomState(seed).randint(-11, 12, shape)
    if dtype.startswith("float"):
        return np.asarray(quarters / 4, dtype)
    return np.asarray(quarters // 3 if dtype.startswith("int") else quarters % 4, dtype)


def evaluate(call: str) -> list[Any]:
    mode, _, expression = call.rpartition(": ")
    namespace: Any = np if sys.argv[3:] == ["numpy"] else mx.np
    module: Any = namespace if expression.startswith("np.") else mx.nd

    def array(shape: tuple[int, ...], dtype: str, seed: int) -> Any:
        return module.array(values(shape, dtype, seed), dtype=dtype)

    mx.npx.set_np(bool(mode) or module is mx.np, module is mx.np)
    result = eval(expression, {"A": array, "nd": mx.nd, "np": namespace})
    parts = result if isinstance(result, list | tuple) else [result]
    arrays = [part.asnumpy() if hasattr(part, "asnumpy") else np.asarray(part) for part in parts]
    return [[x.dtype.name, x.shape, x.astype(float).ravel().tolist()] for x in arrays]


def evaluate_into(outcomes: Path, calls: list[str]) -> None:
    with outcomes.open("a", buffering=1) as file:
        for call in calls:
            signal.alarm(SECONDS_FOR_A_CALL)
            outcome: Any
            try:
                outcome = evaluate(call)
            except Exception as error:
                outcome = f"{type(error).__name__}: {str(error).strip()[-200:]}"
                with contextlib.suppress(Exception):
                    mx.nd.waitall()
            print(json.dumps(outcome), file=file)


def main(calls: list[str], outcomes: Path) -> None:
    warnings.simplefilter("ignore")
    outcomes.write_text("")
    # The wheel crashes on some, so a child does the work.
    while (done := len(outcomes.read_text().splitlines())) < len(calls):
        if (child := os.fork()) == 0:
            evaluate_into(outcomes, calls[done:])
            os._exit(0)
        if os.waitpid(child, 0)[1]:
            with outcomes.open("a") as file:
                print(json.dumps("crash"), file=file)


if __name__ == "__main__":
    main(Path(sys.argv[1]).read_text().splitlines(), Path(sys.argv[2]))
