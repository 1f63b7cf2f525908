"""Runs programs that others wrote for MXNet on mxrt and on the 1.9.1 wheel, and compares them.

Results must agree to 1e-4, as |mxrt - wheel| / (1 + |wheel|). Times leave the imports out, and
memory is that of the whole process. Each figure is the median of the repeats.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from .environments import SIDES, Environment, Job, all_jobs

TOLERANCE = 1e-4
COSTS = "seconds", "CPU seconds", "peak MiB"


def difference(ours: Any, theirs: Any) -> float:
    if ours is None or theirs is None or ours.shape != theirs.shape or not theirs.size:
        return np.inf
    ours, theirs = ours.astype(float), theirs.astype(float)
    return float(np.nan_to_num(abs(ours - theirs) / (1 + abs(theirs)), nan=np.inf).max())


def measure(job: Job, checkout: Path | None, repeats: int) -> dict[str, list[dict[str, Any]]]:
    """Return each side's reports, with the results of the run in each."""
    environments = {side: Environment(job, side, checkout) for side in SIDES}
    reports: dict[str, list[dict[str, Any]]] = {side: [] for side in SIDES}
    with tempfile.TemporaryDirectory() as scratch:
        prepared = Path(scratch, "prepared")
        prepared.mkdir()
        for side, environment in environments.items():
            environment.install()
            # Either stage also leaves the byte code that the timed runs then find.
            environment.run("prepare" if side == "wheel" else "import", prepared)
        for repeat in range(repeats):
            for side, environment in environments.items():
                folder = Path(shutil.copytree(prepared, Path(scratch, f"{side}-{repeat}")))
                environment.run("run", folder)
                with np.load(folder / "results.npz") as results:
                    report = json.loads((folder / "report.json").read_text())
                    reports[side].append(report | {"results": dict(results)})
    return reports


def compare(name: str, reports: dict[str, list[dict[str, Any]]]) -> bool:
    """Print the job's row, and return whether its results agree."""
    ours, theirs = (reports[side][0]["results"] for side in SIDES)
    differences = {key: difference(ours.get(key), theirs.get(key)) for key in {*ours, *theirs}}
    cells = [name, reports["mxrt"][0]["numpy"], f"{max(differences.values(), default=np.inf):.0e}"]
    for cost in COSTS:
        mxrt, wheel = (median(report["costs"][cost] for report in reports[s]) for s in SIDES)
        cells.append(f"{mxrt:.4g} / {wheel:.4g} = {mxrt / wheel:.2f}")
    print(f"| {' | '.join(cells)} |", flush=True)
    wrong = sorted(key for key, value in differences.items() if value > TOLERANCE)
    for key in wrong:
        print(f"{name}: {key} differs by {differences[key]:.1e}", file=sys.stderr)
    return bool(differences) and not wrong


def main() -> int:
    jobs = all_jobs()
    parser = argparse.ArgumentParser("tools/programs", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(jobs)}")
    parser.add_argument("--repeats", type=int, default=3)
    for option in sorted({job.checkout for job in jobs.values() if job.checkout}):
        parser.add_argument(f"--{option}", type=Path, metavar="PATH", help="a checkout of it")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(jobs):
        parser.error(f"there is no job {', '.join(sorted(unknown))}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")

    columns = ["Job", "mxrt's NumPy", "Difference", *(f"{cost}, mxrt / wheel" for cost in COSTS)]
    print(f"| {' | '.join(columns)} |\n|{' --- |' * len(columns)}", flush=True)
    failed = False
    for name in arguments.jobs or jobs:
        job = jobs[name]
        checkout = getattr(arguments, job.checkout) if job.checkout else None
        if job.checkout and not checkout:
            print(f"{name} is skipped: it needs --{job.checkout}", file=sys.stderr)
            failed |= bool(arguments.jobs)
            continue
        try:
            failed |= not compare(
                name, measure(job, checkout and checkout.resolve(), arguments.repeats)
            )
        except subprocess.CalledProcessError as error:
            print(f"{name} failed: {error}\n{(error.output or '')[-3000:]}", file=sys.stderr)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
