"""Real cuDNN builds plans from our descriptors, for an imitated H100. None of them is executed."""

import json

import pytest

OPENING = """
import ctypes, json, sys
import mxnet as mx

dtype = sys.argv[2]
count = ctypes.CDLL(sys.argv[1]).mxrt_test_counter

def report(work):
    names = [b"cudnn_executions", b"cudnn_fused_executions"]
    before = [count(name) for name in names]
    work()
    mx.nd.waitall()
    print(json.dumps([count(name) - earlier for name, earlier in zip(names, before)]))
"""

RESNET = """
net = mx.gluon.model_zoo.vision.resnet50_v1()
net.cast(dtype)
net.initialize(mx.init.Zero(), ctx=mx.gpu())
net.hybridize()
images = mx.nd.empty((32, 3, 224, 224), mx.gpu(), dtype)

def train():
    with mx.autograd.record():
        scores = net(images)
    scores.backward()

report(lambda: net(images))
report(train)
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
"""

ATTENTION = """
def attend(batch, queries, keys, **settings):
    arrays = [mx.nd.empty((batch, time, 768), mx.gpu(), dtype) for time in (queries, keys, keys)]
    arrays[0].attach_grad()
    with mx.autograd.record():
        y = mx.nd.contrib.attention(*arrays, heads=12, **settings)
    y.backward()

report(lambda: attend(8, 128, 128, dropout=0.1))
report(lambda: attend(3, 77, 200, causal=True))
"""


@pytest.fixture
def executions(stand_ins, nvrtc_alone, fresh_process, tmp_path):
    """For each piece of work, how many plans cuDNN was asked to run, and how many were fused."""

    def executions(script, dtype, tf32=True):
        output = fresh_process(
            OPENING + script,
            stand_ins.cuda13 / "libcuda.so.1",
            dtype,
            MXRT_CUDA_PATH=f"{stand_ins.planning}:{nvrtc_alone()}:{stand_ins.cuda13}",
            MXRT_KERNEL_CACHE=str(tmp_path),  # the stand-in cannot run what real NVRTC makes
            MXRT_TEST_LOAD_ONLY="1",
            MXNET_CUDNN_AUTOTUNE_DEFAULT="0",
            MXRT_TEST_DEVICE_BYTES=str(80 << 30),
            MXNET_CUDA_ALLOW_TENSOR_CORE=str(int(tf32)),
        )
        return [json.loads(line) for line in output.splitlines()]

    return executions


@pytest.mark.parametrize(("dtype", "tf32"), [("float16", 1), ("float32", 1), ("float32", 0)])
def test_every_convolution_of_resnet50_gets_a_plan(executions, dtype, tf32):
    # The stem, three in each of 16 blocks, and four shortcuts. The images need no gradient.
    convolutions = 1 + 3 * 16 + 4
    inference, training = executions(RESNET, dtype, tf32)
    assert inference == [convolutions, convolutions]
    assert training[0] == 3 * convolutions - 1


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_other_ranks_groups_and_dilations_get_plans(executions, dtype):
    assert [total for total, _ in executions(OTHER_KINDS, dtype)] == [3] * 4


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_attention_gets_a_fused_plan_each_way(executions, dtype):
    assert executions(ATTENTION, dtype) == [[2, 2], [2, 2]]
