"""Real cuDNN builds plans from our descriptors, and real NVRTC compiles our kernels, for imitated
GPUs. Nothing is executed."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
T4, H100, B200, RTX_5090 = 75, 90, 100, 120

OPENING = """
import ctypes, json, sys
import mxnet as mx

driver = ctypes.CDLL(sys.argv[1])
dtype = sys.argv[2]

def counts():
    mx.nd.waitall()
    names = b"cudnn_executions", b"cudnn_fused_executions"
    return list(map(driver.mxrt_test_counter, names))

def report(work):
    work()  # plans may be tried out at first
    before = counts()
    work()
    reasons = sorted({fallback.reason for fallback in mx.profiler.fallbacks()})
    print(json.dumps([after - earlier for after, earlier in zip(counts(), before)] + reasons))
"""

WHOLE_STEPS = """
import numpy as np
from benchmarks.gpu import gpu_mxrt
from benchmarks.common import networks
from benchmarks.common.bert_batches import make_batch
from benchmarks.common.bert_mxrt import Classifier, Config, make_trainer, train_step

net, images = networks.resnet50(gpu_mxrt.use_mxrt), np.zeros((256, 3, 224, 224), "float32")
report(gpu_mxrt.Framework("float16").train(net, images, np.zeros(256)))
report(lambda: net(mx.nd.empty((32, 3, 224, 224), mx.gpu(), "float16")))
net = networks.resnet50(gpu_mxrt.use_mxrt)
report(gpu_mxrt.Framework("float32").train(net, images, np.zeros(256)))

bert = Classifier(Config(), 2)
bert.initialize(mx.init.Zero(), mx.gpu())
bert.hybridize()
trainer = make_trainer(bert, "adamw", dtype)
batch = [mx.nd.array(column, mx.gpu(), "int32") for column in make_batch(0, 32, 512, padded=True)]
report(lambda: train_step(bert, trainer, [batch]))
"""

OTHER_KINDS = """
def convolve(image, weight, **settings):
    x, w, b = [mx.nd.empty(shape, mx.gpu(), dtype) for shape in (image, weight, weight[:1])]
    x.attach_grad()
    w.attach_grad()
    with mx.autograd.record():
        y = mx.nd.Convolution(x, w, b, kernel=weight[2:], num_filter=weight[0], **settings)
    y.backward()

report(lambda: convolve((8, 5, 33), (7, 5, 3), stride=2))
report(lambda: convolve((2, 8, 6, 9, 9), (16, 8, 3, 3, 3), pad=(1, 1, 1)))
report(lambda: convolve((8, 32, 14, 14), (32, 1, 3, 3), num_group=32))
report(lambda: convolve((8, 12, 14, 14), (6, 4, 3, 3), num_group=3, dilate=(2, 2)))
report(lambda: convolve((32, 64, 56, 56), (64, 64, 3, 3), pad=(1, 1)))
"""

ATTENTION = """
def attend(batch, queries, keys, bias=None, **settings):
    arrays = [mx.nd.empty((batch, time, 768), mx.gpu(), dtype) for time in (queries, keys, keys)]
    arrays[0].attach_grad()
    with mx.autograd.record():
        if bias:
            settings |= {"bias": mx.nd.empty(bias, mx.gpu(), dtype), "use_bias": True}
        y = mx.nd.contrib.attention(*arrays, heads=12, **settings)
    y.backward()

report(lambda: attend(8, 128, 128, dropout=0.1))
report(lambda: attend(3, 77, 200, causal=True))
report(lambda: attend(8, 128, 128, (8, 1, 1, 128), dropout=0.1))
report(lambda: attend(3, 77, 201, (12, 77, 201)))
"""

KERNELS = """
for length, depth in (128, 64), (77, 64), (128, 128), (128, 256):
    x = mx.nd.empty((8, length, 4 * depth), mx.gpu(), dtype)
    mx.nd.contrib.attention(x, x, x, heads=4).wait_to_read()
    print(driver.mxrt_test_latest_kernel())
"""


@pytest.fixture
def plan(stand_ins, real_libraries, fresh_process, tmp_path):
    """For each piece of work: how many plans cuDNN ran, how many were fused, and why anything has
    fallen back so far."""

    def plan(script, dtype, age="newest", gpu=H100, **variables):
        real = real_libraries(age)
        usual = {"MXNET_CUDA_ALLOW_TENSOR_CORE": "", "MXNET_ENABLE_CUDA_GRAPHS": "0"}
        output = fresh_process(
            OPENING + script,
            real.others / "libcuda.so.1",
            dtype,
            LD_LIBRARY_PATH=str(real.cudnn),
            PYTHONPATH=str(ROOT),
            MXRT_CUDA_PATH=f"{stand_ins.planning}:{real.nvrtc}:{real.others}",
            MXRT_KERNEL_CACHE=str(tmp_path),  # the stand-in cannot run what real NVRTC makes
            MXRT_TEST_LOAD_ONLY="1",
            MXRT_TEST_CAPABILITY=str(gpu),
            MXRT_TEST_DEVICE_BYTES=str(80 << 30),
            **usual | variables,
        )
        return [json.loads(line) for line in output.splitlines()]

    return plan


@pytest.mark.parametrize(
    ("age", "versions"), [("oldest", range(90800, 90900)), ("newest", range(92900, 100000))]
)
def test_the_cudnn_that_plans_is_the_one_asked_for(plan, age, versions):
    source = "print(mx._core.gpu_libraries(False)[2].version.split('.')[1])"
    (minor,) = plan(source, "float16", age)
    assert 90000 + 100 * minor in versions


# For a B200, the heuristics of 9.8 need a handle, which only a real GPU gives.
@pytest.mark.parametrize(
    ("age", "gpu"),
    [
        ("newest", T4),
        ("newest", H100),
        ("newest", B200),
        ("oldest", T4),
        ("oldest", H100),
        ("oldest", RTX_5090),
    ],
)
def test_resnet50_and_bert_base_are_planned_whole(plan, age, gpu):
    # The stem, three in each of 16 blocks, and four shortcuts. The images need no gradient.
    convolutions = 1 + 3 * 16 + 4
    half, inference, single, bert = plan(
        WHOLE_STEPS, "float16" if gpu == T4 else "bfloat16", age, gpu
    )
    assert half == single == [3 * convolutions - 1, 0]
    assert inference == [convolutions, convolutions]
    if gpu == T4:
        assert bert == [0, 0, "cuDNN's attention needs compute capability 8.0"]
    else:
        assert bert == [2 * 12, 2 * 12]


@pytest.mark.parametrize("age", ["newest", "oldest"])
@pytest.mark.parametrize(
    ("dtype", "gpu"),
    [("float16", H100), ("bfloat16", H100), ("float32", H100), ("float32", T4), ("float64", H100)],
)
def test_other_ranks_groups_and_dilations_get_plans(plan, dtype, gpu, age):
    results = plan(OTHER_KINDS, dtype, age, gpu, MXNET_CUDA_ALLOW_TENSOR_CORE="0")
    assert [executed for executed, *_ in results] == [3] * 5
    assert results[2][1] == 0  # a depthwise layer is slower with its bias


@pytest.mark.parametrize("deterministic", ["0", "1"])
@pytest.mark.parametrize("age", ["newest", "pinned", "oldest"])
def test_attention_gets_a_fused_plan_each_way(plan, age, deterministic):
    found = plan(ATTENTION, "float16", age, MXNET_ENFORCE_DETERMINISM=deterministic)
    if age == "oldest":  # it cannot compile a bias that all queries share, so that runs unfused
        executed, _, reason, *_ = found.pop(2)
        assert executed == 0
        assert "COMPILATION_FAILED" in reason
        assert [counts[:2] for counts in found] == [[2, 2]] * 3
    else:
        assert found == [[2, 2]] * 4


@pytest.mark.parametrize("age", ["newest", "pinned"])
def test_each_head_size_gets_a_kernel_of_its_own(plan, age):
    first, shorter, *deeper = plan(KERNELS, "float16", age)
    assert first == shorter
    assert len({first, *deeper}) == 3
