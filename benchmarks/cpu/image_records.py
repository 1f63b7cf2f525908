"""Compares the speed of ImageRecordIter with that of Apache's 1.9.1 wheel.

Run it with nothing else running. Each figure is the median over fresh processes, which alternate.
"""

import argparse
import io
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import mxnet as mx
from benchmarks.common.processes import module, run, threads

BATCH = 64
NORMALIZED = {"mean_r": 124, "mean_g": 116, "mean_b": 104, "std_r": 58, "std_g": 57, "std_b": 57}
CROPS = {"data_shape": (3, 224, 224), **NORMALIZED}
TRAINING = {"random_resized_crop": True, "min_random_area": 0.08, "rand_mirror": True, **CROPS}
TRAINING |= {"min_aspect_ratio": 3 / 4, "max_aspect_ratio": 4 / 3}
JITTER = {"brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "pca_noise": 0.1}
# The file, and the iterator's attributes.
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "Decoding alone": ("photos", {"data_shape": (3, 375, 500), "dtype": "uint8"}),
    "Resize and centre crop": ("photos", {"resize": 256, **CROPS}),
    "Random resized crop": ("photos", TRAINING),
    "The same, with colour jitter": ("photos", TRAINING | JITTER),
    "Rotation and HSL shifts": ("photos", {"max_rotate_angle": 10, "random_h": 36, **CROPS}),
    "32x32 PNG, padded and cropped": (
        "tiny",
        {"data_shape": (3, 32, 32), "pad": 4, "rand_crop": 1},
    ),
}
# Width, height, format and count.
FILES = {"photos": (500, 375, "jpeg", 8 * BATCH), "tiny": (32, 32, "png", 128 * BATCH)}


def write_records(path: Path, width: int, height: int, kind: str, count: int) -> None:
    """Detail at every scale gives the JPEGs about the size of photographs."""
    from PIL import Image

    random, encoded = np.random.default_rng(0), []
    for _ in range(16):
        layers = [random.integers(256, size=(n, n, 3), dtype=np.uint8) for n in (4, 16, 64, 256)]
        resized = [np.asarray(Image.fromarray(layer).resize((width, height))) for layer in layers]
        pixels = np.mean(resized, 0)
        Image.fromarray(pixels.astype(np.uint8)).save(file := io.BytesIO(), kind, quality=90)
        encoded.append(file.getvalue())
    records = mx.recordio.MXRecordIO(path, "w")
    for number in range(count):
        records.write(mx.recordio.pack((0, number, number, 0), encoded[number % len(encoded)]))


def measure(attributes: dict[str, Any]) -> None:
    """Print images per second, and per CPU second, from opening the file to the last batch."""
    mx.nd.zeros(1).wait_to_read()
    started, cpu_started = time.perf_counter(), time.process_time()
    batches, count = mx.io.ImageRecordIter(batch_size=BATCH, verbose=False, **attributes), 0
    for number in range(3):
        if number:
            batches.reset()
        for batch in batches:
            batch.data[0].wait_to_read()
            count += BATCH
    print(count / (time.perf_counter() - started), count / (time.process_time() - cpu_started))


def rates(python: str, attributes: dict[str, Any]) -> list[float]:
    command = module(python, __spec__.name, "--measure", json.dumps(attributes))
    # The wheel takes no more threads for decoding than this allows.
    output = run(*command, **threads(attributes["preprocess_threads"])).output()
    return list(map(float, output.split()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    wheel = Path(__file__).parents[2] / ".venv-reference/bin/python"
    parser.add_argument("--wheel-python", default=os.environ.get("MXRT_REFERENCE_PYTHON", wheel))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--measure", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure(options.measure)
        return
    if not Path(options.wheel_python).exists():
        parser.error(f"there is no {options.wheel_python}. tools/test installs the wheel there.")

    print("| Case | Images/s, mxrt | Images/s, wheel | Ratio | Ratio per CPU second |")
    print("| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for name, description in FILES.items():
            write_records(Path(folder, name), *description)
        for case, (name, attributes) in CASES.items():
            given = {"path_imgrec": f"{folder}/{name}", "preprocess_threads": options.threads}
            runs = [
                rates(sys.executable, attributes | given)
                + rates(options.wheel_python, attributes | given)
                for _ in range(options.repeats)
            ]
            ours, ours_cpu, theirs, theirs_cpu = map(median, zip(*runs, strict=True))
            ratios = f"{ours / theirs:.2f} | {ours_cpu / theirs_cpu:.2f}"
            print(f"| {case} | {ours:.0f} | {theirs:.0f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
