"""Random networks, on each instruction set and in each precision. judge.py repeats a seed."""

import os
from pathlib import Path

import pytest

import mxnet as mx

COUNT = int(os.environ.get("MXRT_NETWORK_SEEDS", 30))
SETTINGS = [
    ("ALL", 1, "float32"),
    ("ALL", 3, "float32"),
    ("AVX2", 1, "float32"),
    ("AVX2", 2, "float32"),
    ("AVX", 3, "float32"),
    ("SSE41", 2, "float32"),
    ("ALL", 2, "float64"),
    ("AVX2", 1, "float16"),
    ("ALL", 2, "bfloat16"),
    ("ALL", 1, "mixed-bfloat16"),
    ("SSE41", 1, "mixed-float16"),
]
RUN = f"""
    import sys
    sys.path.insert(0, {str(Path(__file__).parent)!r})
    import judge
    judge.main(*sys.argv[1:])
"""


@pytest.mark.parametrize(("isa", "threads", "precision"), SETTINGS)
def test_on_the_cpu(isa, threads, precision, fresh_process):
    first = 100_000 * SETTINGS.index((isa, threads, precision))
    variables = {"ONEDNN_MAX_CPU_ISA": isa, "OMP_NUM_THREADS": str(threads)}
    for start in range(first, first + COUNT, 100):
        end = min(start + 100, first + COUNT)
        assert f"seed {end - 1}" in fresh_process(RUN, start, end, precision, **variables)


# The test driver takes long to compile each kernel.
@pytest.mark.parametrize("precision", ["float32", "float16", "mixed-bfloat16"])
def test_on_a_gpu(precision, fresh_process):
    if not mx.context.num_gpus():
        pytest.skip("there is no GPU, and the test driver is not built")
    first = {"float32": 0, "float16": 1000, "mixed-bfloat16": 2000}[precision]
    for seed in range(first, first + COUNT // 15):
        assert f"seed {seed}" in fresh_process(RUN, seed, seed + 1, precision, "gpu")
