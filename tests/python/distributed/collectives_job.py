"""Checks each collective against NumPy on every rank. Usage: cpu|gpu"""

import sys

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
import mxnet.horovod as hvd
from mxnet import autograd, gluon, nd

hvd.init()
RANK, SIZE = hvd.rank(), hvd.size()


def of_ranks(shape, dtype="float32"):
    return np.random.default_rng(0).integers(1, 4, (SIZE, *shape)).astype(dtype)


def check_reductions():
    oracles = {hvd.Sum: np.sum, hvd.Min: np.min, hvd.Max: np.max}
    for dtype in ["float16", "float32", "float64", "int8", "uint8", "int32", "int64"]:
        given = of_ranks((3, 5), dtype)
        own = nd.array(given[RANK], dtype=dtype)
        for op, oracle in oracles.items():
            result = hvd.allreduce(own, op=op)
            assert result.dtype == given.dtype
            assert_array_equal(result.asnumpy(), oracle(given, 0))
        assert_array_equal(own.asnumpy(), given[RANK])
    given = of_ranks((7,))
    own = nd.array(given[RANK])
    assert_allclose(hvd.allreduce(own, op=hvd.Product).asnumpy(), given.prod(0))
    scaled = hvd.allreduce(own, prescale_factor=0.5, postscale_factor=6)
    assert_allclose(scaled.asnumpy(), 3 * given.mean(0), rtol=1e-6)


def check_buckets():
    """Packed arrays, several messages, and several buckets."""
    given = [of_ranks((size,)) for size in (1, 5_000_003, 17, 20_000, 600_001, 3)]
    own = [nd.array(part[RANK]) for part in given]
    hvd.grouped_allreduce_(own, average=False)
    for result, part in zip(own, given, strict=True):
        assert_array_equal(result.asnumpy(), part.sum(0))


def check_movement():
    given = of_ranks((SIZE + 1, 2))
    own = nd.array(given[RANK])
    assert_array_equal(hvd.broadcast(own, SIZE - 1).asnumpy(), given[-1])
    joined = np.concatenate([given[rank, : rank + 1] for rank in range(SIZE)])
    assert_array_equal(hvd.allgather(own[: RANK + 1]).asnumpy(), joined)
    assert_array_equal(hvd.alltoall(own[:SIZE]).asnumpy(), given[:, RANK])
    rows, counts = hvd.alltoall(own, [2] + [1] * (SIZE - 1))
    taken = given[:, :2] if RANK == 0 else given[:, RANK + 1 : RANK + 2]
    assert_array_equal(rows.asnumpy(), np.concatenate(taken))
    assert counts.asnumpy().tolist() == [taken.shape[1]] * SIZE
    assert hvd.allgather_object("é" * RANK) == ["é" * rank for rank in range(SIZE)]
    assert hvd.broadcast_object({"epoch": RANK}, SIZE - 1) == {"epoch": SIZE - 1}


def check_store():
    store, given, out = mx.kv.create("dist_sync_device"), of_ranks((4, 3)), nd.zeros((4, 3))
    assert (store.rank, store.num_workers) == (RANK, SIZE)
    own = nd.array(given[RANK])
    store.broadcast("w", own, out)
    assert_array_equal(out.asnumpy(), given[0])
    store.pushpull("w", [own, own], out)
    assert_array_equal(out.asnumpy(), 2 * given.sum(0))
    store.set_optimizer(mx.optimizer.SGD(learning_rate=0.5))
    store.pushpull("w", own, out)
    assert_array_equal(out.asnumpy(), 1.5 * given.sum(0))
    assert_array_equal(own.asnumpy(), given[RANK])
    store._barrier()


def check_sparse_rows():
    store, rows = mx.kv.create("dist_sync"), SIZE + 2
    store.init(0, nd.ones((rows, 2)).tostype("row_sparse"))
    store.set_optimizer(mx.optimizer.SGD(learning_rate=1))
    store.push(0, nd.sparse.row_sparse_array((nd.ones((2, 2)), [0, RANK + 1]), shape=(rows, 2)))
    out = nd.sparse.zeros("row_sparse", (rows, 2))
    store.row_sparse_pull(0, out, row_ids=nd.array([rows - 1, 0, 1]))
    assert out.indices.asnumpy().tolist() == [0, 1, rows - 1]
    assert out.data.asnumpy()[:, 0].tolist() == [1 - SIZE, 0, 1]


def check_compression():
    store, out = mx.kv.create("dist_sync"), nd.zeros(3)
    store.set_gradient_compression({"type": "2bit", "threshold": 0.5})
    store.init(0, out)
    for sent in ([0, 0.5, -0.5], [0.5, 0.5, -0.5]):  # 0.3 is owed, and then passes the threshold
        store.pushpull(0, nd.array([0.3, 2, -0.9]), out)
        assert_array_equal(out.asnumpy(), np.multiply(sent, SIZE))


def check_a_parameter_that_only_one_rank_uses():
    first, second = (gluon.Parameter(name, shape=(1,), init="zeros") for name in "ab")
    for parameter in (first, second):
        parameter.initialize()
    trainer = hvd.DistributedTrainer(
        [first, second], "sgd", {"learning_rate": SIZE}, compression=hvd.Compression.fp16
    )
    for _ in range(2):
        with autograd.record():
            loss = first.data() + second.data() if RANK == 0 else first.data() * 1
        loss.backward()
        trainer.step(1, ignore_stale_grad=True)
    assert_allclose([first.data().asscalar(), second.data().asscalar()], [-2 * SIZE, -2], 1e-6)


with mx.gpu(hvd.local_rank()) if sys.argv[1] == "gpu" else mx.cpu():
    for name, check in list(globals().items()):
        if name.startswith("check_"):
            check()
print("all agree")
