"""Time every operator beside Apache's wheel and PyTorch, on one thread. Prints a Markdown table.

The calls are those of tests/python/operators, as they are and enlarged, so a new operator is timed
as soon as it has a case. A peer's figure is its time over mxrt's, and the worst gap comes first.
"""

import argparse
import importlib
import math
import pickle
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.common.processes import module, run, threads
from benchmarks.common.reports import Report, duration

WAYS = {"forward": "forward", "both": "with backward"}


def enlargements(shapes: list[tuple[int, ...]], elements: int) -> Iterator[Report]:
    """The case's own shapes, then ways to give its largest input about so many elements.

    Equal sizes grow alike, since most of them must stay equal. Of each kind, the first way that
    mxrt takes is timed.
    """
    yield {"size": "small", "shapes": shapes}
    largest = max(shapes, key=math.prod, default=())
    choices = {
        "wide": [set(sum(shapes, ())), set(largest), set(largest[-2:]), set(largest[-1:])],
        "tall": [set(largest[:1]), set(largest[1:2])],
    }
    for size, options in choices.items():
        for growing in filter(None, (sizes - {0, 1} for sizes in options)):
            factor = min(
                (elements / math.prod(shape)) ** (1 / count)
                for shape in shapes
                if all(shape) and (count := sum(n in growing for n in shape))
            )
            grown = [tuple(round(n * factor) if n in growing else n for n in s) for s in shapes]
            yield {"size": size, "shapes": grown}


def calls(pattern: str, elements: int) -> list[Report]:
    """One for each operator, in plain Python, since NumPy 1 cannot unpickle NumPy 2's arrays."""
    found: dict[str, Report] = {}
    for case in importlib.import_module("tests.python.operators.test_cases").CASES:
        if re.search(pattern, case.operator) and "float32" in case.dtypes:
            arrays = case.arrays("float32")
            call = {key: getattr(case, key) for key in ("operator", "attributes", "training")}
            sizes = list(enlargements([array.shape for array in arrays], elements))
            plain = [(array.tobytes(), array.dtype.name, array.shape) for array in arrays]
            call |= {"arrays": plain, "variables": case.variables(), "sizes": sizes}
            found.setdefault(case.operator, call)
    return list(found.values())


def measured(python: str, side: str, wanted: list[Report]) -> list[Report]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "calls")
        path.write_bytes(pickle.dumps(wanted))
        run(*module(python, "benchmarks.cpu.measure_operators", side, path), **threads(1)).output()
        return pickle.loads(path.read_bytes())


def speed_up(ours: Report, theirs: Report, way: str) -> float | None:
    agree = math.isclose(ours["digest"], theirs.get("digest", math.nan), rel_tol=1e-2, abs_tol=1e-3)
    return theirs[way] / ours[way] if agree and way in ours and way in theirs else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of the operators' names")
    parser.add_argument("--elements", type=int, default=500_000, help="in a large input")
    parser.add_argument("--torch-python", default=sys.executable)
    parser.add_argument("--wheel-python", default=".venv-reference/bin/python")
    options = parser.parse_args()

    ours = measured(sys.executable, "mxrt", calls(options.pattern, options.elements))
    peers = {"1.9.1": (options.wheel_python, "wheel"), "PyTorch": (options.torch_python, "torch")}
    theirs = [measured(python, side, ours) for python, side in peers.values()]
    columns = [(peer, way) for peer in peers for way in WAYS.values()]
    rows: list[tuple[list[Any], str]] = []
    for call, *others in zip(ours, *theirs, strict=True):
        for own in call["sizes"]:
            same: list[Any] = [
                next((s for s in o["sizes"] if s["size"] == own["size"]), {}) for o in others
            ]
            ratios = [speed_up(own, other, way) for other in same for way in WAYS]
            cells = [call["operator"], " ".join("x".join(map(str, s)) for s in own["shapes"][:3])]
            cells += [duration(own[way]) if way in own else "" for way in WAYS]
            cells += [f"{ratio:.2f}" if ratio else "" for ratio in ratios]
            cells += [" vs ".join(f"{side['mib']:.0f}" for side in (own, same[0]) if side)]
            rows.append((ratios, " | ".join(cells)))

    titles = ["Operator", "Inputs", *WAYS.values(), *map(", ".join, columns), "MiB, and 1.9.1's"]
    print(f"| {' | '.join(titles)} |\n" + "| --- " * len(titles) + "|")
    for _, row in sorted(rows, key=lambda row: min(filter(None, row[0]), default=math.inf)):
        print(f"| {row} |")
    print()
    for index, (peer, way) in enumerate(columns):
        if known := [ratios[index] for ratios, _ in rows if ratios[index]]:
            mean, behind = geometric_mean(known), sum(ratio < 1 / 1.2 for ratio in known)
            print(f"{peer}, {way}: {mean:.2f}x over {len(known)} calls, {behind} over 20% slower")


if __name__ == "__main__":
    main()
