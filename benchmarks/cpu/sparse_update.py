"""Time a training step of a sparse embedding, at several sizes. Prints a Markdown table."""

import numpy as np

from benchmarks.common.timing import median_seconds
from mxnet import autograd, gluon, nd

ROWS_TOUCHED, WIDTH = 1024, 64


def step_seconds(rows: int, touched: int) -> float:
    table = gluon.nn.Embedding(rows, WIDTH, sparse_grad=True)
    table.initialize()
    table.hybridize()
    trainer = gluon.Trainer(table.collect_params(), "adam")
    chosen = nd.array(np.random.default_rng(0).choice(rows, touched, replace=False), dtype="int64")

    def step() -> None:
        with autograd.record():
            loss = nd.square(table(chosen))
        loss.backward()
        trainer.step(touched)

    step()
    return median_seconds(step, lambda _: nd.waitall(), 10, 1)


def main() -> None:
    print(
        "| Rows in the table | Rows touched | Adam step | Against the first |\n"
        + "| --- " * 4
        + "|"
    )
    sizes = [(10**4, ROWS_TOUCHED), (10**6, ROWS_TOUCHED), (10**6, 8 * ROWS_TOUCHED)]
    times = [step_seconds(*size) for size in sizes]
    for (rows, touched), seconds in zip(sizes, times, strict=True):
        print(f"| {rows:,} | {touched:,} | {seconds * 1e3:.2f} ms | {seconds / times[0]:.1f}x |")


if __name__ == "__main__":
    main()
