"""Threads, fork, exit, instruction sets and memory: what holds for the process as a whole."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mxnet as mx
from mxnet import _core, gluon, nd


def test_threads_share_one_hybridized_model():
    weight = np.random.default_rng(0).normal(size=(16, 8, 3, 3)).astype("f")
    net = gluon.nn.Conv2D(16, 3, in_channels=8, use_bias=False, activation="relu")
    net.initialize(mx.init.Constant(nd.array(weight)))
    net.hybridize()

    def serve(index):
        image = np.random.default_rng(index).normal(size=(1 + index, 8, 10 + 5 * index, 12))
        patches = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (2, 3))
        expected = np.maximum(np.einsum("nchwij,fcij->nfhw", patches, weight), 0)
        for _ in range(30):
            assert_allclose(net(nd.array(image)).asnumpy(), expected, atol=1e-4)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(serve, range(6)))


def test_threads_that_update_one_array_lose_nothing():
    total = nd.zeros(50_000)

    def count(_):
        for _ in range(200):
            total.__iadd__(1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(4)))
    assert set(total.asnumpy()) == {800}


def test_a_relu_fused_into_a_convolution_keeps_nan():
    net = gluon.nn.Conv2D(16, 1, in_channels=1, activation="relu")
    net.initialize(mx.init.One())
    net.hybridize()
    result = net(nd.array([[[[np.nan, -2, 0, 3, np.inf, -3e38]]]]))[0, 5, 0].asnumpy()
    np.testing.assert_array_equal(result, [np.nan, 0, 0, 3, np.inf, 0])
    assert not np.signbit(result[1:]).any()


def test_a_forked_child_computes_after_the_parent_has(fresh_process):
    output = fresh_process("""
        import os
        from mxnet import nd
        x, w = nd.ones((8, 16, 32, 32)), nd.ones((16, 16, 1, 1))
        def work():
            y = nd.Convolution(x, w, kernel=(1, 1), num_filter=16, no_bias=True)
            return y.mean().asscalar()
        work()
        if os.fork() == 0:
            print(work(), flush=True)
            os._exit(0)
        os.wait()
        print(work())
    """)
    assert output.split() == ["16.0", "16.0"]


def test_the_interpreter_exits_while_a_daemon_thread_computes(fresh_process):
    output = fresh_process("""
        import threading
        from mxnet import nd
        x, busy = nd.ones((300, 300)), threading.Event()
        def work():
            while True:
                nd.dot(x, x).wait_to_read()
                busy.set()
        threading.Thread(target=work, daemon=True).start()
        print(busy.wait())
    """)
    assert output == "True\n"


def test_a_seed_gives_the_same_numbers_on_any_thread_count_and_engine(fresh_process):
    source = """
        import zlib, mxnet as mx
        mx.random.seed(7)
        print([zlib.crc32(mx.nd.random.uniform(shape=100_003).asnumpy()) for _ in range(2)])
    """
    one = fresh_process(source, OMP_NUM_THREADS="1", MXNET_ENGINE_TYPE="NaiveEngine")
    assert one == fresh_process(source, OMP_NUM_THREADS="3")
    assert len(set(one.strip("[]\n").split(", "))) == 2


@pytest.mark.parametrize(("limit", "name"), [("SSE41", "baseline"), ("AVX2", "avx2")])
def test_lesser_instruction_sets_pass_the_random_programs(fresh_process, limit, name):
    if _core.instruction_set() in (name, "baseline"):
        pytest.skip(f"this processor has nothing above {name}")
    source = """
        import sys, pytest
        from mxnet import _core
        print(_core.instruction_set())
        sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", "-k", "0]", sys.argv[1]]))
    """
    tests = Path(__file__).parents[1] / "compiler/test_random_programs.py"
    assert (
        fresh_process(source, tests, ONEDNN_MAX_CPU_ISA=limit, OMP_NUM_THREADS="3").split()[0]
        == name
    )


def test_kernels_held_to_avx2(fresh_process):
    if _core.instruction_set() != "avx512":
        pytest.skip("this processor has nothing above avx2")
    source = """
        import sys, pytest
        from mxnet import _core
        print(_core.instruction_set())
        sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", *sys.argv[1:]]))
    """
    names = ["test_convolution_kernels.py", "test_winograd.py"]
    tests = [Path(__file__).parents[1] / "kernels" / name for name in names]
    output = fresh_process(source, *tests, ONEDNN_MAX_CPU_ISA="AVX2", OPENBLAS_NUM_THREADS="1")
    assert output.split()[0] == "avx2"


def test_the_eager_plan_cache_is_bounded():
    x = nd.zeros(3000)
    for size in range(1, 3000):
        nd.relu(x[:size])
    assert 1024 <= _core.eager_plan_count() <= 2048


def test_the_digits_example_learns_and_saves_a_model_that_loads(tmp_path):
    example = Path(__file__).parents[3] / "examples" / "digits.py"
    command = [sys.executable, example, "--cpu", "--epochs", "2", "--out", tmp_path]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert float(output.split("test images: ")[1].split("%")[0]) > 93
    net = gluon.SymbolBlock.imports(
        f"{tmp_path}/digits-symbol.json", "data", f"{tmp_path}/digits-0000.params"
    )
    assert net(nd.zeros((3, 1, 28, 28))).shape == (3, 10)


def test_training_uses_jit_kernels_and_no_reference_ones(fresh_process):
    source = """
        from mxnet import autograd, gluon, nd
        resnet, volume = gluon.model_zoo.vision.resnet18_v1(), gluon.nn.Conv3D(16, 3)
        for net, shape in (resnet, (2, 3, 32, 32)), (volume, (2, 16, 6, 6, 6)):
            net.initialize()
            net.hybridize()
            with autograd.record():
                y = net(nd.ones(shape))
            y.backward()
    """
    rows = [line.split(",") for line in fresh_process(source, ONEDNN_VERBOSE="1").splitlines()]
    kernels = {row[row.index("convolution") + 1] for row in rows if "convolution" in row}
    assert kernels
    assert all("jit" in kernel or "brg" in kernel for kernel in kernels), kernels
