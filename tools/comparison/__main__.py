"""Calls operators at random here and on the 1.9.1 wheel, and compares the outcomes."""

import argparse
import collections
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from .calls import generate
from .explained import explanation

TOLERANCES = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-4}


def outcomes_of(python: str, calls: list[str], *options: str) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "calls"), Path(folder, "outcomes")
        given.write_text("\n".join(calls))
        command = [python, Path(__file__).with_name("evaluate.py"), given, found, *options]
        settings = {"PYTHONPATH": "", "OMP_NUM_THREADS": "1"}
        subprocess.run(
            list(map(str, command)), env=os.environ | settings, capture_output=True, check=True
        )
        return list(map(json.loads, found.read_text().splitlines()))


def is_like_numpy(call: str, ours: Any, numpys: Any) -> bool:
    """Apart from dtypes, for which mx.np has its own rules."""
    if not call.startswith("np.") or isinstance(ours, str) != isinstance(numpys, str):
        return False
    if isinstance(ours, str):
        return ours != "crash" and "AttributeError" not in numpys
    coarsest = [
        [theirs[0] if theirs[0] == "float16" else own[0], *own[1:]]
        for own, theirs in zip(ours, numpys, strict=False)
    ]
    retyped = [[own[0], *theirs[1:]] for own, theirs in zip(coarsest, numpys, strict=False)]
    return len(ours) == len(numpys) and difference(coarsest, retyped) is None


def difference(ours: Any, theirs: Any) -> str | None:
    if ours == "crash":
        return "crash"
    if isinstance(theirs, str):
        return None  # we may take more than the wheel does
    if isinstance(ours, str):
        return "error"
    if [shape for _, shape, _ in ours] != [shape for _, shape, _ in theirs]:
        return "shape"
    for (dtype, _, values), (wanted_dtype, _, wanted) in zip(ours, theirs, strict=True):
        tolerance = max(TOLERANCES.get(dtype, 0), TOLERANCES.get(wanted_dtype, 0))
        if dtype != wanted_dtype:
            return "dtype"
        if not np.allclose(values, wanted, tolerance, tolerance, equal_nan=True):
            return "values"
    return None


def main() -> int:
    parser = argparse.ArgumentParser("tools/compare", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--calls", type=int, default=20, help="for each function")
    parser.add_argument("--only", default="", help="a regular expression that a call must match")
    parser.add_argument(
        "--explained", action="store_true", help="also list those that are explained"
    )
    options = parser.parse_args()
    calls = [
        call for call in generate(options.seed, options.calls) if re.search(options.only, call)
    ]
    wheel = os.environ["MXRT_REFERENCE_PYTHON"]
    sides = outcomes_of(sys.executable, calls), outcomes_of(wheel, calls)
    counts: collections.Counter[str] = collections.Counter()
    differing = []
    for call, ours, theirs in zip(calls, *sides, strict=True):
        if kind := difference(ours, theirs):
            differing.append((kind, call, ours, theirs))
        elif isinstance(theirs, str):
            counts["both refuse" if isinstance(ours, str) else "only the wheel refuses"] += 1
        else:
            counts["agree"] += 1
    by_numpy = outcomes_of(sys.executable, [row[1] for row in differing], "numpy")
    for (kind, call, ours, theirs), numpys in zip(differing, by_numpy, strict=True):
        reason = explanation(kind, call, ours, theirs)
        if not reason and kind != "dtype" and is_like_numpy(call, ours, numpys):
            reason = "NumPy does as mxrt does"
        counts[f"explained: {reason}" if reason else "not explained"] += 1
        if not reason or options.explained:
            print(
                kind, call, f"ours {ours!s:.200}", f"wheel {theirs!s:.200}", reason or "", sep="\t"
            )
    for verdict, count in counts.most_common():
        print(f"{count:6} {verdict}")
    return int("not explained" in counts)


if __name__ == "__main__":
    sys.exit(main())
