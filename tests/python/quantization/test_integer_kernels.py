"""The 8-bit kernels are exact on every instruction set, and are the ones that run."""

import os
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import integer_sums
import numpy as np
import pytest
import random_models

import mxnet as mx
from mxnet import nd, sym

# A processor that lacks one runs the next below it.
LIMITS = ["ALL", "AVX512_CORE", "AVX2_VNNI", "AVX2", "SSE41"]


@pytest.mark.parametrize("limit", LIMITS)
@pytest.mark.parametrize(
    ("script", "count"), [("integer_sums", 60), ("rounded_results", 40), ("random_models", 10)]
)
def test_on_each_instruction_set(script, count, limit):
    place = LIMITS.index(limit)
    variables = {"ONEDNN_MAX_CPU_ISA": limit, "OMP_NUM_THREADS": str(1 + (place + 1) % 3)}
    command = [sys.executable, Path(__file__).with_name(f"{script}.py"), place * count, count]
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | variables | {"OMP_WAIT_POLICY": "passive"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]


def test_a_gpu_gives_exact_sums(gpu):
    integer_sums.check_convolution(3, gpu)
    integer_sums.check_deepest_sums(gpu, 2051)  # past what float32 holds


def test_a_gpu_gives_a_networks_answers(gpu):
    *model, x = random_models.grow(0)
    quantized = random_models.quantize(0, *model, x=x)
    on_cpu, on_gpu = (random_models.predict(*quantized, x, ctx) for ctx in (mx.cpu(), gpu))
    # A fused multiply-add may move a rare value across a rounding boundary.
    assert random_models.error(on_gpu, on_cpu) < 2e-3


def plan_of(fresh_process, source):
    """That of the one quantized model which the source runs last."""
    plans = fresh_process(f"import os\nos.dup2(1, 2)\n{dedent(source)}", MXRT_PRINT="plans")
    return [part for part in plans.split("plan for ") if "INT8 GEMM" in part][-1]


def test_a_residual_network_stays_8_bit_between_its_input_and_its_pooling(fresh_process):
    source = """
        import mxnet as mx
        net = mx.gluon.model_zoo.vision.resnet18_v1()
        net.initialize()
        x = mx.nd.random.uniform(shape=(1, 3, 64, 64))
        small = mx.contrib.quantization.quantize_net(net, calib_data=[x], calib_mode="naive")
        small(x).wait_to_read()
    """
    plan = plan_of(fresh_process, source)
    assert plan.count("INT8 GEMM") == 21
    images = re.findall(r"-> t\d+ (\w+)\(1, \d+, (?!1, 1)\d+, \d+\)", plan)
    assert len(images) == 22  # the input, 20 convolutions and the max pooling
    assert set(images) == {"int8", "uint8"}


def test_a_gelu_between_dense_layers_is_part_of_the_first(fresh_process):
    source = """
        import mxnet as mx
        from mxnet.gluon import nn
        net = nn.HybridSequential()
        net.add(nn.Dense(32), nn.GELU(), nn.Dense(8))
        net.initialize(mx.init.Normal(0.3))
        x = mx.nd.random.normal(shape=(16, 20))
        mx.contrib.quantization.quantize_net(net, calib_data=[x], calib_mode="naive")(x).asnumpy()
    """
    plan = plan_of(fresh_process, source)
    assert plan.count("INT8 GEMM") == 2
    assert "erf" not in plan
    assert "float32(16, 32)" not in plan


def bottleneck(stride, other_stride):
    """A residual block, and two strided 1x1 convolutions that read it."""

    def convolve(x, size=1, **settings):
        window = {"kernel": (size, size), "pad": (size // 2,) * 2}
        return sym.BatchNorm(sym.Convolution(x, num_filter=16, **window, **settings))

    x = sym.Activation(convolve(sym.var("data")), "relu")
    x = sym.Activation(x + convolve(sym.Activation(convolve(x, 3), "relu")), "relu")
    return sym.concat(*(convolve(x, stride=each).flatten() for each in (stride, other_stride)))


@pytest.mark.parametrize(
    "strides", [[(2, 2), (2, 2)], [(1, 3), (1, 3)], [(2, 2), (1, 1)], [(2, 2), (2, 3)]]
)
@pytest.mark.parametrize("seed", range(3))
def test_skipped_pixels_change_no_result(strides, seed):
    graph, random = bottleneck(*strides), np.random.default_rng(seed)
    x = random.normal(size=(2, 3, 9, 10)).astype("float32")
    random_models.check_model(seed, graph, *random_models.parameters(graph, x.shape, random), x=x)


def test_pixels_that_every_reader_skips_are_not_computed(fresh_process):
    source = """
        import mxnet as mx
        net = mx.gluon.model_zoo.vision.resnet50_v1().features[4:6]
        net.initialize()
        x = mx.nd.random.uniform(shape=(1, 64, 10, 10))
        mx.contrib.quantization.quantize_net(net, calib_data=[x], calib_mode="naive")(x).asnumpy()
    """
    sides = re.findall(r"INT8 GEMM.*\n.* -> \w+ \w+\(1, \d+, (\d+)", plan_of(fresh_process, source))
    # The stages have 10 and 13 convolutions. The first one's last two are thinned.
    assert (sides.count("10"), sides.count("5")) == (10 - 2, 13 + 2)


def test_a_product_too_deep_for_int32_is_right_in_float32():
    depth = 70_000
    graph = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, no_bias=True, name="dense")
    x = np.ones((1, depth), "float32")
    model = graph, {"dense_weight": nd.ones((2, depth))}, {}
    quantized = mx.contrib.quantization.quantize_model_mkldnn(
        *model, calib_data=[x], calib_mode="naive", quantized_dtype="auto"
    )
    expected = depth * (255 / 255.5) * (127 / 127.5)
    np.testing.assert_allclose(random_models.predict(*quantized, x), expected, rtol=1e-3)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_loops_convert_bytes_as_numpy_does(dtype):
    x = np.float32([-3e9, -300.7, -128, -1.5, 0, 0.9, 127, 200.2, 255, 256, 1e6 + 3, 5e9] * 9)
    narrow = nd.array(x).astype(dtype)
    np.testing.assert_array_equal(narrow.asnumpy(), x.astype("int64").astype(dtype))
    np.testing.assert_array_equal(
        narrow.astype("float32").asnumpy(), x.astype("int64").astype(dtype)
    )
