"""Counts what a step asks of a GPU, with none at hand: launches, bytes and waits.

The test driver plays an H100 that computes nothing, and counts the calls that it gets. The bytes
are those of the operands of the plans' steps, as the profiler lists them.
"""

import argparse
import ctypes
import json
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.common import processes

ROOT = Path(__file__).resolve().parents[2]
DRIVER = ROOT / "build/tests/cuda_driver/cuda13"
H100 = {
    "MXRT_CUDA_PATH": str(DRIVER),
    "MXRT_KERNEL_CACHE": "",
    "MXRT_TEST_COUNT_ONLY": "1",
    "MXRT_TEST_MULTIPROCESSORS": "132",
    "MXRT_TEST_DEVICE_BYTES": str(80 << 30),
    "MXNET_CUDNN_AUTOTUNE_DEFAULT": "0",
    "MXNET_CUDA_ALLOW_TENSOR_CORE": "1",
}
COUNTERS = """own_launches library_launches launches_in_graphs bytes_set_or_copied bytes_over_pcie
    host_waits pinned_allocations"""
LIBRARY_KINDS = "matmul", "convolution", "pooling", "attention", "recurrent layer"
# Memory and CUDA graphs have settled by then.
WARM_STEPS = 30
COLUMNS = {
    "own": "Own launches",
    "own_mb": "Own MB",
    "library": "Library launches",
    "outside_graphs": "Outside graphs",
    "waits": "Waits",
    "pins": "Pins",
    "pcie_mb": "PCIe MB",
    "device_mb": "Device MB",
}


def kernels_of(step: Callable[[], Any]) -> dict[str, tuple[int, int]]:
    """How often each of a step's kernels runs, and its bytes in all."""
    import mxnet as mx

    mx.profiler.set_config(filename=os.devnull, aggregate_stats=True, continuous_dump=False)
    mx.profiler.set_state("run")
    step()
    mx.profiler.set_state("stop")
    rows = json.loads(mx.profiler.dumps(reset=True, format="json"))["Time"]["kernel"]
    parts = {name: re.split(r", (\d+) bytes$", name) for name in rows}
    return {name: (row["Count"], row["Count"] * int(parts[name][1])) for name, row in rows.items()}


def count_here(step: Callable[[], Any]) -> dict[str, Any]:
    """For a process that has been started with the variables of `H100`."""
    import mxnet as mx

    counter = ctypes.CDLL(str(DRIVER / "libcuda.so.1")).mxrt_test_counter
    counter.restype = ctypes.c_int64
    held = [None]  # as in a program's loop, a step's arrays live until the next has made its own

    def counts_after_step() -> dict[str, int]:
        held[0] = step()
        mx.nd.waitall()
        return {name: counter(name.encode()) for name in COUNTERS.split()}

    before, after = [counts_after_step() for _ in range(WARM_STEPS)][-2:]
    change = {name: after[name] - before[name] for name in after}
    free, total = mx.context.gpu_memory_info()
    kernels = kernels_of(step)
    own_bytes = sum(
        size for name, (_, size) in kernels.items() if not name.startswith(LIBRARY_KINDS)
    )
    launches = change["own_launches"] + change["library_launches"]
    return {
        "own": change["own_launches"],
        "own_mb": round((own_bytes + change["bytes_set_or_copied"]) / 1e6),
        "library": change["library_launches"],
        "outside_graphs": launches - change["launches_in_graphs"],
        "waits": change["host_waits"] - 1,  # that of waitall
        "pins": change["pinned_allocations"],
        "pcie_mb": round(change["bytes_over_pcie"] / 1e6),
        "device_mb": round((total - free) / 1e6),
        "kernels": kernels,
    }


def count(name: str) -> dict[str, Any]:
    """In a process of its own, since mixed precision and the allocator are global."""
    command = processes.module(sys.executable, "benchmarks.gpu.count", "--here", name)
    return processes.run(*command, folder=ROOT, environment=os.environ | H100).report()


def main() -> None:
    from benchmarks.gpu.workloads import WORKLOADS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all of: {', '.join(WORKLOADS)}")
    parser.add_argument("--kernels", action="store_true", help="list each workload's kernels")
    parser.add_argument("--here", choices=WORKLOADS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(WORKLOADS):
        parser.error(f"there is no workload {', '.join(unknown)}")
    if options.here:
        return print(json.dumps(count_here(WORKLOADS[options.here]())))
    print("| Step |", " | ".join(COLUMNS.values()), "|\n| --- |" + " ---: |" * len(COLUMNS))
    for name in options.names or WORKLOADS:
        counts = count(name)
        print(f"| {name} |", " | ".join(f"{counts[key]:,}" for key in COLUMNS), "|", flush=True)
        by_bytes = sorted(counts["kernels"].items(), key=lambda item: -item[1][1])
        for kernel, (runs, size) in by_bytes if options.kernels else ():
            print(f"{runs:6} {size / 1e6:8.0f} MB  {kernel}")


if __name__ == "__main__":
    main()
