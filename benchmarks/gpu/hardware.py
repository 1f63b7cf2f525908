"""What a GPU run is really running on."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common.processes import run


@dataclass(frozen=True)
class Hardware:
    headline: str
    # Whether the GPU is the test-only stand-in, which computes on the CPU.
    simulated: bool = False
    # Whether NVIDIA's own tool has confirmed a GPU. Without that, no time means anything.
    real: bool = False


def listed_gpus() -> list[str]:
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"]
    listing = run(*query, seconds=40)
    if listing.status != 0:
        return []
    rows = (line.rsplit(", ", 2) for line in listing.stdout.splitlines())
    return [f"{name} ({memory}, driver {driver})" for name, memory, driver in rows]


def identify() -> Hardware:
    folders = filter(None, os.environ.get("MXRT_CUDA_PATH", "").split(os.pathsep))
    if any(Path(folder, "libcuda.so.1").exists() for folder in folders):
        return Hardware(
            "SIMULATED: no GPU was used. MXRT_CUDA_PATH replaces NVIDIA's driver with a stand-in "
            "that computes on the CPU, so times and memory mean nothing.",
            simulated=True,
        )
    if gpus := listed_gpus():
        return Hardware(f"Real hardware: {'; '.join(gpus)}.", real=True)
    return Hardware("NO GPU: nvidia-smi is missing or lists none.")
