import numpy as np
import pytest

import mxnet as mx
from mxnet.base import MXNetError


def pulled(store, key, size=2):
    store.pull(key, out := mx.nd.zeros(size))
    return out.asnumpy().tolist()


@pytest.mark.parametrize("name", ["local", "device"])
def test_a_push_leaves_the_sum_of_the_devices(name, ctx):
    store = mx.kv.create(name)
    store.init(["a", "b"], [mx.nd.ones(2)] * 2)
    part = mx.nd.array([1, 2], ctx)
    store.push(["a", "b"], [[part, mx.nd.array([10, 20], mx.cpu(1))], part])
    part[:] = 0
    assert (pulled(store, "a"), pulled(store, "b")) == ([11, 22], [1, 2])


def test_the_optimizer_in_a_store_keeps_its_momentum_through_a_file(tmp_path):
    def make(value):
        store = mx.kv.create()
        store.init(3, mx.nd.full(2, value))
        store.set_optimizer(mx.optimizer.SGD(learning_rate=1, momentum=0.5))
        return store

    first, second = make(0), make(-2)
    first.push(3, [mx.nd.ones(2)] * 2)
    first.save_optimizer_states(tmp_path / "states")
    second.load_optimizer_states(tmp_path / "states")
    second.push(3, mx.nd.ones(2))
    assert (pulled(first, 3), pulled(second, 3)) == ([-2, -2], [-4, -4])


def test_compression_sends_later_what_it_rounded_away():
    store = mx.kv.create("device")
    store.init(0, mx.nd.zeros(3))
    store.set_gradient_compression({"type": "2bit", "threshold": 1})
    seen = []
    for _ in range(3):
        store.push(0, mx.nd.array([0.375, -1.5, 1]))
        seen.append(pulled(store, 0, 3))
    assert seen == [[0, -1, 1], [0, -1, 1], [1, -1, 1]]


def test_row_sparse_pull_fetches_each_named_row_once():
    store, table = mx.kv.create(), np.arange(1, 9).reshape(4, 2)
    store.init(0, mx.nd.array(table).tostype("row_sparse"))
    out = mx.nd.zeros((4, 2), stype="row_sparse")
    store.row_sparse_pull(0, out, row_ids=mx.nd.array([[3, 1], [3, 3]]))
    assert out.indices.asnumpy().tolist() == [1, 3]
    np.testing.assert_array_equal(out.data.asnumpy(), table[[1, 3]])


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda s: mx.kv.create("dist_async"), NotImplementedError, "Use 'dist_sync'"),
        (lambda s: mx.kv.create("lokal"), ValueError, "no store is called 'lokal'"),
        (lambda s: s.init(0, mx.nd.ones(2)), MXNetError, "twice"),
        (lambda s: s.init("a", mx.nd.ones(2)), MXNetError, "cannot be mixed"),
        (lambda s: s.push(1, mx.nd.ones(2)), MXNetError, "no key 1"),
        (lambda s: s.push(0, mx.nd.ones(3)), MXNetError, r"\(2,\), but got \(3,\)"),
        (lambda s: s.set_gradient_compression({"type": "2bit"}), MXNetError, "'device'"),
    ],
)
def test_misuse_is_explained(misuse, error, message):
    store = mx.kv.create()
    store.init(0, mx.nd.ones(2))
    with pytest.raises(error, match=message):
        misuse(store)
