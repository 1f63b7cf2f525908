"""Time an exchange with NumPy through DLPack, there and back. Prints a Markdown table."""

import argparse
import importlib
import json
import sys
from typing import Any

import numpy as np

from benchmarks.common.processes import module, run
from benchmarks.common.reports import medians, speed_cells
from benchmarks.common.timing import median_seconds, peak_mib

SIZES = {"4 KiB": 2**12, "4 MiB": 2**22, "1 GiB": 2**30}


def exchange(package: str, size: int) -> dict[str, float]:
    from_dlpack = importlib.import_module(package).from_dlpack
    np.from_dlpack(from_dlpack(np.ones(1, np.float32)))  # loads whatever the first call loads
    values = np.ones(size // 4, np.float32)

    def there_and_back() -> Any:
        return np.from_dlpack(from_dlpack(values))

    before = peak_mib()
    if there_and_back().ctypes.data != values.ctypes.data:
        sys.exit(f"{package} made a copy")
    seconds = median_seconds(there_and_back, len, 100, 0.5)
    return {"seconds": seconds, "growth_mib": peak_mib() - before}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--torch-python", default=sys.executable)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return print(json.dumps(exchange(options.measure[0], SIZES[options.measure[1]])))

    def measure(python: str, package: str, size: str) -> Any:
        return run(*module(python, __spec__.name, "--measure", package, size)).report()

    print("| Array | mxrt | PyTorch | Speed-up (range) | Growth of the peak, MiB |")
    print("| --- " * 5 + "|")
    for size in SIZES:
        rounds = [
            (
                measure(sys.executable, "mxnet.ndarray", size),
                measure(options.torch_python, "torch", size),
            )
            for _ in range(options.rounds)
        ]
        growth = "{:.1f} vs {:.1f}".format(*medians(rounds, "growth_mib"))
        print(f"| {size} | {speed_cells(rounds, 'seconds')} | {growth} |", flush=True)


if __name__ == "__main__":
    main()
