"""The stages that run a program as a user would: the doctor, the quickstart and the benchmark."""

import gzip
import re
import sys
from pathlib import Path

from benchmarks.common.processes import GRACE_SECONDS, Finished

from .report import Outcome, Status, quoted
from .schedule import Check

CUDNN_PROFILE = "cudnn-device.json"
# The CPU reaches 96%. A rehearsal sees a twentieth of the digits, and guessing gives 10%.
LEAST_ACCURACY, LEAST_REHEARSAL_ACCURACY = 95.0, 50.0


def doctor(check: Check) -> Outcome:
    diagnosis = check.shell.run(sys.executable, "-m", "mxnet", "doctor", share=0.5)
    details = quoted(diagnosis.tail(60))
    if diagnosis.status != 0:
        return Outcome(Status.of(diagnosis), "the doctor did not pass", details)
    probe = check.shell.run(sys.executable, "-m", "gpu_check.probe")
    if probe.status != 0:
        details += f"\n\n{quoted(probe.tail())}"
        return Outcome(Status.of(probe), "the first computations on gpu(0) did not pass", details)
    summary = "a kernel, a product and a convolution on gpu(0) agree with the CPU"
    if check.hardware.real:
        profile = check.out / CUDNN_PROFILE
        saved = check.shell.run(sys.executable, "-m", "gpu_check.cudnn_profile", profile)
        summary += f"; {CUDNN_PROFILE} was {'saved' if saved.status == 0 else 'not saved'}"
    return Outcome(Status.PASSED, summary, details)


def write_digits(source: Path, folder: Path, step: int) -> None:
    """As MNIST's four files, with the split of examples/digits.py."""
    import numpy as np

    folder.mkdir(exist_ok=True)
    for kind, array in np.load(source).items():
        chosen = array[::step]
        held_out = np.arange(len(chosen)) % 5 == 0
        for prefix, part in (("train", chosen[~held_out]), ("t10k", chosen[held_out])):
            header = bytes([0, 0, 8, part.ndim]) + np.array(part.shape, ">u4").tobytes()
            path = folder / f"{prefix}-{kind}-idx{part.ndim}-ubyte.gz"
            path.write_bytes(gzip.compress(header + part.tobytes(), 1))


def judge_quickstart(finished: Finished, least: float) -> Outcome:
    final = re.search(r"^Final accuracy .*: ([\d.]+)%$", finished.stdout, re.MULTILINE)
    if finished.status != 0 or not final:
        status = Status.TIMED_OUT if finished.status is None else Status.FAILED
        return Outcome(status, "the training did not finish", quoted(finished.tail()))
    if "Training on gpu(0)" not in finished.stdout:
        return Outcome(Status.FAILED, "it did not train on the GPU", quoted(finished.stdout))
    return Outcome(
        Status.PASSED if float(final[1]) >= least else Status.FAILED,
        f"{final[1]}% of the test digits on gpu(0), of at least {least:.0f}%",
        quoted(finished.stdout),
    )


def quickstart(check: Check) -> Outcome:
    digits = check.work / "digits"
    write_digits(check.work / "bundle/digits.npz", digits, step=20 if check.small else 1)
    options = ["--data", str(digits), "--out", str(check.work / "digits-model")]
    options += ["--epochs", "2", "--batch-size", "8"] * check.small
    finished = check.shell.run(sys.executable, "examples/digits.py", *options)
    return judge_quickstart(finished, LEAST_REHEARSAL_ACCURACY if check.small else LEAST_ACCURACY)


def benchmark(check: Check, work: list[str]) -> Outcome:
    options = ["--work", *work, "--limit", f"{check.shell.seconds_left() - 2 * GRACE_SECONDS:.0f}"]
    options += ["--small", "--rounds", "1", "--seconds", "0"] * check.small
    finished = check.shell.run(sys.executable, "-m", "benchmarks.gpu.compare", *options)
    if finished.status == 3:
        return Outcome(Status.MISSED, "both sides did the same work", finished.stdout)
    if finished.status != 0:
        details = f"{finished.stdout}\n{quoted(finished.stderr[-3000:])}"
        return Outcome(Status.of(finished), "a check failed, or a figure is missing", details)
    judged = check.hardware.real and not check.small
    summary = "every target was met" if judged else "its checks passed; speed was not judged"
    return Outcome(Status.PASSED, summary, finished.stdout)
