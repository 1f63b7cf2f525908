"""Races among cuDNN's plans, and the cache on disk. The test driver's times never vary."""

import os

import numpy as np
import pytest

from mxnet import nd


def convolve(gpu, dtype="float32"):
    """Just large enough for a race. Any engine gives exactly 2."""
    x, w = nd.ones((1, 2, 1024, 1024), gpu, dtype), nd.ones((2, 2, 1, 1), gpu, dtype)
    return nd.Convolution(x, w, no_bias=True, kernel=(1, 1), num_filter=2)


@pytest.fixture
def counts(check_apart, tmp_path):
    def counts(statements="convolve(gpu)", **variables):
        variables = {"MXRT_TEST_LOAD_ONLY": "1", "MXRT_KERNEL_CACHE": str(tmp_path)} | variables
        return check_apart(__file__, statements, **variables)

    return counts


def test_a_large_convolution_is_timed_at_the_first_start_only(counts):
    assert counts(MXNET_CUDNN_AUTOTUNE_DEFAULT="0")["cudnn_executions"] == 1
    assert counts(MXNET_ENFORCE_DETERMINISM="1")["cudnn_executions"] == 1
    first = counts(MXNET_CUDA_ALLOW_TENSOR_CORE="")
    assert first["cudnn_executions"] > 4
    assert first["cudnn_executions_on_zeros"] == 0
    later = counts(MXNET_CUDA_ALLOW_TENSOR_CORE="")
    # The fastest of the fit engines is the second of them.
    assert later["cudnn_executions"] == later["cudnn_nondeterministic_executions"] == 1


def convolve_heights(gpu, heights):
    for height in heights:
        x, w = nd.ones((1, 2, height, 1024), gpu), nd.ones((2, 2, 1, 1), gpu)
        nd.Convolution(x, w, no_bias=True, kernel=(1, 1), num_filter=2)


def test_past_a_few_sizes_a_convolution_is_timed_only_when_its_size_comes_back(counts):
    def executions(*more):
        statement = f"convolve_heights(gpu, [1024, 1025, 1026, 1027, *{more}])"
        return counts(statement, MXRT_KERNEL_CACHE="")["cudnn_executions"]

    usual = executions()
    assert executions(1028, 1029, 1030) == usual + 3
    assert executions(1028, 1028, 1028) == usual + usual // 4 + 2


def test_a_race_leaves_the_memory_cache_as_it_was(counts):
    statements = "nd.zeros(50 << 20, gpu, 'uint8').wait_to_read(); convolve(gpu)"
    plain, raced = counts(statements, MXNET_CUDNN_AUTOTUNE_DEFAULT="0"), counts(statements)
    assert raced["cudnn_executions"] > 4
    assert raced["free_bytes"] == plain["free_bytes"]


@pytest.mark.parametrize(("dtype", "wins"), [("bfloat16", 1), ("float16", 0), ("float32", 0)])
def test_reduced_precision_wins_only_where_it_is_measured_to_be_no_worse(counts, dtype, wins):
    # That engine is the fastest, and rounds its sums to bfloat16.
    statement = f"assert (convolve(gpu, '{dtype}').astype('float32').asnumpy() == 2).all()"
    counts(statement, MXRT_TEST_LOAD_ONLY="0")
    assert counts(statement, MXRT_TEST_LOAD_ONLY="0")["cudnn_reduced_precision_executions"] == wins


def test_a_plan_that_fails_in_a_race_drops_out(counts):
    found = counts("convolve(mx.gpu(1))")
    assert any("did not launch" in fallback for fallback in found["fallbacks"])
    assert found["cudnn_executions"] > 4


def compile_kernels(gpu, names):
    for name in names.split():
        getattr(nd, name)(nd.empty(4, gpu)).wait_to_read()


def test_the_disk_cache_keeps_its_latest_entries_within_its_limit(counts, tmp_path):
    counts("compile_kernels(gpu, 'sin')")
    (first,) = tmp_path.iterdir()
    limit = {"MXRT_KERNEL_CACHE_BYTES": str(int(5.5 * first.stat().st_size))}
    strangers = [tmp_path / "2024", tmp_path / "notes.txt"]
    for path in strangers:
        path.write_text("not ours")
        os.utime(path, (0, 0))
    for names in "cos tan exp", "log sqrt abs", "floor ceil sign":
        counts(f"compile_kernels(gpu, 'sin {names}')", **limit)
        assert first.exists()
        sizes = [path.stat().st_size for path in tmp_path.iterdir()]
        assert np.sum(sizes) <= int(limit["MXRT_KERNEL_CACHE_BYTES"])
    assert len(sizes) >= len(strangers) + 4
    assert all(path.exists() for path in strangers)
