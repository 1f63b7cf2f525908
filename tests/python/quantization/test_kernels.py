"""The 8-bit kernels are exact on every instruction set, and are the ones that run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import integer_sums
import numpy as np
import pytest
import random_models

import mxnet as mx
from mxnet import nd

# A processor that lacks one runs the next below it.
LIMITS = ["ALL", "AVX512_CORE", "AVX2_VNNI", "AVX2", "SSE41"]


@pytest.mark.parametrize("limit", LIMITS)
@pytest.mark.parametrize(("script", "count"), [("integer_sums", 60), ("random_models", 10)])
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


def test_a_residual_network_stays_8_bit_between_its_input_and_its_pooling(fresh_process):
    source = """
        import os, mxnet as mx
        net = mx.gluon.model_zoo.vision.resnet18_v1()
        net.initialize()
        x = mx.nd.random.uniform(shape=(1, 3, 64, 64))
        small = mx.contrib.quantization.quantize_net(net, calib_data=[x], calib_mode="naive")
        os.dup2(1, 2)
        small(x).wait_to_read()
    """
    plans = fresh_process(source, MXRT_PRINT="plans")
    plan = next(part for part in plans.split("plan for ") if "INT8 GEMM" in part)
    assert plan.count("INT8 GEMM") == 21
    images = re.findall(r"-> t\d+ (\w+)\(1, \d+, (?!1, 1)\d+, \d+\)", plan)
    assert len(images) == 22  # the input, 20 convolutions and the max pooling
    assert set(images) == {"int8", "uint8"}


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
