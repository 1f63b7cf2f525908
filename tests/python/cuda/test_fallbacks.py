"""Whatever a library or the driver turns down is done another way, and counted with its reason."""

import json
import os
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from test_libraries import check_convolution, check_dense

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn, rnn


class Everything(gluon.HybridBlock):
    """It has each of the libraries' kinds of work, with weights that are packed for inference."""

    def __init__(self):
        super().__init__()
        self.stem, self.body = nn.Conv2D(4, 3, 2, 1, activation="relu"), nn.Conv2D(4, 3, 1, 1)
        self.pool, self.cells, self.head = nn.MaxPool2D(2), rnn.GRU(3), nn.Dense(6)

    def hybrid_forward(self, F, x):
        x = self.stem(x)
        x = self.pool(F.relu(self.body(x) + F.sin(x)))
        x = self.cells(x.reshape((0, 0, -1))).reshape((0, -1))
        return self.head(x) + F.cos(F.slice_axis(x, 1, 0, 6))


def results_of_steps(ctx, steps, before_step):
    mx.random.seed(0)
    net = Everything()
    net.initialize(mx.init.Xavier())
    x = nd.random.normal(shape=(2, 3, 8, 8))
    net(x)
    net.collect_params().reset_ctx(ctx)
    net.hybridize()
    x = x.as_in_context(ctx)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.01})
    results = []
    for step in range(steps):
        before_step(step)
        with autograd.record():
            loss = (net(x) ** 2).sum()
        loss.backward()
        trainer.step(1)
        results.append(net(x).asnumpy())
    return results


def check_training(gpu, before_step=lambda step: None):
    actual = results_of_steps(gpu, 8, before_step)
    expected = results_of_steps(mx.cpu(), 8, lambda step: None)
    assert abs(expected[-1] - expected[0]).max() > 0.1
    assert_allclose(actual, expected, rtol=0, atol=2e-5)


def has(counts, pattern):
    return any(re.search(pattern, fallback) for fallback in counts["fallbacks"])


def test_usually_nothing_falls_back(check_apart):
    counts = check_apart(__file__, "check_training(gpu)")
    assert counts["fallbacks"] == []
    assert counts["graph_launches"] > 0


def test_a_plan_that_does_not_build_or_run_gives_way_to_the_next(check_apart):
    counts = check_apart(__file__, "check_training(mx.gpu(1))")
    assert has(counts, "convolution: the library's next plan, since a plan did not build")
    for work in "convolution", "data gradient", "weight gradient", "matmul":
        assert has(counts, f"{work}: the library's next plan, since .*EXECUTION_FAILED")
    assert not has(counts, "decomposed")
    assert counts["graph_launches"] > 0


@pytest.mark.parametrize(
    ("function", "work"),
    [
        ("cudnnBackendExecute", "convolution weight gradient"),
        ("cudnnBackendFinalize", "convolution"),
        ("cublasLtMatmulAlgoGetHeuristic", "matmul"),
        ("cublasLtMatmul", "matmul"),
        ("cudnnSetPoolingNdDescriptor", "pooling"),
        ("cudnnPoolingForward", "pooling"),
        ("cudnnPoolingBackward", "pooling"),
        ("cudnnSetRNNDescriptor_v8", "recurrent layer"),
        ("cudnnGetRNNWeightParams", "recurrent layer"),
        ("cudnnRNNForward", "recurrent layer"),
        ("cudnnRNNBackwardWeights_v8", "recurrent layer"),
    ],
)
def test_the_last_resort_is_the_decomposition(check_apart, function, work):
    counts = check_apart(__file__, "check_training(gpu)", MXRT_TEST_FAILING=function)
    assert has(counts, f"{work}: decomposed")


def fail_from(first, functions):
    def before_step(step):
        nd.waitall()
        if step == first:
            os.environ["MXRT_TEST_FAILING"] = functions

    return before_step


def test_a_gradient_gives_way_with_its_forward_pass(check_apart):
    # Both have run by then. cuDNN's gradient would read a reserve space that nothing has filled.
    counts = check_apart(__file__, "check_training(gpu, fail_from(1, 'cudnnRNNForward'))")
    assert has(counts, "recurrent layer: decomposed .* such a layer")


@pytest.mark.parametrize(
    "check",
    [
        "check_dense(gpu, 'float16')",
        "check_convolution(gpu, 'float16')",
        "from test_attention import *\n"
        "test_results_and_gradients_with_padding(gpu, 'float16', True, 64, 0)",
    ],
)
def test_half_types_reach_their_decompositions_too(check_apart, check):
    counts = check_apart(__file__, check, MXRT_TEST_FAILING="cudnnBackendExecute cublasLtMatmul")
    assert has(counts, "decomposed")


def check_dropout_is_never_drawn_twice(gpu):
    x = nd.ones((1, 8, 8), gpu, "float16")
    x.attach_grad()
    with autograd.record():
        y = nd.contrib.attention(x, x, x, heads=1, dropout=0.5)
    fail_from(0, "cudnnBackendExecute")(0)
    with pytest.raises(mx.MXNetError, match="attention with dropout"):
        y.backward()
        x.grad.asnumpy()


def test_attention_with_dropout_is_tried_before_it_is_relied_on(check_apart):
    statement = "from test_attention import *; test_the_gradient_drops_what_the_result_did(gpu)"
    counts = check_apart(__file__, statement, MXRT_TEST_FAILING="cudnnBackendExecute")
    assert has(counts, "attention: decomposed")
    assert not has(check_apart(__file__, "check_dropout_is_never_drawn_twice(gpu)"), "decomposed")


@pytest.mark.parametrize(
    "variables",
    [
        {"MXRT_TEST_FAILING_IN_CAPTURE": "cudnnRNNForward cudnnRNNBackwardData_v8"},
        {"MXRT_TEST_FAILING_IN_CAPTURE": "cudnnPoolingForward cudnnBackendExecute"},
        {"MXRT_TEST_FAILING": "cuStreamBeginCapture_v2"},
        {"MXRT_TEST_FAILING": "cuGraphInstantiateWithFlags"},
        {"MXRT_TEST_FAILING": "cuGraphLaunch"},
    ],
    ids=str,
)
def test_what_cannot_be_captured_runs_uncaptured(check_apart, variables):
    counts = check_apart(__file__, "check_training(gpu)", **variables)
    assert counts["fallbacks"]
    assert all(
        fallback.startswith("CUDA graph: kernels launched") for fallback in counts["fallbacks"]
    )
    assert counts["cudnn_recurrences"] >= 8 * 3


@pytest.mark.parametrize(
    ("setting", "check", "unused", "fallback"),
    [
        ("MXRT_TEST_NO_BIAS_EPILOGUE", check_dense, "cublas_bias_matmuls", "matmul: bias"),
        (
            "MXRT_TEST_NO_FUSED_ENGINES",
            check_convolution,
            "cudnn_fused_executions",
            "convolution: bias",
        ),
        ("MXRT_TEST_NO_ENGINES", check_convolution, "cudnn_executions", "convolution: decomposed"),
    ],
)
def test_what_a_library_declines_is_done_another_way(check_apart, setting, check, unused, fallback):
    counts = check_apart(__file__, f"{check.__name__}(gpu)", **{setting: "1"})
    assert counts[unused] == 0
    assert has(counts, fallback)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_nan_passes_through_a_convolution_and_its_relu(gpu, dtype):
    x = np.ones((2, 8, 6, 6))
    x[1, 3, 0, 0], x[0] = np.nan, -1
    net = nn.Conv2D(8, 3, activation="relu")
    net.cast(dtype)
    net.initialize(mx.init.One(), gpu)
    net.hybridize()
    expected = np.full((2, 8, 4, 4), 8 * 9.0)
    expected[1, :, 0, 0], expected[0] = np.nan, 0
    assert_array_equal(net(nd.array(x, gpu, dtype)).asnumpy(), expected)


def test_a_relu_that_swallows_nan_is_not_used(check_apart):
    statement = f"{test_nan_passes_through_a_convolution_and_its_relu.__name__}(gpu, 'float16')"
    counts = check_apart(__file__, statement, MXRT_TEST_RELU_SWALLOWS_NAN="1")
    assert has(counts, "would turn NaN into a number")


def test_the_profiler_shows_kernels_and_fallbacks(gpu, tmp_path):
    def integer_products():
        return sum(each.times for each in mx.profiler.fallbacks() if "integers" in each.reason)

    before = integer_products()
    x = nd.ones((3, 71 + gpu.device_id), gpu, "int32")
    nd.dot(x, x.T).wait_to_read()
    assert integer_products() == before + 1

    mx.profiler.set_config(filename=str(tmp_path / "trace.json"), aggregate_stats=True)
    mx.profiler.set_state("run")
    for _ in range(3):
        nd.dot(nd.empty((3, 5), gpu), nd.empty((5, 7), gpu))
    mx.profiler.set_state("stop")
    assert re.search(r"\d+  matmul: decomposed .* take no integers", mx.profiler.dumps())
    summary = json.loads(mx.profiler.dumps(reset=True, format="json"))
    kernel = summary["Time"]["kernel"]["matmul: float32 (3, 5) (5, 7) to (3, 7), 284 bytes"]
    assert kernel["Count"] == 3 and kernel["Min"] > 0
    assert any("integers" in row["Reason"] for row in summary["Fallbacks"])
