"""tests/cpp/kernel_sweep on every instruction set, and with teams that OpenMP does not grant."""

import os
import subprocess
from pathlib import Path

import pytest

from mxnet import _core

SWEEP = Path(__file__).resolve().parents[3] / "build/tests/cpp/kernel_sweep"
SCALE = int(os.environ.get("MXRT_SWEEP_SCALE", "1"))
CASES = {"convolutions": 150, "borders": 500, "products": 60, "recurrences": 40}

ANYWHERE = {"oneDNN convolution", "panel GEMM", "recurrence by sequences", "recurrence by units"}
VECTORS = ANYWHERE | {
    "winograd",
    "winograd weight gradient",
    "im2col data gradient",
    "grouped",
    "grouped weight gradient",
}
KERNELS = {
    "baseline": ANYWHERE,
    "avx2": VECTORS | {"im2col weight gradient"},
    "avx512": VECTORS | {"oneDNN matmul"},
}


def sweep(kind, first, count, **variables):
    """Return the names of the kernels that ran."""
    if not SWEEP.exists():
        pytest.skip("kernel_sweep is not built")
    command = [SWEEP, kind, str(first), str(first + count)]
    env = os.environ | {"OMP_WAIT_POLICY": "passive"} | variables
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60 + count)
    lines = done.stdout.splitlines()
    wrong = [lines[i - 1 : i + 1] for i, line in enumerate(lines) if line.startswith("WRONG")]
    assert done.returncode == 0, wrong or lines[-1]
    return {entry.partition(":")[0] for entry in lines[-1].split(", ")[1:]}


@pytest.mark.parametrize(
    ("limit", "name", "threads"),
    [
        ("ALL", "avx512", 1),
        ("ALL", "avx512", 3),
        ("AVX512_CORE", "avx512", 8),
        ("AVX2", "avx2", 2),
        ("AVX2", "avx2", 5),
        ("AVX", "baseline", 4),
        ("SSE41", "baseline", 6),
    ],
)
def test_kernels_agree_with_their_definitions(limit, name, threads):
    name = min(name, _core.instruction_set(), key=list(KERNELS).index)
    ran = set()
    for kind, count in CASES.items():
        variables = {"ONEDNN_MAX_CPU_ISA": limit, "OMP_NUM_THREADS": str(threads)}
        ran |= sweep(kind, threads * 10**6, count * SCALE, **variables)
    assert ran >= KERNELS[name]


@pytest.mark.parametrize(
    "variable",
    ["OMP_THREAD_LIMIT=1", "OMP_THREAD_LIMIT=2", "OMP_DYNAMIC=true", "OMP_MAX_ACTIVE_LEVELS=0"],
)
def test_openmp_may_grant_fewer_threads(variable):
    name, value = variable.split("=")
    threads = str(min(os.cpu_count() + 3, 64))
    for kind in "convolutions", "products", "recurrences":
        assert sweep(kind, 0, 25 * SCALE, OMP_NUM_THREADS=threads, **{name: value})


@pytest.mark.parametrize("isa", ["SSE41", "AVX"])
def test_a_depthwise_convolution_plus_its_input_without_avx2(fresh_process, isa):
    source = """
        from mxnet import nd, sym
        x, layer = sym.var("x"), {"kernel": (3, 3), "pad": (1, 1), "num_group": 10, "no_bias": True}
        y = x + sym.Convolution(x, sym.var("w"), num_filter=10, **layer)
        print(y.eval(x=nd.ones((2, 10, 9, 9)), w=nd.ones((10, 1, 3, 3)))[0].max().asscalar())
    """
    assert fresh_process(source, ONEDNN_MAX_CPU_ISA=isa).strip() == "10.0"
