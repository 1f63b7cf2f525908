"""Time calls on sparse arrays beside Apache's wheel, on one thread. Prints a Markdown table.

MXRT_REFERENCE_PYTHON names the wheel's interpreter. An argument multiplies the number of rows.
"""

import json
import os
import subprocess
import sys
import time
from typing import Any

import numpy as np

from mxnet import autograd, nd

ROWS, COLUMNS, EACH, WIDTH = 5000, 20000, 40, 64
CALLS = [
    "nd.sum(a, axis=1)",
    "nd.mean(a, axis=0)",
    "nd.norm(a)",
    "nd.square(a)",
    "a + b",
    "a * b",
    "a * column",
    "nd.concat(a, b, dim=0)",
    "a[1000:2024]",
    "nd.take(a, batch)",
    "nd.dot(a, vector)",
    "nd.dot(a, weight)",
    "nd.dot(a, tall, transpose_a=True)",
    "nd.dot(wide, a)",
    "gradient(lambda: nd.dot(a, weight))",
    "mask.tostype('csr')",
    "nd._internal._square_sum(r, axis=1, keepdims=True)",
    "nd._internal._square_sum(r, axis=0)",
    "r + s",
    "nd.clip(r, -1, 1)",
    "nd.sparse.retain(r, kept)",
]
MIN_CALLS, SECONDS = 3, 0.15


def operands(rows: int) -> dict[str, Any]:
    random = np.random.RandomState(0)

    def dense(*shape: int) -> Any:
        return nd.array(random.rand(*shape))

    def csr() -> Any:
        step = COLUMNS // EACH
        columns = np.arange(EACH) * step + random.randint(0, step, (rows, EACH))
        parts = dense(rows * EACH), columns.ravel(), np.arange(rows + 1) * EACH
        return nd.sparse.csr_matrix(parts, shape=(rows, COLUMNS))

    def row_sparse() -> Any:
        stored = np.arange(rows) * 20 + random.randint(0, 20, rows)
        return nd.sparse.row_sparse_array((dense(rows, WIDTH), stored), shape=(rows * 20, WIDTH))

    def gradient(forward: Any) -> Any:
        with autograd.record():
            result = forward()
        result.backward()

    a, b, r, s = csr(), csr(), row_sparse(), row_sparse()
    column, tall, wide = dense(rows, 1), dense(rows, WIDTH), dense(WIDTH, rows)
    vector, weight = dense(COLUMNS, 1), dense(COLUMNS, WIDTH)
    weight.attach_grad(stype="row_sparse")
    mask, kept = dense(rows, 200) > 0.9, nd.arange(0, rows * 20, 7, dtype="int64")
    batch = nd.array(random.randint(0, rows, 256))
    return {"nd": nd, **locals()}


def cpu_seconds(call: str, scope: dict[str, Any]) -> float:
    code = compile(call, call, "eval")

    def run() -> None:
        eval(code, scope)
        nd.waitall()

    run()
    # The mean, since the clock counts the time of the wheel's worker thread late.
    started, calls = time.process_time(), 0
    while calls < MIN_CALLS or time.process_time() - started < SECONDS:
        run()
        calls += 1
    return (time.process_time() - started) / calls


def measured_by(python: str, scale: str) -> Any:
    env = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": ""}
    return json.loads(subprocess.check_output([python, __file__, "--measure", scale], env=env))


def main() -> None:
    if "--measure" in sys.argv:
        scope = operands(ROWS * int(sys.argv[-1]))
        print(json.dumps([cpu_seconds(call, scope) for call in CALLS]))
        return
    scale = sys.argv[1] if sys.argv[1:] else "1"
    wheel = os.environ.get("MXRT_REFERENCE_PYTHON", ".venv-reference/bin/python")
    times = [measured_by(python, scale) for python in (sys.executable, wheel)]
    print("| Call | mxrt | 1.9.1 | Speed-up |\n" + "| --- " * 4 + "|")
    for call, ours, theirs in zip(CALLS, *times, strict=True):
        print(f"| `{call}` | {ours * 1e3:.2f} ms | {theirs * 1e3:.2f} ms | {theirs / ours:.1f}x |")


if __name__ == "__main__":
    main()
