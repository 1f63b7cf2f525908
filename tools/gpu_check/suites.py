"""The stages that run tests: the operators' cases and the GPU tests, and those of NCCL."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.common.processes import Finished

from .install import CORES
from .report import Outcome, Status, combined, quoted
from .schedule import Check

# Each worker has a CUDA context of its own, of about half a gigabyte.
MOST_WORKERS = 16
LISTED_FAILURES = 30


def judge(finished: Finished, results: Path) -> Outcome:
    counts: Counter[str] = Counter()
    failures = []
    for case in ElementTree.parse(results).iter("testcase") if results.exists() else ():
        if faults := case.findall("failure") + case.findall("error"):
            counts["failed"] += 1
            cause = " ".join(faults[0].get("message", "").split())
            failures.append(f"{case.get('name')}: {cause}"[:300])
        elif case.get("name"):  # an interrupted test is recorded without one
            counts["passed" if case.find("skipped") is None else "skipped"] += 1
    status = Status.of(finished)
    if failures or (status == Status.PASSED and not counts["passed"]):
        status = Status.FAILED
    summary = ", ".join(f"{counts[kind]} {kind}" for kind in ("passed", "failed", "skipped"))
    summary += ", then stopped at its deadline" * (finished.status is None)
    shown = "\n".join(failures[:LISTED_FAILURES]) or finished.tail()
    return Outcome(status, summary, "" if status == Status.PASSED else quoted(shown))


def run_suite(check: Check, selection: list[str], workers: int, share: float) -> Outcome:
    results = check.work / "junit.xml"
    results.unlink(missing_ok=True)
    finished = check.shell.run(
        *(sys.executable, "-m", "pytest", "-q", "--tb=short", f"--junitxml={results}", *selection),
        *("-p", "gpu_check.pytest_plugin", "-p", "xdist.plugin", f"--numprocesses={workers}"),
        "--max-worker-restart=50",
        share=share,
        MXRT_TEST_GPU="real",
        OMP_NUM_THREADS="1",
        # Whatever other plugins the machine has would slow down every worker's start.
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    return judge(finished, results)


def run(check: Check) -> Outcome:
    cases = ["tests/python/operators", f"--one-in={100 if check.small else 1}"]
    others = ["tests/python/cuda", f"--one-in={5 if check.small else 1}"]
    return combined(
        {
            "case list": run_suite(check, cases, min(CORES, MOST_WORKERS), share=0.7),
            # One at a time, since some of these fill the GPU's memory.
            "GPU tests": run_suite(check, others, 1, share=1),
        }
    )


def ranks(check: Check) -> Outcome:
    """With one rank for each GPU."""
    return run_suite(check, ["tests/python/distributed/test_gpus.py"], 1, share=1)
