"""The sanitizer stage: NVIDIA's compute-sanitizer on our kernels."""

import os
import re
import shutil
import sys
from pathlib import Path

from benchmarks.common.processes import Finished

from .bundle import ROOT
from .report import Outcome, Status, combined, quoted
from .schedule import Check

OUR_KERNELS = ["--kernel-name", "kns=mxrt_"]
# mxrt checks every result of the driver itself, and NVIDIA's libraries provoke harmless ones.
MEMCHECK = ["--tool", "memcheck", *OUR_KERNELS, "--padding", "256", "--report-api-errors", "no"]
# For each tool, its options and the workloads. initcheck misses the writes of kernels that it
# does not watch, so it has no filter, and only the work that needs no library of NVIDIA's.
TOOLS = {
    "memcheck": (MEMCHECK, "all"),
    "racecheck": (["--tool", "racecheck", *OUR_KERNELS], "all"),
    "synccheck": (["--tool", "synccheck", *OUR_KERNELS], "all"),
    "initcheck": (["--tool", "initcheck"], "own"),
}
KERNELS = "sanitizer-kernels"
SUMMARY = re.compile(r"^=+ (?:ERROR|RACECHECK) SUMMARY: (\d+) .*$", re.MULTILINE)


def run_workload(check: Check, wrapper: list[str], workload: str, share: float) -> Finished:
    return check.shell.run(
        *(*wrapper, sys.executable, "-m", "gpu_check.workload", workload),
        share=share,
        # A fault inside a pool's block would go unseen. But CUDA graphs need the pool.
        MXRT_MEMORY_CACHE="0" if {"memcheck", "initcheck"} & set(wrapper) else "1",
        MXRT_KERNEL_CACHE=str(check.work / KERNELS),
    )


def judge(finished: Finished) -> Outcome:
    summary = SUMMARY.search(finished.stdout)
    if finished.status == 0 and summary and summary[1] == "0":
        return Outcome(Status.PASSED, "clean")
    # The first finding is the cause, and later ones often its effects.
    findings = [line for line in finished.stdout.splitlines() if line.startswith("=====")]
    details = quoted("\n".join([*findings[:30], finished.stderr[-2000:]]))
    if summary and summary[1] != "0":
        return Outcome(Status.FAILED, summary[0].lstrip("= "), details)
    if finished.status is None:
        return Outcome(Status.TIMED_OUT, "stopped at its deadline", details)
    return Outcome(Status.FAILED, f"exit status {finished.status}, and no finding", details)


def judge_control(finished: Finished) -> Outcome:
    """A clean run counts only if the tool, with the same options, sees a fault made for it."""
    if "Invalid __global__ write" in finished.stdout:
        return Outcome(Status.PASSED, "found")
    status = Status.TIMED_OUT if finished.status is None else Status.FAILED
    return Outcome(status, "NOT found, so a clean run proves nothing", quoted(finished.tail()))


def kernel_names(folder: Path) -> set[str]:
    texts = (path.read_text("latin-1") for path in folder.rglob("*") if path.is_file())
    return {name for text in texts for name in re.findall(r"KERNEL (mxrt_\w+)\(", text)}


def run_plainly(check: Check) -> Outcome:
    """This also fills the kernel cache, whose entries hold their source."""
    shutil.rmtree(check.work / KERNELS, ignore_errors=True)
    finished = run_workload(check, [], "all", share=0.5 if check.hardware.real else 1)
    if finished.status != 0:
        return Outcome(Status.of(finished), "did not pass", quoted(finished.tail()))
    written = kernel_names(ROOT / "src/backend/cuda")
    if missed := written - kernel_names(check.work / KERNELS):
        return Outcome(Status.FAILED, f"never needs {', '.join(sorted(missed))}")
    return Outcome(Status.PASSED, finished.stdout.splitlines()[-1])


def run(check: Check) -> Outcome:
    parts = {"the workload alone": run_plainly(check)}
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    program = shutil.which("compute-sanitizer", path=f"{os.environ['PATH']}:{toolkit}/bin")
    if not program or not check.hardware.real:
        reason = "needs a real GPU" if program else "not installed"
        return combined(parts | {"compute-sanitizer": Outcome(Status.NOT_RUN, reason)})

    start = [program, "--error-exitcode", "1", "--print-limit", "20", "--show-backtrace", "device"]
    control = run_workload(check, start + MEMCHECK, "overrun", share=0.2)
    parts["a planted overrun"] = judge_control(control)
    for done, (name, (options, workload)) in enumerate(TOOLS.items()):
        share = min(1, 1.5 / (len(TOOLS) - done))
        parts[name] = judge(run_workload(check, start + options, workload, share))
    return combined(parts)
