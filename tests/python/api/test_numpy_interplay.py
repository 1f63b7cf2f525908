import threading

import numpy as np
import pytest

import mxnet as mx
from mxnet import nd, sym


def test_shared_memory_is_seen_by_both_and_never_cached():
    values = np.ones((1, 1, 1, 1), "float32")
    weight = nd.from_dlpack(values.__dlpack__())
    net = nd.CachedOp(sym.Convolution(sym.var("x"), kernel=(1, 1), num_filter=1, no_bias=True))
    for number in (2, 5):
        values[:] = number
        assert net(nd.ones((1, 1, 1, 1)), weight).asscalar() == number
    weight += 1
    weight.wait_to_read()
    assert values.item() == 6


def test_a_capsule_outlives_its_array_and_is_used_once(ctx):
    capsule = nd.arange(4, ctx=ctx, dtype="int32")[1:].to_dlpack_for_read()
    array = nd.from_dlpack(capsule)
    assert (array.asnumpy().tolist(), array.dtype, array.context) == ([1, 2, 3], np.int32, ctx)
    with pytest.raises(ValueError, match="only once"):
        nd.from_dlpack(capsule)
    with pytest.raises(ValueError, match="contiguous"):
        nd.from_dlpack(np.ones((2, 3)).T.__dlpack__())


@pytest.mark.parametrize(
    "expression",
    [
        "np.ones(()) * 2",
        "np.zeros((0, 2)) + 1",
        "np.arange(6).reshape(2, -1)[1, 2]",
        "np.arange(6).reshape(2, 3).sum()",
        "np.arange(3) > 1",
        "np.concatenate(np.array_split(np.arange(5), 2)[::-1])",
    ],
)
def test_np_arrays_follow_numpy(expression):
    ours = eval(expression, {"np": mx.np})
    assert isinstance(ours, mx.np.ndarray)
    theirs = eval(expression, {"np": np})
    assert (ours.shape, ours.asnumpy().tolist()) == (theirs.shape, theirs.tolist())


def test_choice_without_replacement_skips_what_has_no_chance():
    drawn = mx.np.random.choice(4, 3, replace=False, p=[0.2, 0, 0.3, 0.5])
    assert sorted(drawn.asnumpy()) == [0, 2, 3]


def test_modes_and_defaults_belong_to_their_thread():
    seen = []

    def look():
        seen.append((mx.is_np_shape(), mx.is_np_array(), mx.Context.default_ctx))

    with mx.np_shape(), mx.np_array(), mx.cpu(3):
        look()
        thread = threading.Thread(target=look)
        thread.start()
        thread.join()
    assert seen == [(True, True, mx.cpu(3)), (False, False, mx.cpu(0))]
