"""Arrays on a GPU: copies, their order, and memory."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mxnet as mx
from mxnet import autograd, nd

MIB = 2**20


@pytest.fixture
def other_gpu(gpu):
    if mx.context.num_gpus() < 2:
        pytest.skip("there is one GPU")
    return mx.gpu(1 - gpu.device_id)


@pytest.mark.parametrize("count", [0, 1, 65536, 65537, 4 * MIB, 4 * MIB + 1, 13 * MIB])
def test_bytes_make_the_round_trip(gpu, count):
    values = np.random.default_rng(0).integers(256, size=count, dtype="uint8")
    array = nd.array(values, gpu, "uint8")
    assert array.context == gpu
    assert_array_equal(array.asnumpy(), values)
    assert_array_equal(
        nd.array(values, dtype="uint8").copyto(gpu).copyto(mx.cpu()).asnumpy(), values
    )


@pytest.mark.parametrize("size", [10, 20_000])
def test_uploads_stay_in_order_with_the_kernels_that_read_them(gpu, size):
    # More of them than there are staging pieces, all into the same memory.
    array, host, totals = nd.empty(size, gpu), nd.empty(size), []
    for i in range(120):
        host[:] = i
        host.copyto(array)
        totals.append(array.sum())
    assert [total.asscalar() for total in totals] == [i * size for i in range(120)]


def test_an_upload_may_land_in_memory_that_earlier_kernels_still_need(gpu):
    gpu.empty_cache()
    total = nd.ones(MIB, gpu).sum()
    uploaded = nd.array(np.full(MIB // 2, 2), gpu)
    assert (total.asscalar(), uploaded.sum().asscalar()) == (MIB, MIB)


def test_the_host_does_not_wait_for_kernels_or_uploads(gpu, counter):
    def work():
        return nd.dot(nd.array(np.ones((200, 200)), gpu) + 1, nd.ones((200, 1), gpu))

    gpu.empty_cache()
    work().wait_to_read()
    before = counter("host_waits")
    result = work()
    assert counter("host_waits") - before <= 1  # for a staging piece, which was long free
    assert result.max().asscalar() == 400


def test_a_copy_between_gpus_comes_after_the_write_and_before_the_next(gpu, other_gpu):
    source = nd.ones(1000, gpu) * 3
    copy = source.as_in_context(other_gpu)
    source += 1
    assert source.sum().asscalar() == 4000
    assert (copy.context, copy.sum().asscalar()) == (other_gpu, 3000)
    assert (source * 2).as_in_context(other_gpu).sum().asscalar() == 8000


def test_every_way_of_writing_crosses_devices(gpu):
    values = np.arange(6).reshape(2, 3)
    on_gpu = nd.zeros((2, 3), gpu, "float16")
    nd.array(values).copyto(on_gpu)
    on_cpu = nd.zeros((3, 3))
    on_cpu[1:] = on_gpu
    on_gpu[0, ::2] = on_cpu[2, :2]
    assert_array_equal(on_cpu.asnumpy()[1:], values)
    assert_array_equal(nd.array(on_gpu, dtype="int32").asnumpy(), [[3, 1, 4], [3, 4, 5]])
    assert_array_equal(on_gpu[nd.array([1])].asnumpy(), values[1:])
    with pytest.raises(mx.MXNetError, match="shape"):
        on_cpu.copyto(nd.zeros(4, gpu))


def test_gradients_of_any_order_follow_a_copy_back(gpu):
    x = nd.array([1, 2, 3])
    x.attach_grad()
    with autograd.record():
        y = (x.as_in_context(gpu) ** 3).as_in_context(mx.cpu()) + x * x
        (slope,) = autograd.grad(y, [x], create_graph=True)
    slope.backward()
    assert_array_equal(slope.asnumpy(), [5, 16, 33])
    assert_array_equal(x.grad.asnumpy(), [8, 14, 20])
    assert slope.context == mx.cpu()


def test_an_operator_refuses_arrays_on_two_devices(gpu):
    with pytest.raises(mx.MXNetError, match=r"one device.*gpu\(\d\) and cpu\(0\).*as_in_context"):
        nd.ones(2, gpu) + nd.ones(2)
    with pytest.raises(mx.MXNetError, match="one device"):
        nd.relu(nd.ones(2, gpu), out=nd.ones(2))


def test_a_saved_array_returns_to_its_gpu(gpu, tmp_path):
    nd.save(str(tmp_path / "a"), [nd.arange(5, ctx=gpu)])
    for array in (*nd.load(str(tmp_path / "a")), pickle.loads(pickle.dumps(nd.arange(5, ctx=gpu)))):
        assert array.context == gpu
        assert_array_equal(array.asnumpy(), range(5))


@pytest.mark.parametrize("number", [-1, 99])
def test_a_bad_device_number_is_refused(gpu, number):
    with pytest.raises(mx.MXNetError, match=rf"there is no gpu\({number}\): this process sees \d"):
        nd.ones(2, mx.gpu(number))
    with pytest.raises(mx.MXNetError, match="there is no gpu"):
        mx.context.gpu_memory_info(number)


@pytest.mark.parametrize(
    "read", [nd.NDArray.asnumpy, nd.NDArray.wait_to_read, lambda _: nd.waitall()]
)
def test_a_bad_index_stays_with_its_result(gpu, read):
    x = nd.ones(3, gpu)
    result = nd.take(x, nd.array([1, 7], gpu), mode="raise")
    derived = result + 1
    assert (x + 1).sum().asscalar() == 6
    with pytest.raises(IndexError, match="index 7 is out of range for an axis of size 3"):
        read(result)
    for failed in result, derived, result:
        with pytest.raises(IndexError, match="index 7 is out of range"):
            failed.asnumpy()
    result[:] = 2
    assert result.sum().asscalar() == 4
    nd.waitall()


def test_a_bad_index_in_a_replayed_graph_fails_only_that_call(gpu):
    x, indices = mx.sym.var("x"), mx.sym.var("indices")
    for _ in range(5):
        x = mx.sym.take(x + 1, indices, mode="raise")
    block = mx.gluon.SymbolBlock(x, [mx.sym.var("x"), indices])
    data, indices = nd.zeros(3, gpu), nd.zeros(3, gpu)
    before = mx._core.graph_replay_count()
    for index in 0, 1, 2, 0, 1, 3, 2:
        indices[:] = index
        if index < 3:
            assert block(data, indices).asnumpy().tolist() == [5] * 3
            continue
        with pytest.raises(IndexError, match="index 3 is out of range"):
            block(data, indices).asnumpy()
    assert mx._core.graph_replay_count() > before


@pytest.mark.parametrize(
    "select",
    [
        lambda x, i: nd.Embedding(i, x, 4, 5),
        lambda x, i: nd.take(x, i, mode="wrap"),
        lambda x, i: nd.pick(x, i),
        lambda x, i: mx.gluon.loss.SoftmaxCELoss()(x, i),
        lambda x, i: nd.sort(x),
        lambda x, i: nd.topk(x, k=2, ret_typ="value"),
    ],
)
def test_indices_that_cannot_be_out_of_range_make_nothing_wait(gpu, counter, select):
    x, indices = nd.ones((4, 5), gpu), nd.array([9, -1, 2, 0], gpu)
    x.attach_grad()
    for _ in range(2):
        before = counter("host_waits")
        with mx.autograd.record():
            y = select(x, indices)
        y.backward()
    assert counter("host_waits") == before
    assert np.isfinite(x.grad.asnumpy()).all()


def test_freed_memory_is_reused_until_the_cache_is_emptied(gpu, counter):
    gpu.empty_cache()
    free, total = mx.context.gpu_memory_info(gpu.device_id)
    before = counter("device_allocations")
    for _ in range(5):
        nd.empty(8 * MIB, gpu)
    assert counter("device_allocations") == before + 1
    assert mx.context.gpu_memory_info(gpu.device_id) == (free - 32 * MIB, total)
    gpu.empty_cache()
    assert mx.context.gpu_memory_info(gpu.device_id) == (free, total)


def test_out_of_memory_is_reported_and_harms_nothing(gpu):
    kept = nd.ones(3, gpu)
    _, total = mx.context.gpu_memory_info(gpu.device_id)
    with pytest.raises(mx.MXNetError, match=rf"gpu\(\d\) is out of memory: {total + 1} bytes"):
        nd.empty(total + 1, gpu, "uint8")
    assert (kept * 2).sum().asscalar() == 6


def test_the_cache_is_freed_before_memory_is_said_to_be_out(fresh_process, stand_ins):
    source = """
        from mxnet import gpu, nd
        total = nd.ones(6 * 2**20, gpu(), "float64").sum()  # still pending when its input is freed
        nd.empty(8 * 2**20 - 1000000, gpu(), "float64")
        print(total.asscalar())
    """
    assert float(fresh_process(source, MXRT_TEST_DEVICE_BYTES=str(64 * MIB))) == 6 * MIB


def test_threads_share_the_gpus(gpu):
    def work(i):
        here, there = (mx.gpu((i + k) % mx.context.num_gpus()) for k in (0, 1))
        x = nd.array(np.full(20_000, i), here)
        for _ in range(10):
            x = (x + 1).copyto(there).copyto(mx.cpu()).copyto(here)
        return x.mean().asscalar()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [i + 10 for i in range(8)]
