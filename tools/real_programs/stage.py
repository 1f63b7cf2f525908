"""Runs one stage of a job. Usage: stage.py JOB import|prepare|run FOLDER [NUMPY_ALIAS...]"""

import builtins
import importlib
import importlib.util
import json
import sys
import time
from pathlib import Path

import numpy as np


def peak_mib() -> float:
    # Unlike getrusage, this does not start from the peak of the parent process.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def main(path: str, stage: str, folder: str, *aliases: str) -> None:
    mx = importlib.import_module("mxnet")  # first, so that it must do without the aliases
    renamed = {"product": np.prod, "float_": np.float64, "NaN": np.nan, "Inf": np.inf}
    for alias in aliases:
        vars(np).setdefault(alias, renamed.get(alias) or getattr(builtins, alias))
    spec = importlib.util.spec_from_file_location("job", path)
    assert spec and spec.loader
    job = sys.modules["job"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(job)

    if stage == "prepare":
        job.prepare(Path(folder))
    elif stage == "run":
        started, cpu_started = time.perf_counter(), time.process_time()
        results = job.run(Path(folder))
        mx.nd.waitall()
        costs = {
            "seconds": time.perf_counter() - started,
            "CPU seconds": time.process_time() - cpu_started,
            "peak MiB": peak_mib(),
        }
        np.savez(Path(folder, "results.npz"), **results)
        report = {"costs": costs, "numpy": np.__version__}
        Path(folder, "report.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
